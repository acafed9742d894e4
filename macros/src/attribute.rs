//! The other attributes of an item.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};

use crate::tokens::{as_group, is_any_word, is_punct, is_word, list, split_at_commas, visible};

/// These say nothing of how a function is compiled.
const HARMLESS: [&str; 9] =
    ["doc", "allow", "expect", "warn", "deny", "cfg", "must_use", "track_caller", "deprecated"];

/// The other attributes that the compiler knows on an `async fn`, or on a block around one.
const BUILT_IN: [&str; 5] = ["forbid", "inline", "cold", "target_feature", "automatically_derived"];

pub struct Attribute {
    tokens: TokenStream,
    /// What stands between the brackets.
    contents: Vec<TokenTree>,
}

impl ToTokens for Attribute {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.tokens.to_tokens(tokens);
    }
}

/// Splits off the outer attributes at the start of the tokens.
pub fn split_outer(mut tokens: &[TokenTree]) -> (Vec<Attribute>, &[TokenTree]) {
    let mut attributes = Vec::new();
    while let [hash, brackets, rest @ ..] = tokens
        && is_punct(hash, '#')
        && let Some(group) = as_group(brackets, Delimiter::Bracket)
    {
        let contents = visible(&list(group.stream()));
        attributes.push(Attribute { tokens: quote!(#hash #brackets), contents });
        tokens = rest;
    }
    (attributes, tokens)
}

/// How many tokens at the start are inner attributes.
pub fn inner_length(tokens: &[TokenTree]) -> usize {
    let is_inner = |three: &&[TokenTree]| is_punct(&three[0], '#') && is_punct(&three[1], '!');
    3 * tokens.chunks_exact(3).take_while(is_inner).count()
}

impl Attribute {
    pub fn new(contents: TokenStream) -> Self {
        Self { tokens: quote!(#[#contents]), contents: list(contents) }
    }

    pub fn is_harmless(&self) -> bool {
        is_any_of(&self.contents, &HARMLESS)
    }

    /// Whether it may be a macro of someone else's, which reads the item.
    pub fn may_be_macro(&self) -> bool {
        self.meanings().iter().any(|meaning| {
            let is_tool = meaning.first().is_some_and(|t| is_any_word(t, &["rustfmt", "clippy"]));
            !(is_tool || is_any_of(meaning, &HARMLESS) || is_any_of(meaning, &BUILT_IN))
        })
    }

    /// The body of a naked function must be nothing but assembly.
    pub fn is_naked(&self) -> bool {
        self.meanings()
            .iter()
            .any(|meaning| is_any_of(meaning, &["unsafe"]) && has_argument(meaning, "naked"))
    }

    /// If it is `#[timed]`, or may turn into that: the condition under which it does.
    pub fn condition_of_timed(&self) -> Option<TokenStream> {
        self.meanings().iter().any(|meaning| is_timed(meaning)).then(|| match self.cfg_attr() {
            Some(parts) => parts[0].iter().cloned().collect(),
            None => quote!(all()),
        })
    }

    /// Whether it is `#[timed(skip)]`, or may turn into that.
    pub fn may_skip(&self) -> bool {
        self.meanings().iter().any(|meaning| is_timed(meaning) && has_argument(meaning, "skip"))
    }

    /// The condition of a `cfg_attr`, and then its attributes.
    fn cfg_attr(&self) -> Option<Vec<Vec<TokenTree>>> {
        let [name, TokenTree::Group(group)] = &self.contents[..] else { return None };
        let parts = is_word(name, "cfg_attr").then(|| visible(&list(group.stream())))?;
        Some(split_at_commas(&parts).into_iter().map(<[_]>::to_vec).collect())
    }

    /// The attributes that this one may stand for.
    fn meanings(&self) -> Vec<Vec<TokenTree>> {
        match self.cfg_attr() {
            Some(parts) => parts.into_iter().skip(1).collect(),
            None => vec![self.contents.clone()],
        }
    }
}

fn path(contents: &[TokenTree]) -> &[TokenTree] {
    let is_part = |token: &&TokenTree| matches!(token, TokenTree::Ident(_)) || is_punct(token, ':');
    &contents[..contents.iter().take_while(is_part).count()]
}

fn is_any_of(contents: &[TokenTree], names: &[&str]) -> bool {
    matches!(path(contents), [name] if is_any_word(name, names))
}

fn is_timed(contents: &[TokenTree]) -> bool {
    path(contents).last().is_some_and(|name| is_word(name, "timed"))
}

fn has_argument(contents: &[TokenTree], word: &str) -> bool {
    let Some(TokenTree::Group(arguments)) = contents.last() else { return false };
    arguments.stream().into_iter().any(|token| is_word(&token, word))
}
