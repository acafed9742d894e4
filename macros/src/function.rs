//! Times one function.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::args::Args;
use crate::attribute::Attribute;
use crate::body::{ReturnedFuture, has_inner_attribute, split_head};
use crate::item::Item;
use crate::tokens::{count, regroup};
use crate::{async_fn, call_site};

/// A body of at most this many tokens, about 25 lines, may be small enough to be inlined.
const SMALL_BODY: usize = 256;

/// `is_read_later` says that a macro on a block around the function has yet to expand.
pub fn time(function: &mut Item, args: &Args, is_read_later: bool) {
    let body = if function.qualifier("async").is_some() {
        let is_read_later =
            is_read_later || function.attributes.iter().any(Attribute::may_be_macro);
        if is_read_later && !args.is_last && async_fn::renames_parameters(function) {
            // Other macros must see the parameters as they were written, so they expand first.
            return function.attributes.push(args.to_last_attribute(quote!(all())));
        }
        async_fn::timed_body(function, args, is_read_later && !args.is_last)
    } else {
        if wants_inline_hint(function) {
            function.attributes.push(Attribute::new(quote!(inline)));
        }
        let (head, rest) = split_head(&function.body, true);
        let rest = match ReturnedFuture::parse(&rest) {
            Some(future) => future.with(timed_future(&future, args)),
            None => {
                let enter = call_site::enter(args);
                quote_spanned!(Span::mixed_site()=> let __timertree_scope = #enter; #rest)
            }
        };
        quote!(#head #rest)
    };
    function.body = regroup(&function.body, body);
}

fn timed_future(future: &ReturnedFuture, args: &Args) -> TokenStream {
    let ReturnedFuture { keywords, block, .. } = future;
    if future.is_boxed() {
        // A future is boxed because it may be large, and a debug build copies what a call wraps.
        let body = async_fn::await_timed(quote!(#keywords #block), args);
        let keywords = keywords.clone().into_iter().map(|mut keyword| {
            keyword.set_span(Span::call_site());
            keyword
        });
        return quote!(#(#keywords)* { #body });
    }
    let (private, site) = (args.private(), call_site::of_future(args));
    quote!(#private::timed_future(#site, #keywords #block))
}

/// The compiler inlines a small function by itself, but far less often once the function and its
/// callees hold our timers. The hint makes up for that, which keeps a muted accessor nearly free.
fn wants_inline_hint(function: &Item) -> bool {
    function.attributes.iter().all(Attribute::is_harmless)
        && !has_inner_attribute(&function.body)
        && count(function.body.stream()) <= SMALL_BODY
}
