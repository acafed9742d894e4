//! Moves the body of an `async fn` into a block that can be timed, with nothing else changed.

use proc_macro2::{Group, Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{FnArg, Pat, PatType, Signature};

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
    let private = library::private();
    // An async block takes its type from its first `return`. This one is never taken. It gives the
    // block the function's type, so that the user's code coerces and infers as it would there.
    let never_return = quote_spanned! {Span::mixed_site()=>
        if let ::core::option::Option::Some(__output) = __type.nothing() {
            return __output;
        };
    };
    // The body is a statement of its own, so that its temporaries are dropped before the arguments.
    let block = regroup(body, quote!(#items #never_return #rest));
    let future = wrap(quote_spanned! {Span::mixed_site()=>
        async move {
            #arguments
            #[allow(unreachable_code)]
            let __output = #private::TypeOf::same(&__type, #block);
            #[allow(unreachable_code)]
            __output
        }
    });
    quote_spanned! {Span::mixed_site()=>
        #attributes
        let __type = #private::TypeOf::new();
        #never_return
        #future.await
    }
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
