//! The attribute's arguments.

use std::mem::replace;

use proc_macro2::{Literal, Span, TokenStream, TokenTree};
use quote::quote;

use crate::attribute::Attribute;
use crate::library;
use crate::tokens::{error, is_punct, list, split_at_commas, visible};

const VALID: &str = "#[timed] takes `name = \"…\"`, `skip`, `wait`, `generics`, `sample = N` (N at \
    least 1) and `crate = path`, each at most once, as in #[timed(name = \"step\", sample = 64)]";

const NAME_OR_GENERICS: &str = "#[timed] takes `name` or `generics`, not both: `generics` names \
    each instantiation by its types";

#[derive(Clone, Default)]
pub struct Args {
    /// A string literal as it was written, with its quotes and escapes.
    name: Option<String>,
    pub skip: bool,
    pub wait: bool,
    pub generics: bool,
    pub sample: Option<u32>,
    library: Option<TokenStream>,
    /// The attribute has moved behind the item's others already. Only the macro itself writes this.
    pub is_last: bool,
}

impl Args {
    /// The error is ready for the compiler.
    pub fn parse(tokens: TokenStream) -> Result<Self, TokenStream> {
        let mut args = Self::default();
        for argument in split_at_commas(&visible(&list(tokens))) {
            args.read(argument).map_err(|span| error(span, VALID))?;
            if args.generics && args.name.is_some() {
                return Err(error(argument[0].span(), NAME_OR_GENERICS));
            }
        }
        Ok(args)
    }

    /// Fails, with the place of the mistake, if the argument is unknown or was given before.
    fn read(&mut self, argument: &[TokenTree]) -> Result<(), Span> {
        let (key, rest) = argument.split_first().ok_or_else(Span::call_site)?;
        let value = match rest {
            [] => rest,
            [equals, value @ ..] if is_punct(equals, '=') && !value.is_empty() => value,
            [other, ..] => return Err(other.span()),
        };
        let is_new = match (key.to_string().as_str(), value) {
            ("skip", []) => !replace(&mut self.skip, true),
            ("wait", []) => !replace(&mut self.wait, true),
            ("generics", []) => !replace(&mut self.generics, true),
            ("__last", []) => !replace(&mut self.is_last, true),
            ("name", [text]) => self.name.replace(string(text).ok_or(text.span())?).is_none(),
            ("sample", [number]) => {
                let one_in = integer(number).ok_or(number.span())?;
                self.sample.replace(one_in).is_none() && one_in > 0
            }
            ("crate", path @ [_, ..]) => {
                let is_part = |t: &&TokenTree| matches!(t, TokenTree::Ident(_)) || is_punct(t, ':');
                if let Some(other) = path.iter().find(|token| !is_part(token)) {
                    return Err(other.span());
                }
                self.library.replace(quote!(#(#path)*)).is_none()
            }
            _ => false,
        };
        if is_new { Ok(()) } else { Err(key.span()) }
    }

    pub fn name(&self) -> Option<Literal> {
        self.name.as_ref()?.parse().ok()
    }

    /// The arguments for an item inside a timed block: `name` becomes `name::item`.
    pub fn for_item(&self, item: &str) -> Self {
        let longer = |name: &String| {
            let (text, closing_quote) = name.split_at(name.rfind('"')?);
            Some(format!("{text}::{item}{closing_quote}"))
        };
        Self { name: self.name.as_ref().and_then(longer), ..self.clone() }
    }

    fn library(&self) -> TokenStream {
        self.library.clone().unwrap_or_else(library::path)
    }

    /// The path of the library's hidden module.
    pub fn private(&self) -> TokenStream {
        let library = self.library();
        quote!(#library::__private)
    }

    /// `#[timed]` with these arguments, to go behind an item's other attributes, if `condition` holds.
    pub fn to_last_attribute(&self, condition: TokenStream) -> Attribute {
        let (name, sample, library) = (self.name().into_iter(), self.sample.iter(), self.library());
        let (wait, generics) =
            (self.wait.then(|| quote!(wait,)), self.generics.then(|| quote!(generics,)));
        let args = quote!(#(name = #name,)* #(sample = #sample,)* #wait #generics crate = #library, __last);
        Attribute::new(quote!(cfg_attr(#condition, #library::timed(#args))))
    }
}

fn string(token: &TokenTree) -> Option<String> {
    let text = token.to_string();
    let is_string = text.starts_with(['"', 'r']) && text.ends_with(['"', '#']);
    (matches!(token, TokenTree::Literal(_)) && is_string).then_some(text)
}

fn integer(token: &TokenTree) -> Option<u32> {
    let text = token.to_string().replace('_', "");
    let without_suffix = text.split(['u', 'i']).next()?;
    let with_radix = |(prefix, radix)| Some((without_suffix.strip_prefix(prefix)?, radix));
    let (digits, radix) =
        [("0x", 16), ("0o", 8), ("0b", 2), ("", 10)].into_iter().find_map(with_radix)?;
    u32::from_str_radix(digits, radix).ok()
}
