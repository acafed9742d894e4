//! Times every function in an `impl`, a trait or a module.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};

use crate::args::Args;
use crate::attribute::{self, Attribute};
use crate::function;
use crate::item::{Item, Kind};
use crate::tokens::{ends_in_macro_name, is_punct, list, regroup};

/// What the timed block hands down to the items in it.
#[derive(Clone)]
struct Inherited {
    args: Args,
    /// Items inside the bodies of functions are timed too.
    enters_bodies: bool,
    /// A macro on a block around the item has yet to expand.
    is_read_later: bool,
}

pub fn time(block: &mut Item, mut args: Args) {
    // That the block's attribute was last says nothing of the items in it.
    args.is_last = false;
    time_inside(
        block,
        &Inherited { args, enters_bodies: block.kind != Kind::Impl, is_read_later: false },
    );
}

fn time_inside(item: &mut Item, inherited: &Inherited) {
    let is_read_later =
        inherited.is_read_later || item.attributes.iter().any(Attribute::may_be_macro);
    if let Some(body) = timed_group(&item.body, &Inherited { is_read_later, ..inherited.clone() }) {
        item.body = body;
    }
}

/// The group with the items in it timed, or `None` if it has none. Other tokens stay as they are.
fn timed_group(group: &Group, inherited: &Inherited) -> Option<Group> {
    let tokens = list(group.stream());
    let mut at = attribute::inner_length(&tokens);
    let mut timed: TokenStream = tokens[..at].iter().cloned().collect();
    let mut may_begin_item = matches!(group.delimiter(), Delimiter::Brace | Delimiter::None);
    let mut has_items = false;
    while let Some(token) = tokens.get(at) {
        if may_begin_item && let Some((mut item, rest)) = Item::split(&tokens[at..]) {
            time_item(&mut item, inherited);
            item.to_tokens(&mut timed);
            (at, has_items) = (tokens.len() - rest.len(), true);
            continue;
        }
        let (inner, ends_item) = match token {
            TokenTree::Group(inner) => {
                // Only a macro knows what its input means.
                let is_code = inherited.enters_bodies && !ends_in_macro_name(&tokens[..at]);
                let ends_item = matches!(inner.delimiter(), Delimiter::Brace | Delimiter::None);
                (is_code.then(|| timed_group(inner, inherited)).flatten(), ends_item)
            }
            _ => (None, is_punct(token, ';')),
        };
        (has_items, may_begin_item) = (has_items || inner.is_some(), ends_item);
        timed.extend([inner.map_or_else(|| token.clone(), TokenTree::Group)]);
        at += 1;
    }
    has_items.then(|| regroup(group, timed))
}

fn time_item(item: &mut Item, inherited: &Inherited) {
    let inherited = Inherited { args: inherited.args.for_item(&item.name()), ..inherited.clone() };
    let own: Vec<_> = item.attributes.iter().filter_map(Attribute::condition_of_timed).collect();
    let is_function = item.kind == Kind::Function;
    let is_entered = if is_function {
        inherited.enters_bodies && !item.attributes.iter().any(Attribute::may_skip)
    } else {
        own.is_empty()
    };
    if is_entered {
        time_inside(item, &inherited);
    }
    if is_function
        && (item.qualifier("const").is_some() || item.attributes.iter().any(Attribute::is_naked))
    {
        return;
    }
    if !own.is_empty() {
        // An item's own attribute, `skip` or any other, stands in place of the block's.
        item.attributes.push(inherited.args.to_last_attribute(quote!(not(any(#(#own),*)))));
    } else if is_function {
        function::time(item, &inherited.args, inherited.is_read_later);
    }
}
