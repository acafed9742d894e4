//! The `#[timed]` attribute. Use it through the `timertree` crate, which documents it.
//!
//! Items stay raw tokens with their own spans, so that half-typed code expands and errors point at
//! the user's line. Finding where they begin and end takes no full parser, which keeps builds short.

#![forbid(unsafe_code)]

mod args;
mod async_fn;
mod attribute;
mod block;
mod body;
mod call_site;
mod function;
mod item;
mod library;
mod tokens;

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

use args::Args;
use item::{Item, Kind};
use tokens::error;

const WHERE_VALID: &str = "#[timed] goes on a function or method with a body, an `impl`, a trait \
    or an inline module; to time other code, use `let _scope = timertree::scope(\"name\");`";

const NOT_CONST: &str = "#[timed] cannot time a `const fn`, which may run while compiling; \
    remove `const`, or time its caller";

#[allow(missing_docs, reason = "the docs are on the re-export, where their examples can run")]
#[proc_macro_attribute]
pub fn timed(
    args: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    match expand(args.into(), item.clone().into()) {
        Ok(Some(timed)) => timed.into(),
        Ok(None) => item,
        // The item stays, so that this is the only error.
        Err(error) => [error.into(), item].into_iter().collect(),
    }
}

/// `None` if the item stays as it is.
fn expand(args: TokenStream, item: TokenStream) -> Result<Option<TokenStream>, TokenStream> {
    let args = Args::parse(args)?;
    let mut item = Item::parse(item).ok_or_else(|| error(Span::call_site(), WHERE_VALID))?;
    match (item.kind, item.qualifier("const")) {
        _ if args.skip => return Ok(None),
        (Kind::Function, Some(constness)) => return Err(error(constness.span(), NOT_CONST)),
        _ if cfg!(feature = "off") => return Ok(None),
        (Kind::Function, None) => function::time(&mut item, &args, false),
        _ => block::time(&mut item, args),
    }
    Ok(Some(item.into_token_stream()))
}
