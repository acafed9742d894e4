//! Small questions about tokens, and errors that point at them.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::quote_spanned;

/// A compile error at `span`.
pub fn error(span: Span, message: &str) -> TokenStream {
    quote_spanned!(span=> ::core::compile_error! { #message })
}

pub fn list(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().collect()
}

pub fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

pub fn is_any_word(token: &TokenTree, words: &[&str]) -> bool {
    matches!(token, TokenTree::Ident(ident) if words.contains(&&*ident.to_string()))
}

pub fn is_punct(token: &TokenTree, char: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == char)
}

pub fn as_group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

/// The tokens without the invisible delimiters that `macro_rules!` puts around what it hands on.
pub fn visible(tokens: &[TokenTree]) -> Vec<TokenTree> {
    let opened = |token: &TokenTree| match as_group(token, Delimiter::None) {
        Some(group) => visible(&list(group.stream())),
        None => vec![token.clone()],
    };
    tokens.iter().flat_map(opened).collect()
}

/// A block, also one inside invisible delimiters.
pub fn as_block(token: &TokenTree) -> Option<Group> {
    match &visible(std::slice::from_ref(token))[..] {
        [block] => as_group(block, Delimiter::Brace).cloned(),
        _ => None,
    }
}

/// Whether a group that follows these tokens is the input of a macro, or the rules of one.
pub fn ends_in_macro_name(tokens: &[TokenTree]) -> bool {
    const NOT_MACROS: [&str; 6] = ["if", "while", "match", "return", "break", "in"];
    match tokens {
        [.., name @ TokenTree::Ident(_), bang] if is_punct(bang, '!') => {
            !is_any_word(name, &NOT_MACROS)
        }
        [.., rules, bang, _name] => is_word(rules, "macro_rules") && is_punct(bang, '!'),
        _ => false,
    }
}

/// The positions of the tokens of a signature or a type that are not between `<` and `>`.
pub fn outside_angles(tokens: &[TokenTree]) -> impl Iterator<Item = usize> {
    let mut depth = 0usize;
    (0..tokens.len()).filter(move |&at| {
        let is_arrow = at > 0 && is_punct(&tokens[at - 1], '-');
        let before = depth;
        if is_punct(&tokens[at], '<') {
            depth += 1;
        } else if is_punct(&tokens[at], '>') && !is_arrow {
            depth = depth.saturating_sub(1);
        }
        before == 0 && depth == 0
    })
}

/// Splits at the commas that are not between `<` and `>`. A last comma is optional.
pub fn split_at_commas(tokens: &[TokenTree]) -> Vec<&[TokenTree]> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for comma in outside_angles(tokens).filter(|&at| is_punct(&tokens[at], ',')) {
        parts.push(&tokens[start..comma]);
        start = comma + 1;
    }
    parts.extend(Some(&tokens[start..]).filter(|last| !last.is_empty()));
    parts
}

/// A group like `like`, at its place in the source, with other tokens in it.
pub fn regroup(like: &Group, tokens: TokenStream) -> Group {
    let mut group = Group::new(like.delimiter(), tokens);
    group.set_span(like.span());
    group
}

/// The number of tokens, those inside groups included.
pub fn count(tokens: TokenStream) -> usize {
    let with_inner = |token| match token {
        TokenTree::Group(group) => 1 + count(group.stream()),
        _ => 1,
    };
    tokens.into_iter().map(with_inner).sum()
}
