//! Moves the body of an `async fn` into a block that can be timed, with nothing else changed.

use proc_macro2::{Delimiter, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};

use crate::args::Args;
use crate::attribute::{self, Attribute};
use crate::body::split_head;
use crate::call_site;
use crate::item::Item;
use crate::tokens::{as_group, is_punct, is_word, list, outside_angles};
use crate::tokens::{regroup, split_at_commas, visible};

/// The function's new body. Its parameters are changed to suit that.
///
/// If the function `is_read_later`, that other macro may use a parameter which the body does not.
pub fn timed_body(function: &mut Item, args: &Args, is_read_later: bool) -> TokenStream {
    let (written, bindings): (Vec<_>, TokenStream) = parameters(function)
        .iter()
        .enumerate()
        .map(|(at, each)| each.move_in(at, is_read_later))
        .unzip();
    if let Some(at) = position_of_parameters(function)
        && let TokenTree::Group(parentheses) = &mut function.header[at]
    {
        *parentheses = regroup(parentheses, quote!(#(#written),*));
    }
    let (attributes, rest) = split_head(&function.body, false);
    let block = regroup(&function.body, rest);
    if returns_never(function) {
        let wrap = wrap_in_place(quote!(async move { #bindings #block }), args);
        return quote_spanned!(Span::mixed_site()=> #attributes #wrap #[allow(unreachable_code)] return __future.await;);
    }
    let private = args.private();
    // An async block takes its type from its first `return`. This one is never taken. It gives the
    // block the function's type, so that the user's code coerces and infers as it would there.
    let never_return = quote_spanned! {Span::mixed_site()=>
        if let ::core::option::Option::Some(__output) = __type.nothing() {
            return __output;
        };
    };
    // As an `else`, the body drops its temporaries before the arguments, and may diverge.
    let future = quote_spanned! {Span::mixed_site()=>
        async move {
            #bindings
            #never_return
            if let ::core::option::Option::Some(__output) = __type.nothing() { __output } else #block
        }
    };
    let run = await_timed(future, args);
    quote_spanned! {Span::mixed_site()=>
        #attributes
        let __type = #private::TypeOf::new();
        #never_return
        #run
    }
}

/// Statements that run an async block, timed, and return its value.
pub fn await_timed(future: TokenStream, args: &Args) -> TokenStream {
    let wrap = wrap_in_place(future, args);
    quote_spanned!(Span::mixed_site()=> #wrap return __future.await;)
}

/// Statements that bind `__future` to an async block with its timer.
///
/// The block is built where it will stay, so even a debug build never copies it onto the stack.
/// `pin!` would do the same, but would hide the body from macros that expand after this one.
fn wrap_in_place(future: TokenStream, args: &Args) -> TokenStream {
    let (private, site) = (args.private(), call_site::of_future(args));
    // SAFETY of the expansion: the variable is shadowed at once, so nothing can move the future.
    quote_spanned! {Span::mixed_site()=>
        let mut __future = #future;
        let __future = #private::timed_in_place(#site, unsafe {
            ::core::pin::Pin::new_unchecked(&mut __future)
        });
    }
}

/// Whether [`timed_body`] would take a name out of the signature.
pub fn renames_parameters(function: &Item) -> bool {
    parameters(function).iter().any(|each| each.receiver().is_none() && each.plain_name().is_none())
}

fn position_of_parameters(function: &Item) -> Option<usize> {
    let header = &function.header;
    outside_angles(header).find(|&at| as_group(&header[at], Delimiter::Parenthesis).is_some())
}

fn returns_never(function: &Item) -> bool {
    let after = position_of_parameters(function).map(|at| visible(&function.header[at + 1..]));
    matches!(after.as_deref(), Some([minus, _, never, ..]) if is_punct(minus, '-') && is_punct(never, '!'))
}

struct Parameter {
    attributes: Vec<Attribute>,
    pattern: Vec<TokenTree>,
    /// The colon and the type. A receiver may have neither.
    typed: Vec<TokenTree>,
}

fn parameters(function: &Item) -> Vec<Parameter> {
    let parentheses = position_of_parameters(function).map(|at| &function.header[at]);
    let Some(TokenTree::Group(parentheses)) = parentheses else { return Vec::new() };
    split_at_commas(&list(parentheses.stream())).into_iter().map(Parameter::parse).collect()
}

impl Parameter {
    fn parse(tokens: &[TokenTree]) -> Self {
        let (attributes, tokens) = attribute::split_outer(tokens);
        let begins_pair = |at: usize| {
            matches!(&tokens[at..], [TokenTree::Punct(first), second, ..]
                if first.as_char() == ':' && first.spacing() == Spacing::Joint && is_punct(second, ':'))
        };
        let is_single_colon = |&at: &usize| {
            is_punct(&tokens[at], ':') && !begins_pair(at) && !(at > 0 && begins_pair(at - 1))
        };
        let colon = outside_angles(tokens).find(is_single_colon).unwrap_or(tokens.len());
        Self { attributes, pattern: tokens[..colon].to_vec(), typed: tokens[colon..].to_vec() }
    }

    fn receiver(&self) -> Option<TokenTree> {
        visible(&self.pattern).pop().filter(|last| is_word(last, "self"))
    }

    /// The name in `name` or `mut name`. Clippy minds any use of a name that begins with `_`.
    fn plain_name(&self) -> Option<Ident> {
        let name = match &visible(&self.pattern)[..] {
            [TokenTree::Ident(name)] => name.clone(),
            [word, TokenTree::Ident(name)] if is_word(word, "mut") => name.clone(),
            _ => return None,
        };
        (!name.to_string().starts_with('_')).then_some(name)
    }

    /// The parameter for the new signature, and statements that bind it anew inside the block, as the
    /// compiler does for an `async fn`. So each is dropped there, in the usual order, used or not.
    fn move_in(&self, position: usize, may_be_unused: bool) -> (TokenStream, TokenStream) {
        let Self { attributes, pattern, typed } = self;
        let (attributes, pattern) = (quote!(#(#attributes)*), quote!(#(#pattern)*));
        let named = |name: TokenStream| quote!(#attributes #name #(#typed)*);
        if let Some(this) = self.receiver() {
            return (named(pattern), quote!(#attributes let _ = &#this;));
        }
        if let Some(name) = self.plain_name() {
            let unused = may_be_unused.then(|| quote!(unused_variables));
            let allow = quote!(#[allow(clippy::shadow_same, #unused)]);
            return (named(quote!(#name)), quote!(#allow #attributes let #pattern = #name;));
        }
        let name = Ident::new(&format!("__argument{position}"), Span::mixed_site());
        let binding = match &visible(&self.pattern)[..] {
            // Clippy also minds binding `_name` to a mere variable.
            [word @ TokenTree::Ident(_)] if !is_word(word, "_") => {
                quote!(#attributes let #pattern = ::core::convert::identity(#name);)
            }
            _ => quote!(#attributes let mut #name = #name; #attributes let #pattern = #name;),
        };
        (named(quote!(#name)), binding)
    }
}
