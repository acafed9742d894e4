//! The scopes that each thread and worker had open when a profile was made.

use crate::collections::{natural_order, sort_by};
use crate::data::history::Call;
use crate::data::{Node, Profile};

pub(crate) type OpenCall<'a> = (Node<'a>, &'a Call);

pub(crate) struct OpenScopes<'a> {
    /// `None` is the main thread.
    pub worker: Option<&'a str>,
    /// The outermost first. There is at least one.
    pub calls: Vec<OpenCall<'a>>,
}

/// The main thread first, and then the workers in order of name.
pub(crate) fn by_worker(profile: &Profile) -> Vec<OpenScopes<'_>> {
    let calls = profile.history.all_open_calls().map(|(id, call)| (profile.node(id), call));
    let mut calls: Vec<OpenCall<'_>> = calls.filter(|open| open.0.group().is_none()).collect();
    // The sort is stable, and of two calls that began together the caller has the lower id.
    sort_by(&mut calls, &|(_, a), (_, b)| {
        let [name_a, name_b] = [a, b].map(|call| call.worker.as_deref().unwrap_or(""));
        natural_order(name_a, name_b).then(a.began.cmp(&b.began))
    });
    let threads = calls.chunk_by(|a, b| a.1.worker == b.1.worker);
    threads
        .map(|calls| OpenScopes { worker: calls[0].1.worker.as_deref(), calls: calls.into() })
        .collect()
}
