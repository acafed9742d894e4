//! Moves the body of an `async fn` into a block that can be timed, with nothing else changed.

use proc_macro2::{Group, Ident, Span, TokenStream};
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
    if matches!(&signature.output, ReturnType::Type(_, output) if output.to_token_stream().to_string() == "!")
    {
        let future = wrap(quote!(async move { #arguments { #rest } }));
        return quote!(#attributes #future.await);
    }
    let private = library::private();
    // An async block takes its type from its first `return`. This one is never taken. It gives the
    // block the function's type, so that the user's code coerces and infers as it would there.
    let never_return = quote_spanned! {Span::mixed_site()=>
        if let ::core::option::Option::Some(__output) = __type.nothing() {
            return __output;
        };
    };
    // As an `else`, the body drops its temporaries before the arguments, and may diverge.
    let block = regroup(body, rest);
    let future = wrap(quote_spanned! {Span::mixed_site()=>
        async move {
            #arguments
            #never_return
            if let ::core::option::Option::Some(__output) = __type.nothing() { __output } else #block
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
    let name = Ident::new(&format!("__argument{position}"), Span::mixed_site());
    let rebind = match &mut **pat {
        Pat::Ident(binding) if binding.by_ref.is_none() && binding.subpat.is_none() => {
            let own = binding.ident.clone();
            if !own.to_string().starts_with('_') {
                binding.mutability = None;
                return quote!(#(#attrs)* let #pattern = #own;);
            }
            // Clippy minds both using `_name` and binding it to a mere variable.
            quote!(#(#attrs)* let #pattern = ::core::convert::identity(#name);)
        }
        _ => quote!(#(#attrs)* let mut #name = #name; #(#attrs)* let #pattern = #name;),
    };
    **pat = Pat::Verbatim(name.to_token_stream());
    rebind
}
