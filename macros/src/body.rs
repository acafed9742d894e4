//! What has to be known of a function's body, without parsing more of it than that.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Stmt};

/// The tokens that `parse` reads.
pub fn tokens_of<T>(
    input: ParseStream<'_>,
    parse: impl FnOnce(ParseStream<'_>) -> syn::Result<T>,
) -> syn::Result<TokenStream> {
    let ahead = input.fork();
    parse(&ahead)?;
    let mut tokens = TokenStream::new();
    while input.cursor() < ahead.cursor() {
        tokens.extend([input.parse::<TokenTree>()?]);
    }
    Ok(tokens)
}

/// Splits off the inner attributes and, with `items`, the items that follow them. Our statements
/// go after both, or else the user's would be items after statements, which clippy minds.
pub fn split_head(body: TokenStream, items: bool) -> (TokenStream, TokenStream) {
    let item = |input: ParseStream<'_>| match input.parse()? {
        Stmt::Item(_) if items => Ok(()),
        _ => Err(input.error("no item")),
    };
    let split = |input: ParseStream<'_>| {
        let mut head = tokens_of(input, Attribute::parse_inner)?;
        while let Ok(tokens) = tokens_of(input, item) {
            head.extend(tokens);
        }
        Ok((head, input.parse()?))
    };
    split.parse2(body.clone()).unwrap_or((TokenStream::new(), body))
}

/// A group like `like`, at its place in the source, with other tokens in it.
pub fn regroup(like: &Group, tokens: TokenStream) -> Group {
    let mut group = Group::new(like.delimiter(), tokens);
    group.set_span(like.span());
    group
}

/// The number of tokens, those inside groups included.
pub fn count_tokens(tokens: TokenStream) -> usize {
    let count = |token| match token {
        TokenTree::Group(group) => 1 + count_tokens(group.stream()),
        _ => 1,
    };
    tokens.into_iter().map(count).sum()
}

/// Whether a body may begin with an inner attribute, which belongs to its function.
pub fn starts_with_attribute(body: &Group) -> bool {
    matches!(body.stream().into_iter().next(), Some(TokenTree::Punct(punct)) if punct.as_char() == '#')
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn is_async_block(tokens: &[TokenTree]) -> bool {
    let [first, between @ .., TokenTree::Group(block)] = tokens else { return false };
    is_word(first, "async")
        && between.iter().all(|token| is_word(token, "move"))
        && block.delimiter() == Delimiter::Brace
}

/// If the body is nothing but `async { … }` or `Box::pin(async { … })`, as `#[async_trait]` makes
/// it, gives the body with that block wrapped.
pub fn wrap_returned_future(
    body: &TokenStream,
    wrap: impl FnOnce(TokenStream) -> TokenStream,
) -> Option<TokenStream> {
    let mut tokens: Vec<TokenTree> = body.clone().into_iter().collect();
    if is_async_block(&tokens) {
        return Some(wrap(body.clone()));
    }
    let [path @ .., TokenTree::Group(arguments)] = &mut tokens[..] else { return None };
    let path: String = path.iter().map(ToString::to_string).collect();
    let is_pin = path == "Box::pin"
        || ["std::boxed::Box::pin", "alloc::boxed::Box::pin"]
            .contains(&path.trim_start_matches(':'));
    if !is_pin || !is_async_block(&arguments.stream().into_iter().collect::<Vec<_>>()) {
        return None;
    }
    *arguments = regroup(arguments, wrap(arguments.stream()));
    Some(tokens.into_iter().collect())
}
