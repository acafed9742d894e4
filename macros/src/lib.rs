//! The `#[timed]` attribute. Use it through the `timertree` crate, which documents it.
//!
//! A function's body stays raw tokens with their own spans, so that half-typed code expands and
//! errors point at the user's line.

#![forbid(unsafe_code)]

mod args;
mod async_fn;
mod body;
mod function;
mod impl_block;
mod library;

use proc_macro::TokenStream;
use proc_macro2::Span;
use quote::ToTokens;

use args::Args;
use function::Function;
use impl_block::ImplBlock;

const WHERE_VALID: &str = "#[timed] goes on a function or method with a body, or on an `impl` \
    block; to time other code, use `let _scope = timertree::scope(\"name\");`";

const NOT_CONST: &str = "#[timed] cannot time a `const fn`, which may run while compiling; \
    remove `const`, or time its caller";

#[allow(missing_docs, reason = "the docs are on the re-export, where their examples can run")]
#[proc_macro_attribute]
pub fn timed(args: TokenStream, item: TokenStream) -> TokenStream {
    match expand(args, item.clone()) {
        Ok(Some(timed)) if !cfg!(feature = "off") => timed.into(),
        Ok(_) => item,
        // The item stays, so that this is the only error.
        Err(error) => [error.into_compile_error().into(), item].into_iter().collect(),
    }
}

/// `None` if the item stays as it is.
fn expand(args: TokenStream, item: TokenStream) -> syn::Result<Option<proc_macro2::TokenStream>> {
    let args: Args = syn::parse(args)?;
    if let Ok(function) = syn::parse::<Function>(item.clone()) {
        return match function.signature.constness {
            _ if args.skip => Ok(None),
            Some(constness) => Err(syn::Error::new_spanned(constness, NOT_CONST)),
            None => Ok(Some(function.timed(&args).into_token_stream())),
        };
    }
    match syn::parse::<ImplBlock>(item) {
        Ok(block) => Ok((!args.skip).then(|| block.timed(&args))),
        Err(_) => Err(syn::Error::new(Span::call_site(), WHERE_VALID)),
    }
}
