//! Times every method of an `impl`.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, ImplItem, Meta, Token, parse_quote};

use crate::args::Args;
use crate::body::{regroup, tokens_of};
use crate::function::{Function, braces};
use crate::library;

pub struct ImplBlock {
    header: TokenStream,
    items: Group,
}

impl Parse for ImplBlock {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mut header = tokens_of(input, |input| {
            input.call(Attribute::parse_outer)?;
            input.parse::<Option<Token![unsafe]>>()?;
            input.parse::<Token![impl]>()
        })?;
        // Braces may stand in the header too, around a constant. The last ones are the items.
        while !input.cursor().token_tree().is_none_or(|(_, rest)| rest.eof()) {
            header.extend([input.parse::<TokenTree>()?]);
        }
        Ok(Self { header, items: braces(input)? })
    }
}

impl ImplBlock {
    pub fn timed(self, args: &Args) -> TokenStream {
        let timed = |input: ParseStream<'_>| timed_items(input, args);
        let items = timed.parse2(self.items.stream()).unwrap_or_else(|_| self.items.stream());
        let (header, items) = (self.header, regroup(&self.items, items));
        quote!(#header #items)
    }
}

fn timed_items(input: ParseStream<'_>, args: &Args) -> syn::Result<TokenStream> {
    let mut items = tokens_of(input, Attribute::parse_inner)?;
    while !input.is_empty() {
        let ahead = input.fork();
        if let Ok(method) = ahead.parse::<Function>() {
            input.advance_to(&ahead);
            timed_method(method, args).to_tokens(&mut items);
        } else {
            // What cannot be parsed is left for the compiler to explain.
            items.extend(tokens_of(input, ImplItem::parse).or_else(|_| input.parse())?);
        }
    }
    Ok(items)
}

fn is_timed(meta: &Meta) -> bool {
    meta.path().segments.last().is_some_and(|segment| segment.ident == "timed")
}

/// When an attribute is, or turns into, `#[timed]`.
fn condition_of(attribute: &Attribute) -> Option<TokenStream> {
    if is_timed(&attribute.meta) {
        return Some(quote!(all()));
    }
    let list = attribute.meta.require_list().ok().filter(|list| list.path.is_ident("cfg_attr"))?;
    let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?;
    parts.iter().skip(1).any(is_timed).then(|| parts[0].to_token_stream())
}

fn timed_method(mut method: Function, args: &Args) -> Function {
    if method.signature.constness.is_some() {
        return method;
    }
    let name = args.name.as_ref().map(|name| format!("{name}::{}", method.signature.ident.unraw()));
    let args = Args { name, ..args.clone() };
    let own: Vec<_> = method.attributes.iter().filter_map(condition_of).collect();
    if own.is_empty() {
        return method.timed(&args);
    }
    // A method's own attribute, `skip` or any other, stands in place of the block's.
    let library = library::path();
    method.attributes.push(parse_quote!(#[cfg_attr(not(any(#(#own),*)), #library::timed(#args))]));
    method
}
