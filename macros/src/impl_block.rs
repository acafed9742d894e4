//! Times every method of an `impl`.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Attribute, ImplItem, Token};

use crate::args::Args;
use crate::body::{regroup, tokens_of};
use crate::function::{Function, braces};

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

fn timed_method(method: Function, args: &Args) -> Function {
    let is_timed = |attribute: &Attribute| {
        attribute.path().segments.last().is_some_and(|segment| segment.ident == "timed")
    };
    // A method's own attribute, `skip` or any other, expands by itself.
    if method.signature.constness.is_some() || method.attributes.iter().any(is_timed) {
        return method;
    }
    let name = args.name.as_ref().map(|name| format!("{name}::{}", method.signature.ident.unraw()));
    method.timed(&Args { name, ..args.clone() })
}
