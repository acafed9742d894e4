//! The expressions that name a function's node and enter it.

use proc_macro2::TokenStream;
use quote::quote;

use crate::args::Args;

/// An expression that opens a call, and is its guard.
pub fn enter(args: &Args) -> TokenStream {
    let private = args.private();
    match args.sample {
        Some(one_in @ 2..) => {
            let site = call_site(args, Some(quote!(SAMPLED)));
            quote!(#private::enter_sampled(#site, #one_in))
        }
        _ if args.generics => {
            let (name, flags) = (name_of_instance(args), flags(args, None));
            quote!(#private::enter_literal(#name, #flags))
        }
        _ => {
            let site = call_site(args, None);
            quote!(#private::enter(#site))
        }
    }
}

/// A reference to the `CallSite` of a function that is timed as a future.
pub fn of_future(args: &Args) -> TokenStream {
    call_site(args, Some(quote!(FUTURE)))
}

/// A reference to the function's `CallSite`. `kind` is a flag that says how the function is timed.
///
/// Without a name of the user's, the type name of a marker function gives the function's path.
fn call_site(args: &Args, kind: Option<TokenStream>) -> TokenStream {
    let (private, flags) = (args.private(), flags(args, kind));
    if args.generics {
        let name = name_of_instance(args);
        return quote!(#private::literal_site(#name, #flags));
    }
    let name = match args.name() {
        Some(name) => quote!(#name),
        None => quote!(#private::type_name_of_val(&__timertree)),
    };
    quote!({
        fn __timertree() -> &'static ::core::primitive::str {
            return #name;
        }
        static __TIMERTREE: #private::CallSite = #private::CallSite::new(__timertree, #flags);
        &__TIMERTREE
    })
}

/// All instantiations share a function's statics and inner functions, but each has its own closures.
fn name_of_instance(args: &Args) -> TokenStream {
    let private = args.private();
    quote!(#private::type_name_of_val(&|| {}))
}

fn flags(args: &Args, kind: Option<TokenStream>) -> TokenStream {
    let private = args.private();
    let is_function = args.name().is_none().then(|| quote!(FUNCTION));
    let flags = [kind, is_function, args.wait.then(|| quote!(WAIT))].into_iter().flatten();
    quote!(#private::flags::NONE #(| #private::flags::#flags)*)
}
