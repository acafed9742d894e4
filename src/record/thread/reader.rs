//! Reading what is new in a thread's tree, from any thread, while its owner runs on.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Acquire;

use super::Identity;
use super::buckets::{bounds, bucket_of};
use super::cells::from_ordered;
use super::node::{Node, Role, flags, forwards};
use super::tally::{Advance, UNTIMED};
use super::tree::Adopted;
use crate::Gauge;
use crate::record::place::{CaptureSlot, Place};
use crate::sys::clock;

/// What a node stands for.
pub enum Kind<'a> {
    Root,
    Scope(Cow<'a, str>),
    Mount(&'a Place),
    Capture(CaptureSlot),
    /// A gauge or a counter.
    Value,
}

/// What a node recorded since it was last read.
pub enum Change<'a> {
    Calls(&'a Calls),
    Gauge(&'a str, Gauge),
    Counter { name: &'a str, sum: u64, updates: u64 },
}

/// Times are ticks.
#[derive(Default)]
pub struct Calls {
    pub total: u64,
    pub count: u64,
    pub nested: u64,
    pub elapsed: u64,
    /// The change in the number of futures that wait.
    pub suspended: i64,
    pub is_open: bool,
    flags: u8,
    /// Durations, each with the number of calls that took about so long.
    pub samples: Vec<(u64, u64)>,
    /// The shortest and the longest of them.
    pub min: u64,
    pub max: u64,
}

impl Calls {
    pub fn is_wait(&self) -> bool {
        self.flags & flags::WAIT != 0
    }

    pub fn is_future(&self) -> bool {
        self.flags & flags::FUTURE != 0
    }

    pub fn is_sampled(&self) -> bool {
        self.flags & flags::SAMPLED != 0
    }
}

/// A node, and how much of it has been reported.
struct Seen {
    node: &'static Node,
    /// The sum of the node's counters before it was last read. They only ever grow.
    version: u64,
    /// For a gauge, its stamp.
    total: u64,
    count: u64,
    nested: u64,
    elapsed: u64,
    bucketed: u64,
    suspended: u32,
    advance: Advance,
}

pub struct Reader {
    /// By node index.
    seen: Vec<Seen>,
    tree: Adopted,
}

// SAFETY: it uses only what `Node` lets the reader use, and its nodes last as long as `tree`.
unsafe impl Send for Reader {}

impl Reader {
    /// A reader for each thread that began to record since the last call.
    pub fn arrivals() -> impl Iterator<Item = Self> {
        Adopted::arrivals().map(|tree| Self { seen: Vec::new(), tree })
    }

    pub fn identity(&self) -> &Identity {
        self.tree.identity()
    }

    /// If so, all that is read from now on is final.
    pub fn has_ended(&self) -> bool {
        self.tree.has_ended()
    }

    /// Takes in new nodes, and returns how many there are in all. Parents come before children.
    pub fn refresh(&mut self) -> usize {
        let known = self.seen.len();
        let newest = self.tree.newest();
        self.seen.reserve(newest.map_or(0, |node| node.index as usize + 1) - known);
        let nodes = std::iter::successors(newest, |node| node.previous);
        self.seen.extend(nodes.take_while(|node| node.index as usize >= known).map(Seen::new));
        self.seen[known..].reverse();
        self.seen.len()
    }

    /// The index of the node's parent, and what the node stands for.
    pub fn describe(&self, index: usize) -> (usize, Kind<'_>) {
        let node = self.seen[index].node;
        let kind = match node.key.role() {
            Role::Root => Kind::Root,
            Role::Static | Role::Text | Role::Overflow => Kind::Scope(node.label()),
            Role::Mount => node.place.get().map_or(Kind::Root, |place| Kind::Mount(place)),
            Role::Capture => Kind::Capture(node.key.id as CaptureSlot),
            Role::Gauge | Role::Counter => Kind::Value,
        };
        (node.parent.index as usize, kind)
    }

    /// `None` if the node is closed and has nothing new. `calls` is only room to work in.
    #[inline]
    pub fn read<'a>(&'a mut self, index: usize, calls: &'a mut Calls) -> Option<Change<'a>> {
        let seen = &mut self.seen[index];
        let node = seen.node;
        let version = node.tally.version();
        let others = [&node.nested, &node.futures.ended].map(|count| count.load(Acquire));
        let sum = version + 2 * (others[0] + others[1]);
        let suspended = node.futures.suspended.load(Acquire) as u32;
        if sum == seen.version && version.is_multiple_of(2) && suspended == seen.suspended {
            return None;
        }
        seen.version = sum;
        match node.key.role() {
            // A capture measures its own time.
            Role::Capture => None,
            Role::Gauge => seen.gauge().map(|gauge| Change::Gauge(node.name, gauge)),
            Role::Counter => {
                let view = node.tally.view();
                let sum = advance(&mut seen.total, view.total);
                let updates = advance(&mut seen.count, view.closes);
                (updates > 0 || sum > 0).then_some(Change::Counter {
                    name: node.name,
                    sum,
                    updates,
                })
            }
            _ => {
                calls.suspended = (suspended.wrapping_sub(seen.suspended) as i32).into();
                seen.suspended = suspended;
                // All calls but the latest are in buckets. Of a sampled node, no one knows how many.
                let bucketed = match node.key.flags() {
                    flags if flags & flags::SAMPLED != 0 => u64::MAX,
                    flags if flags & flags::FUTURE != 0 => others[1].saturating_sub(1),
                    _ => (version / 2).saturating_sub(1),
                };
                seen.samples(bucketed, calls);
                seen.calls(calls);
                Some(Change::Calls(calls))
            }
        }
    }
}

/// Moves `seen` on to `now`, and returns by how much.
#[inline]
fn advance(seen: &mut u64, now: u64) -> u64 {
    let growth = now.saturating_sub(*seen);
    *seen += growth;
    growth
}

impl Seen {
    fn new(node: &'static Node) -> Self {
        let advance = Advance::default();
        Self {
            node,
            version: 0,
            total: 0,
            count: 0,
            nested: 0,
            elapsed: 0,
            bucketed: 0,
            suspended: 0,
            advance,
        }
    }

    #[inline]
    fn calls(&mut self, calls: &mut Calls) {
        let Node { tally, futures, nested, key, .. } = self.node;
        let view = tally.view();
        let open = view.open_since.filter(|&start| start != UNTIMED);
        let total = view.total.wrapping_add(open.map_or(0, |at| clock::ticks().saturating_sub(at)));
        // An open call may have been reported a little beyond its end. Later calls make up for it.
        calls.total = forwards(total.wrapping_sub(self.total));
        self.total = self.total.wrapping_add(calls.total);

        calls.flags = key.flags();
        calls.is_open = view.open_since.is_some();
        let outermost = if calls.is_future() { futures.ended.load(Acquire) } else { view.closes };
        calls.nested = advance(&mut self.nested, nested.load(Acquire));
        calls.count = advance(&mut self.count, outermost) + calls.nested;
        calls.elapsed = advance(&mut self.elapsed, futures.elapsed.load(Acquire));
    }

    #[inline]
    fn samples(&mut self, bucketed: u64, calls: &mut Calls) {
        calls.samples.clear();
        let (mut lowest, mut highest) = (u16::MAX, 0);
        let mut add = |bucket: u16, ticks: u64, count: u64| {
            (lowest, highest) = (lowest.min(bucket), highest.max(bucket));
            calls.samples.push((ticks, count));
        };
        let expected = bucketed.saturating_sub(self.bucketed);
        self.node.buckets.take_growth(expected, self.advance.bucket(), |bucket, growth| {
            self.bucketed += growth;
            let count = self.advance.settle(bucket, growth);
            if count > 0 {
                let (low, high) = bounds(bucket);
                add(bucket, low.midpoint(high), count);
            }
        });
        if let Some(last) = self.advance.take_last(&self.node.tally, bucket_of) {
            add(bucket_of(last), last, 1);
        }
        if !calls.samples.is_empty() {
            // The extremes are exact, unless a call raced with an earlier read.
            let (min, max) = self.node.tally.take_extremes();
            let ((low, at_most), (at_least, high)) = (bounds(lowest), bounds(highest));
            calls.min = min.filter(|&min| min <= at_most).unwrap_or(low.midpoint(at_most));
            calls.max = max.filter(|&max| max >= at_least).unwrap_or(at_least.midpoint(high));
            calls.max = calls.max.max(calls.min);
        }
    }

    fn gauge(&mut self) -> Option<Gauge> {
        let tally = &self.node.tally;
        let view = tally.view();
        let count = Some(advance(&mut self.count, view.closes)).filter(|&count| count > 0)?;
        let (min, max) = tally.take_extremes();
        // A later value of this thread wins, whatever the wall clock does.
        self.total = tally.last().max(self.total.saturating_add(1));
        let min = min.map_or(view.total, |min| min.min(view.total));
        let max = max.map_or(view.total, |max| max.max(view.total));
        Some(Gauge::new(from_ordered(view.total), [min, max].map(from_ordered), count, self.total))
    }
}
