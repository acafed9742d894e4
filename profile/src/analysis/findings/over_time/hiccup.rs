//! Hiccups: a call that took far longer than all but a few of its kind.
//!
//! A stall shows in every scope around it, and in the waits of all who depend on it. It is told once,
//! at the innermost scope that was at work.

use std::cmp::Reverse;

use super::Who;
use crate::analysis::figures::Figures;
use crate::analysis::findings::lanes::{Lane, Lanes};
use crate::analysis::findings::{PER_KIND, heaviest};
use crate::collections::{natural_order, sort_by};
use crate::data::Node;
use crate::data::histogram::bounds;
use crate::data::history::{Call, MAX_LONG_CALLS, NOTABLE};

/// A hiccup loses at least this much, and a hundredth of the run unless it loses `ALWAYS_TOLD`.
const SHORTEST: u64 = 2 * NOTABLE;
const ALWAYS_TOLD: u64 = 1_000_000_000;

/// It takes this many times the median. Calls that take a third as long count as its like.
const RATIO: u64 = 5;
const LIKE_PART: u64 = 3;

/// With its like it happens at most this often, and at most once in `CALLS_FOR_EACH` calls. What is
/// more frequent is a long tail.
const MAX_TIMES: u64 = 3;
const CALLS_FOR_EACH: u64 = 20;

/// A worker's first calls are its warm-up.
const WARM_UP_CALLS: u64 = 2;

/// The most stalls that are compared with each other.
const SEARCHED: usize = 512;

pub(crate) struct Hiccup<'a> {
    pub node: Node<'a>,
    pub call: &'a Call,
    pub median: u64,
    /// When the profile begins.
    pub run_start: u64,
    /// How often the scope had a hiccup like it at another time.
    pub repeats: u64,
    /// Who stalled at the same time in work, and who in a wait.
    pub stalled: Vec<Who<'a>>,
    pub waited: Vec<Who<'a>>,
    /// Whether anything ran beside the main thread.
    pub has_others: bool,
}

/// A long call that no single call within it explains.
#[derive(Clone, Copy)]
struct Stall<'a> {
    node: Node<'a>,
    call: &'a Call,
}

impl Stall<'_> {
    /// Whether the two calls took up mostly the same time.
    fn coincides(&self, other: &Self) -> bool {
        coincide(self.call, other.call)
    }
}

fn coincide(a: &Call, b: &Call) -> bool {
    a.span().overlap(b.span()) >= a.nanos.max(b.nanos) / 2
}

pub(super) fn find<'a>(figures: &'a Figures<'_>, lanes: &Lanes<'a>) -> Vec<Hiccup<'a>> {
    let profile = figures.profile();
    let Some(run) = profile.history.span() else { return Vec::new() };
    let least = (lanes.all[0].total / 100).clamp(SHORTEST, ALWAYS_TOLD);
    let has_others = profile.nodes().any(|node| node.group().is_some());
    let stalls = stalls(figures, least / 2);

    let (mut hiccups, mut is_told) = (Vec::<Hiccup<'a>>::new(), vec![false; stalls.len()]);
    for (at, &stall @ Stall { node, call }) in stalls.iter().enumerate() {
        if hiccups.len() == PER_KIND {
            break;
        }
        let Some((median, times)) = rarity(figures, stall).filter(|_| !is_told[at]) else {
            continue;
        };
        let is_other =
            |other: &&Stall<'_>| other.call.worker != call.worker && other.coincides(&stall);
        let others = stalls.iter().filter(is_other);
        let is_consequence = node.is_wait()
            && (!is_amid_work(node) || others.clone().any(|other| !other.node.is_wait()));
        let is_repeat = hiccups.iter().any(|told| told.node.id() == node.id());
        if call.nanos - median < least || is_consequence || is_repeat {
            continue;
        }
        let unusual = others.filter(|other| median_far_below(**other).is_some());
        let who = |is_wait: bool| {
            let of_kind = unusual.clone().filter(|other| other.node.is_wait() == is_wait);
            let mut names: Vec<Who<'a>> =
                of_kind.map(|other| other.call.worker.as_deref()).collect();
            sort_by(&mut names, &|a, b| natural_order(a.unwrap_or(""), b.unwrap_or("")));
            names.dedup();
            names
        };
        let (stalled, waited) = (who(false), who(true));
        for (is_told, other) in is_told.iter_mut().zip(&stalls) {
            *is_told |= other.coincides(&stall);
        }
        let (run_start, repeats) = (run.start, times - 1);
        hiccups.push(Hiccup {
            node,
            call,
            median,
            run_start,
            repeats,
            stalled,
            waited,
            has_others,
        });
    }
    hiccups
}

