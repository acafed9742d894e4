//! What has to be known of a function's body, without parsing more of it than that.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;

use crate::tokens::{as_group, is_word, list, regroup};
use crate::{attribute, item};

/// Splits off the inner attributes and, with `items`, the items that follow them. Our statements
/// go after both, or else the user's would be items after statements, which clippy minds.
pub fn split_head(body: &Group, items: bool) -> (TokenStream, TokenStream) {
    let mut tokens = list(body.stream());
    let mut head = attribute::inner_length(&tokens);
    while items && let Some(length) = item::length(&tokens[head..]) {
        head += length;
    }
    let rest = tokens.split_off(head);
    (tokens.into_iter().collect(), rest.into_iter().collect())
}

/// Whether a body begins with an inner attribute, which belongs to its function.
pub fn has_inner_attribute(body: &Group) -> bool {
    attribute::inner_length(&list(body.stream())) > 0
}

/// A body that is nothing but `async { … }`, or `Box::pin(async { … })` as `#[async_trait]` makes it.
pub struct ReturnedFuture {
    /// `async` or `async move`.
    pub keywords: TokenStream,
    pub block: TokenTree,
    /// The path of `Box::pin`, and its parentheses.
    boxing: Option<(TokenStream, Group)>,
}

impl ReturnedFuture {
    pub fn parse(body: &TokenStream) -> Option<Self> {
        let tokens = list(body.clone());
        let (last, before) = tokens.split_last()?;
        if let Some(arguments) = as_group(last, Delimiter::Parenthesis) {
            let path: String = before.iter().map(ToString::to_string).collect();
            let is_pin = path == "Box::pin"
                || ["std::boxed::Box::pin", "alloc::boxed::Box::pin"]
                    .contains(&path.trim_start_matches(':'));
            let inner = is_pin.then(|| Self::parse(&arguments.stream()))??;
            let boxing = Some((quote!(#(#before)*), arguments.clone()));
            return (!inner.is_boxed()).then_some(Self { boxing, ..inner });
        }
        let is_async_block = is_word(before.first()?, "async")
            && before[1..].iter().all(|token| is_word(token, "move"))
            && as_group(last, Delimiter::Brace).is_some();
        is_async_block.then(|| Self {
            keywords: quote!(#(#before)*),
            block: last.clone(),
            boxing: None,
        })
    }

    pub fn is_boxed(&self) -> bool {
        self.boxing.is_some()
    }

    /// The body, with `future` in place of the async block.
    pub fn with(&self, future: TokenStream) -> TokenStream {
        let Some((path, parentheses)) = &self.boxing else { return future };
        let arguments = regroup(parentheses, future);
        quote!(#path #arguments)
    }
}
