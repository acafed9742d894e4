//! Times one function.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Signature, Visibility};

use crate::args::Args;
use crate::body::{count_tokens, regroup, split_head, starts_with_attribute, wrap_returned_future};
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

/// A body of at most this many tokens is small enough to be inlined into other crates.
const SMALL_BODY: usize = 64;

/// Attributes that say nothing of how a function is compiled, and that turn into no other.
const HARMLESS: [&str; 9] =
    ["doc", "allow", "expect", "warn", "deny", "cfg", "must_use", "track_caller", "deprecated"];

impl Function {
    /// The compiler inlines a small function into other crates by itself, but not once it calls our
    /// timer. The hint restores that, which keeps a muted accessor nearly free.
    fn wants_inline_hint(&self) -> bool {
        let is_harmless =
            |attribute: &Attribute| HARMLESS.iter().any(|name| attribute.path().is_ident(name));
        self.signature.asyncness.is_none()
            && self.attributes.iter().all(is_harmless)
            && !starts_with_attribute(&self.body)
            && count_tokens(self.body.stream()) <= SMALL_BODY
    }

    pub fn timed(mut self, args: &Args) -> Self {
        let private = library::private();
        let site = |kind: Option<TokenStream>| call_site(args, kind, &private);
        let wrap = |future: TokenStream| {
            let site = site(Some(quote!(FUTURE)));
            quote!(#private::timed_future(#site, #future))
        };
        let body = if self.signature.asyncness.is_some() {
            async_fn::timed_body(&mut self.signature, &self.body, wrap)
        } else {
            let (head, rest) = split_head(self.body.stream(), true);
            let rest = wrap_returned_future(&rest, wrap).unwrap_or_else(|| {
                let enter = match args.sample {
                    Some(one_in @ 2..) => {
                        let site = site(Some(quote!(SAMPLED)));
                        quote!(#private::enter_sampled(#site, #one_in))
                    }
                    _ => {
                        let site = site(None);
                        quote!(#private::enter(#site))
                    }
                };
                quote_spanned!(Span::mixed_site()=> let __timertree_scope = #enter; #rest)
            });
            quote!(#head #rest)
        };
        if self.wants_inline_hint() {
            self.attributes.push(syn::parse_quote!(#[inline]));
        }
        self.body = regroup(&self.body, body);
        self
    }
}

/// A reference to the function's `CallSite`. `kind` is a flag that says how the function is timed.
///
/// Without a name of the user's, the type name of a marker function gives the function's path.
fn call_site(args: &Args, kind: Option<TokenStream>, private: &TokenStream) -> TokenStream {
    let name = match &args.name {
        Some(name) => quote!(#name),
        None => quote!(#private::type_name_of_val(&__timertree)),
    };
    let is_function = args.name.is_none().then(|| quote!(FUNCTION));
    let flags = [kind, is_function, args.wait.then(|| quote!(WAIT))].into_iter().flatten();
    quote!({
        fn __timertree() -> &'static ::core::primitive::str {
            #name
        }
        static __TIMERTREE: #private::CallSite =
            #private::CallSite::new(__timertree, &[#(#private::flags::#flags),*]);
        &__TIMERTREE
    })
}