/// The longest stalls of at least `least` nanoseconds. Those of workers at work come first, since the
/// main thread may wait for a worker without saying so.
fn stalls<'a>(figures: &'a Figures<'_>, least: u64) -> Vec<Stall<'a>> {
    let (profile, mut stalls) = (figures.profile(), Vec::new());
    let history = &profile.history;
    for (id, calls) in history.long_calls.iter() {
        let node = profile.node(id);
        for call in calls.iter().take_while(|call| call.nanos >= least) {
            let is_within = |inner: &Call| inner.worker == call.worker && coincide(inner, call);
            let is_explained =
                node.children().any(|child| history.long_calls(child.id()).iter().any(is_within));
            if !is_explained && node.group().is_none() {
                stalls.push(Stall { node, call });
            }
        }
    }
    let length =
        |stall: &Stall<'a>| (stall.call.nanos, Reverse((stall.node.name(), &stall.call.worker)));
    let mut stalls = heaviest(stalls, SEARCHED, length);
    // Among those of about the same length.
    let rank = |stall: &Stall<'_>| {
        let is_blamed_first = !stall.node.is_wait() && stall.call.worker.is_some();
        Reverse(stall.call.nanos.saturating_mul(if is_blamed_first { 2 } else { 1 }))
    };
    sort_by(&mut stalls, &|a, b| rank(a).cmp(&rank(b)));
    stalls
}

/// The median of the stall's scope, if the stall is far above it.
fn median_far_below(Stall { node, call }: Stall<'_>) -> Option<u64> {
    node.stats().durations.quantile(0.5).filter(|&median| call.nanos / RATIO >= median)
}

/// If the stall is a rare one: the median of its scope, and at how many times it or its like happened.
fn rarity(figures: &Figures<'_>, stall: Stall<'_>) -> Option<(u64, u64)> {
    let Stall { node, call } = stall;
    let median = median_far_below(stall).filter(|_| call.number > WARM_UP_CALLS)?;
    let (durations, like) = (&node.stats().durations, call.nanos / LIKE_PART);
    let all_like: u64 = durations
        .buckets()
        .filter(|bucket| bounds(bucket.0).1 >= like)
        .map(|bucket| bucket.1)
        .sum();

    let kept = figures.profile().history.long_calls(node.id());
    let known: Vec<&Call> = kept.iter().filter(|known| known.nanos >= like).collect();
    let is_new_time = |&(at, call): &(usize, &&Call)| {
        let overlaps = |earlier: &&Call| earlier.span().overlap(call.span()) > 0;
        call.number > WARM_UP_CALLS && !known[..at].iter().any(overlaps)
    };
    let times = (known.iter().enumerate().filter(is_new_time).count() as u64).max(1);
    // The calls that were not kept may be each worker's first, or where the list is full, the part
    // of the other workers in the same stalls.
    let workers = Lane::of(figures, node).workers().unwrap_or(1);
    let excused = workers.saturating_mul(1 + if known.len() >= MAX_LONG_CALLS { times } else { 0 });
    let unknown = all_like.saturating_sub(known.len() as u64).saturating_sub(excused);
    let most = MAX_TIMES.min(durations.samples() / CALLS_FOR_EACH);
    (times.saturating_add(unknown) <= most).then_some((median, times))
}

/// A wait in the middle of work that is done again and again holds that work up. Any other wait is
/// long when there is nothing to do.
fn is_amid_work(wait: Node<'_>) -> bool {
    let is_repeated = |scope: &Node<'_>| scope.count() >= CALLS_FOR_EACH;
    wait.parent()
        .filter(is_repeated)
        .is_some_and(|scope| !scope.is_wait() && scope.group().is_none())
}
