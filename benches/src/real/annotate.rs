//! Puts `#[timed]` on every function that has a body and is not `const`.
//!
//! It works on tokens, not on a syntax tree, so that it also reaches the functions inside macros.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The source with the attributes, each on its function's own line, and their number.
pub fn time_every_function(source: &str) -> (String, usize) {
    let mut starts = Vec::new();
    find_functions(source.parse().expect("the source is Rust"), &mut starts);
    let mut timed = source.to_owned();
    starts.sort_unstable();
    starts.iter().rev().for_each(|&start| timed.insert_str(start, "#[timertree::timed] "));
    (timed, starts.len())
}

/// Collects the byte offset at which each function to be timed begins.
fn find_functions(stream: TokenStream, starts: &mut Vec<usize>) {
    let tokens: Vec<TokenTree> = stream.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => find_functions(group.stream(), starts),
            _ if is(token, "fn") && has_name_and_body(&tokens[index + 1..]) => {
                let head = &tokens[without_qualifiers(&tokens[..index]).len()..=index];
                if !head.iter().any(|token| is(token, "const")) {
                    starts.push(head[0].span().byte_range().start);
                }
            }
            _ => {}
        }
    }
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

fn has_name_and_body(after_fn: &[TokenTree]) -> bool {
    let has_name = match after_fn {
        [TokenTree::Ident(_), ..] => true,
        // `$name:ident` is a macro's pattern, not a function.
        [dollar, TokenTree::Ident(_), next, ..] => is(dollar, "$") && !is(next, ":"),
        _ => false,
    };
    let is_block = |token: &TokenTree| matches!(token, TokenTree::Group(g) if g.delimiter() == Delimiter::Brace);
    has_name && after_fn.iter().take_while(|token| !is(token, ";")).any(is_block)
}

/// The tokens before `fn`, less the visibility and the keywords that belong to the function.
fn without_qualifiers(mut before: &[TokenTree]) -> &[TokenTree] {
    const KEYWORDS: [&str; 6] = ["pub", "default", "const", "async", "unsafe", "extern"];
    loop {
        before = match before {
            [rest @ .., word] if KEYWORDS.iter().any(|keyword| is(word, keyword)) => rest,
            [rest @ .., word, TokenTree::Group(_)] if is(word, "pub") => rest,
            [rest @ .., word, TokenTree::Literal(_)] if is(word, "extern") => rest,
            [rest @ .., dollar, TokenTree::Ident(_)] if is(dollar, "$") => rest,
            _ => return before,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::time_every_function;

    #[test]
    fn only_functions_with_a_body_are_timed() {
        // An `@` marks where the attribute belongs.
        let marked = r#"
            /// é fn in_a_comment() {}
            #[inline] @pub(crate) unsafe extern "C" fn outer(f: fn(u8)) -> [u8; 2] { @fn inner() {} }
            pub const fn constant() { let _ = "fn in_text() {}"; }
            trait T { fn required(); @async fn provided() {} }
            macro_rules! m { ($v:vis fn $name:ident() {}) => { @$v fn $name() {} } }
        "#;
        let expected = (marked.replace('@', "#[timertree::timed] "), 4);
        assert_eq!(time_every_function(&marked.replace('@', "")), expected);
    }
}
