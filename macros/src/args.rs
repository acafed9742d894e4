//! The attribute's arguments.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitInt, LitStr, Token};

const VALID: &str = "#[timed] takes `name = \"…\"`, `skip`, `wait` and `sample = N` (N at least 1), \
    each at most once, as in #[timed(name = \"step\", sample = 64)]";

#[derive(Clone, Default)]
pub struct Args {
    pub name: Option<String>,
    pub skip: bool,
    pub wait: bool,
    pub sample: Option<u32>,
}

impl Args {
    /// Returns whether the argument is known, and was not given before.
    fn read(&mut self, key: &Ident, input: ParseStream<'_>) -> syn::Result<bool> {
        Ok(match key.to_string().as_str() {
            "skip" => !std::mem::replace(&mut self.skip, true),
            "wait" => !std::mem::replace(&mut self.wait, true),
            "name" => {
                input.parse::<Token![=]>()?;
                self.name.replace(input.parse::<LitStr>()?.value()).is_none()
            }
            "sample" => {
                input.parse::<Token![=]>()?;
                let one_in = input.parse::<LitInt>()?.base10_parse()?;
                self.sample.replace(one_in).is_none() && one_in > 0
            }
            _ => false,
        })
    }
}

impl ToTokens for Args {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (name, sample) = (self.name.iter(), self.sample.iter());
        let (skip, wait) = (self.skip.then(|| quote!(skip,)), self.wait.then(|| quote!(wait,)));
        tokens.extend(quote!(#(name = #name,)* #(sample = #sample,)* #skip #wait));
    }
}

impl Parse for Args {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let invalid = |error: Error| Error::new(error.span(), VALID);
        let mut args = Self::default();
        while !input.is_empty() {
            let key = Ident::parse_any(input).map_err(invalid)?;
            if !args.read(&key, input).map_err(invalid)? {
                return Err(Error::new(key.span(), VALID));
            }
            if !input.is_empty() {
                input.parse::<Token![,]>().map_err(invalid)?;
            }
        }
        Ok(args)
    }
}
