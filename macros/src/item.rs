//! Finds where an item begins and ends, and what kind it is. Its parts stay raw tokens.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};

use crate::attribute::{self, Attribute};
use crate::tokens::{as_block, as_group, ends_in_macro_name, is_any_word, is_punct, is_word};
use crate::tokens::{list, outside_angles, visible};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Function,
    Impl,
    Trait,
    Module,
}

/// An item that has a body which can be timed.
pub struct Item {
    pub kind: Kind,
    pub attributes: Vec<Attribute>,
    /// The visibility and the qualifiers, such as `pub async`.
    prefix: Vec<TokenTree>,
    /// From the keyword up to the body.
    pub header: Vec<TokenTree>,
    pub body: Group,
}

impl ToTokens for Item {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attributes, prefix, header, body, .. } = self;
        tokens.extend(quote!(#(#attributes)* #(#prefix)* #(#header)* #body));
    }
}

impl Item {
    /// Splits off the item at the start of the tokens, if it is one that can be timed.
    pub fn split(tokens: &[TokenTree]) -> Option<(Self, &[TokenTree])> {
        let (mut attributes, tokens) = attribute::split_outer(tokens);
        if let Some(group) = as_group(tokens.first()?, Delimiter::None)
            && let Some(mut item) = Self::parse(group.stream())
        {
            attributes.append(&mut item.attributes);
            return Some((Self { attributes, ..item }, &tokens[1..]));
        }
        let (prefix, tokens) = tokens.split_at(prefix_length(tokens));
        let kind = match tokens {
            [word, TokenTree::Ident(_), ..] if is_word(word, "fn") => Kind::Function,
            [word, ..] if is_word(word, "impl") => Kind::Impl,
            [word, ..] if is_word(word, "trait") => Kind::Trait,
            [word, ..] if is_word(word, "mod") => Kind::Module,
            _ => return None,
        };
        let end = end_of_header(tokens)?;
        let (header, body) = (tokens[..end].to_vec(), as_block(&tokens[end])?);
        Some((Self { kind, attributes, prefix: prefix.to_vec(), header, body }, &tokens[end + 1..]))
    }

    /// The item that is all of the tokens.
    pub fn parse(tokens: TokenStream) -> Option<Self> {
        Self::split(&list(tokens)).filter(|(_, rest)| rest.is_empty()).map(|(item, _)| item)
    }

    /// The qualifier `word`, such as `async`, if the item has it.
    pub fn qualifier(&self, word: &str) -> Option<&TokenTree> {
        self.prefix.iter().find(|token| is_word(token, word))
    }

    /// The item's own name, or for an `impl` that of its type.
    pub fn name(&self) -> String {
        let header = visible(&self.header);
        let words = outside_angles(&header).map(|at| &header[at]).skip(1);
        let words = words.take_while(|token| !is_word(token, "where"));
        let mut words = words.filter(|token| matches!(token, TokenTree::Ident(_)));
        let name = if self.kind == Kind::Impl { words.last() } else { words.next() };
        name.map_or("impl".into(), |name| name.to_string().trim_start_matches("r#").into())
    }
}

/// How many tokens at the start are a visibility and qualifiers.
fn prefix_length(tokens: &[TokenTree]) -> usize {
    const QUALIFIERS: [&str; 7] = ["pub", "default", "const", "async", "unsafe", "safe", "extern"];
    let is_part = |&at: &usize| {
        let follows = |word| at > 0 && is_word(&tokens[at - 1], word);
        match &visible(&tokens[at..=at])[..] {
            // A macro's `$visibility` may be empty.
            [] => true,
            [TokenTree::Literal(_)] => follows("extern"),
            [TokenTree::Group(group)] => {
                follows("pub") && group.delimiter() == Delimiter::Parenthesis
            }
            [word] => is_any_word(word, &QUALIFIERS),
            [word, TokenTree::Group(_)] => is_word(word, "pub"),
            _ => false,
        }
    };
    (0..tokens.len()).take_while(is_part).count()
}

/// The position of the body or the semicolon that ends a header.
fn end_of_header(tokens: &[TokenTree]) -> Option<usize> {
    outside_angles(tokens).find(|&at| {
        let is_body = as_block(&tokens[at]).is_some() && !ends_in_macro_name(&tokens[..at]);
        is_body || is_punct(&tokens[at], ';')
    })
}

/// The number of tokens in the item, of any kind, that they start with.
pub fn length(tokens: &[TokenTree]) -> Option<usize> {
    let (_, after_attributes) = attribute::split_outer(tokens);
    let (prefix, rest) = after_attributes.split_at(prefix_length(after_attributes));
    let has = |word| prefix.iter().any(|token| is_word(token, word));
    let semicolon = || rest.iter().position(|token| is_punct(token, ';'));
    let last = match rest {
        [word, ..] if is_any_word(word, &["fn", "impl", "trait", "mod", "struct", "enum"]) => {
            end_of_header(rest)
        }
        [word, TokenTree::Ident(_), ..] if is_word(word, "union") => end_of_header(rest),
        [word, ..] if is_any_word(word, &["use", "static", "type"]) => semicolon(),
        [word, _, _, rules, ..] if is_word(word, "macro_rules") => {
            as_block(rules).map(|_| 3).or_else(semicolon)
        }
        [TokenTree::Ident(_), ..] if has("const") || has("extern") => semicolon(),
        [block, ..] if has("extern") => as_block(block).map(|_| 0),
        [handed_on, ..] => {
            let inner = list(as_group(handed_on, Delimiter::None)?.stream());
            (length(&inner)? == inner.len()).then_some(0)
        }
        [] => None,
    };
    Some(tokens.len() - rest.len() + last? + 1)
}
