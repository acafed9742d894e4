//! Times one function.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Signature, Visibility};

use crate::args::Args;
use crate::body::{regroup, split_head, wrap_returned_future};
use crate::{async_fn, library};

pub struct Function {
    pub attributes: Vec<Attribute>,
    visibility: Visibility,
    pub signature: Signature,
    body: Group,
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let (visibility, signature) = (input.parse()?, input.parse()?);
        Ok(Self { attributes, visibility, signature, body: braces(input)? })
    }
}

/// A block, also one that `macro_rules!` hands on inside invisible delimiters.
pub fn braces(input: ParseStream<'_>) -> syn::Result<Group> {
    let mut token = input.parse()?;
    loop {
        token = match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => return Ok(group),
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                syn::parse2(group.stream())?
            }
            _ => return Err(input.error("expected a block")),
        };
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attributes, visibility, signature, body } = self;
        tokens.extend(quote!(#(#attributes)* #visibility #signature #body));
    }
}

impl Function {
    pub fn timed(mut self, args: &Args) -> Self {
        let private = library::private();
        let site = site(args, &private);
        let wrap = |future: TokenStream| quote!(#private::timed_future(#site, #future));
        let body = if self.signature.asyncness.is_some() {
            async_fn::timed_body(&mut self.signature, &self.body, wrap)
        } else {
            let (head, rest) = split_head(self.body.stream(), true);
            let rest = wrap_returned_future(&rest, wrap).unwrap_or_else(|| {
                let enter = match args.sample {
                    Some(one_in @ 2..) => quote!(#private::enter_sampled(#site, #one_in)),
                    _ => quote!(#private::enter(#site)),
                };
                quote_spanned!(Span::mixed_site()=> let __timertree_scope = #enter; #rest)
            });
            quote!(#head #rest)
        };
        self.body = regroup(&self.body, body);
        self
    }
}

/// The name and the flags, as two arguments.
fn site(args: &Args, private: &TokenStream) -> TokenStream {
    let wait = args.wait.then(|| quote!(#private::flags::WAIT));
    match &args.name {
        Some(name) => {
            let flags = wait.unwrap_or_else(|| quote!(0));
            quote!(#name, #flags)
        }
        None => {
            let wait = wait.into_iter();
            let name = quote!({
                fn __timertree() {}
                #private::type_name_of_val(&__timertree)
            });
            quote!(#name, #private::flags::FUNCTION #(| #wait)*)
        }
    }
}
