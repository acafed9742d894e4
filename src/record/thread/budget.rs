//! Keeps what timing costs a thread within `max_overhead`, by muting short and frequent scopes.
//!
//! Every few thousand calls the thread adds what they cost to a balance, and takes off its allowed
//! share of the time that has passed. While it is in debt, the thread mutes some of its frequent
//! scopes until it spends only part of its share. Those with the least self time in each call go first.

use std::cmp::Ordering;
use std::sync::atomic::Ordering::Relaxed;

use super::arena::Arena;
use super::cost::ticks_per_call;
use super::key::{Key, flags};
use super::node::{Name, ThreadNode};
use super::stack::Stack;
use super::tree::Tree;
use crate::record::muting;
use crate::sys::clock;

/// A check looks at every node, so in a large tree more calls lie between two checks.
const MIN_CALLS_BETWEEN_CHECKS: u64 = 4096;
const CALLS_FOR_EACH_NODE: u64 = 4;

/// A thread may make this many calls before any budget applies, so that a short burst mutes nothing.
const FIRST_CREDIT_CALLS: f64 = 20_000.0;
/// A thread that runs below its budget saves up for this many calls at most.
const MAX_CREDIT_CALLS: f64 = 2_000_000.0;

/// A thread in debt may spend only this part of its budget. The rest pays the debt back, and covers
/// what the balance leaves out: first calls, these checks, and the cache misses of scattered calls.
const PART_SPENT_IN_DEBT: f64 = 0.5;

/// When timing takes most of the time, the rest is hard to tell. So one check removes at most this
/// share of the calls, and the next check measures again.
const MAX_SHARE_MUTED_AT_ONCE: f64 = 0.5;

#[derive(Default)]
pub struct Budget {
    /// When the last check was made.
    checked_at: Option<u64>,
    /// How many more calls were timed than the budget allows. It is negative for a credit.
    debt: f64,
    /// By node index, the calls and the self time at the last check.
    previous: &'static mut [(u64, i64)],
    /// A buffer that is kept from check to check.
    usage: &'static mut [Usage],
}

/// What one node, or all nodes of one scope, did since the last check.
#[derive(Clone, Copy)]
struct Usage {
    key: Key,
    calls: u64,
    self_time: u64,
}

pub fn check(tree: &Tree, stack: &Stack) {
    let mut calls = MIN_CALLS_BETWEEN_CHECKS;
    if let (Some(share), Ok(mut budget)) = (muting::max_overhead(), tree.budget.try_borrow_mut()) {
        budget.check(tree, share);
        calls = calls.max(tree.shared.nodes.len() as u64 * CALLS_FOR_EACH_NODE);
    }
    stack.check_again_after(calls);
}

impl Budget {
    /// Returns `None` if there is nothing to mute, or the system has no memory left.
    fn check(&mut self, tree: &Tree, share: f64) -> Option<()> {
        let (cost, now) = (Some(ticks_per_call()).filter(|&cost| cost > 0.0)?, clock::ticks());
        let len = self.measure_nodes(tree, now)?;
        let Some(since) = self.checked_at.replace(now) else {
            self.debt = -FIRST_CREDIT_CALLS;
            return None;
        };
        let usage = &mut self.usage[..len];
        let calls = usage.iter().map(|usage| usage.calls).sum::<u64>() as f64;
        let own_work = (now.saturating_sub(since) as f64 - calls * cost).max(0.0);
        let allowed = share * own_work / cost;
        self.debt = (self.debt + calls - allowed).max(-MAX_CREDIT_CALLS);
        let excess = calls - allowed * PART_SPENT_IN_DEBT;
        if self.debt <= 0.0 || excess <= 0.0 {
            return None;
        }
        let chosen = choose(sum_by_scope(usage), excess.min(calls * MAX_SHARE_MUTED_AT_ONCE));
        sort(chosen, &|a, b| a.key.cmp(&b.key));
        let is_chosen =
            |node: &&ThreadNode| chosen.binary_search_by_key(&node.key(), |u| u.key).is_ok();
        for node in tree.nodes().filter(is_chosen) {
            node.shared.is_muted.store(true, Relaxed);
            if let Name::Site(site) = node.shared.name {
                site.mute();
            }
        }
        Some(())
    }

    /// Lists the nodes that had timed calls since the last check in `usage`, and returns how many.
    fn measure_nodes(&mut self, tree: &Tree, now: u64) -> Option<usize> {
        let nodes = tree.shared.nodes.len();
        grow(&mut self.previous, nodes, (0, 0), &tree.arena)?;
        grow(
            &mut self.usage,
            nodes,
            Usage { key: Key::ROOT, calls: 0, self_time: 0 },
            &tree.arena,
        )?;
        let mut len = 0;
        for (node, previous) in tree.nodes().zip(self.previous.iter_mut()) {
            let (key, shared) = (node.key(), &node.shared);
            let calls = shared.calls.load(Relaxed) + shared.nested.load(Relaxed);
            let self_time = shared.self_time.read(|| now);
            let (old_calls, old_time) = std::mem::replace(previous, (calls, self_time));
            // A sampled scope is cheap already.
            if calls > old_calls && key.is_scope() && !key.has(flags::SAMPLED) {
                let self_time = self_time.wrapping_sub(old_time).max(0) as u64;
                self.usage[len] = Usage { key, calls: calls - old_calls, self_time };
                len += 1;
            }
        }
        Some(len)
    }
}

fn grow<T: Copy>(slice: &mut &'static mut [T], len: usize, fill: T, arena: &Arena) -> Option<()> {
    if slice.len() < len {
        let copy = |index| slice.get(index).copied().unwrap_or(fill);
        *slice = arena.slice(len.next_power_of_two(), copy)?;
    }
    Some(())
}

/// Sorts without allocating. One copy of the sort serves all callers, which keeps builds short.
fn sort(usage: &mut [Usage], compare: &dyn Fn(&Usage, &Usage) -> Ordering) {
    usage.sort_unstable_by(compare);
}

/// Adds up the nodes of each scope, in place.
fn sum_by_scope(nodes: &mut [Usage]) -> &mut [Usage] {
    sort(nodes, &|a, b| a.key.cmp(&b.key));
    let mut len = 0;
    for index in 0..nodes.len() {
        let node = nodes[index];
        match nodes[..len].last_mut().filter(|scope| scope.key == node.key) {
            Some(scope) => {
                scope.calls += node.calls;
                scope.self_time = scope.self_time.saturating_add(node.self_time);
            }
            None => (nodes[len], len) = (node, len + 1),
        }
    }
    &mut nodes[..len]
}

/// The scopes to mute in order to save about that many calls.
///
/// A scope with under half the mean number of calls is spared. Such scopes make under half of all
/// calls, and they include the outer ones that give a profile its structure.
fn choose(scopes: &mut [Usage], calls_to_save: f64) -> &mut [Usage] {
    let (all_calls, len) =
        (scopes.iter().map(|scope| scope.calls).sum::<u64>(), scopes.len() as u64);
    let is_rare =
        |scope: &Usage| scope.calls < 3 || scope.calls.saturating_mul(2 * len) < all_calls;
    let rank = |scope: &Usage| (is_rare(scope), scope.self_time / scope.calls);
    sort(scopes, &|a, b| rank(a).cmp(&rank(b)));
    let mut saved = 0;
    let is_needed = |scope: &&Usage| {
        saved += scope.calls;
        !is_rare(scope) && ((saved - scope.calls) as f64) < calls_to_save
    };
    let chosen = scopes.iter().take_while(is_needed).count();
    &mut scopes[..chosen]
}
