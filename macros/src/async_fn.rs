//! Moves the body of an `async fn` into a block that can be timed, with nothing else changed.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{FnArg, Pat, PatType, ReturnType, Signature};

use crate::body::{regroup, split_head};
use crate::library;

pub fn timed_body(
    signature: &mut Signature,
    body: &Group,
    wrap: impl FnOnce(TokenStream) -> TokenStream,
) -> TokenStream {
    let arguments: TokenStream = signature.inputs.iter_mut().enumerate().map(move_in).collect();
    let (attributes, rest) = split_head(body.stream(), false);
    let (items, rest) = split_head(rest, true);
    let output = nameable_output(&signature.output);
    let (private, hinted, typed) = (library::private(), output.iter(), output.iter());
    // An async block takes its type from its first `return`. This one is never taken, and lets the
    // user's coerce, and `?` convert, as they do in a function.
    let hint = quote_spanned! {Span::mixed_site()=>
        #(if let ::core::option::Option::Some(__output) = #private::nothing::<#hinted>() {
            return __output;
        })*
        let () = ();
    };
    // The body is a statement of its own, so that its temporaries are dropped before the arguments.
    let block = regroup(body, quote!(#items #hint #rest));
    let future = wrap(quote_spanned! {Span::mixed_site()=>
        async move {
            #arguments
            let __output #(: #typed)* = #block;
            #[allow(unreachable_code)]
            __output
        }
    });
    quote!(#attributes #future.await)
}

/// Binds an argument anew inside the block, as the compiler does for an `async fn`. So each is
/// dropped there, in the usual order, whether or not the body uses it.
fn move_in((position, argument): (usize, &mut FnArg)) -> TokenStream {
    let PatType { attrs, pat, .. } = match argument {
        FnArg::Typed(argument) => argument,
        FnArg::Receiver(receiver) => {
            let (attrs, this) = (&receiver.attrs, &receiver.self_token);
            return quote!(#(#attrs)* let _ = &#this;);
        }
    };
    let pattern = pat.to_token_stream();
    if let Pat::Ident(binding) = &mut **pat
        && binding.by_ref.is_none()
        && binding.subpat.is_none()
    {
        binding.mutability = None;
        let mut name = binding.ident.clone();
        // Lints about the use of a name pass over this one, whose span is the macro's.
        name.set_span(name.span().located_at(Span::call_site()));
        return quote!(#(#attrs)* let #pattern = #name;);
    }
    let name = Ident::new(&format!("__argument{position}"), Span::mixed_site());
    **pat = Pat::Verbatim(name.to_token_stream());
    quote!(#(#attrs)* let mut #name = #name; #(#attrs)* let #pattern = #name;)
}

/// The return type as it can be written inside the body. `!` cannot, and needs no hint.
fn nameable_output(output: &ReturnType) -> Option<TokenStream> {
    let output = match output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, output) => without_impl_trait(output.to_token_stream()),
    };
    (output.to_string() != "!").then_some(output)
}

/// Turns each `impl Trait` into `_`.
fn without_impl_trait(tokens: TokenStream) -> TokenStream {
    let mut output = Vec::new();
    // While bounds are passed over, the number of `<` that are open in them.
    let mut bounds: Option<usize> = None;
    let mut previous = ' ';
    for token in tokens {
        let mark = if let TokenTree::Punct(punct) = &token { punct.as_char() } else { ' ' };
        let is_arrow = std::mem::replace(&mut previous, mark) == '-';
        bounds = match (bounds, mark) {
            (Some(open), '<') => Some(open + 1),
            (Some(open), '>') if !is_arrow => open.checked_sub(1),
            (Some(0), ',' | ';') => None,
            (bounds, _) => bounds,
        };
        match token {
            _ if bounds.is_some() => {}
            TokenTree::Ident(word) if word == "impl" => {
                bounds = Some(0);
                output.push(Ident::new("_", Span::call_site()).into());
            }
            TokenTree::Group(group) => {
                output.push(regroup(&group, without_impl_trait(group.stream())).into())
            }
            token => output.push(token),
        }
    }
    output.into_iter().collect()
}
