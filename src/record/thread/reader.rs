//! Reading what is new in a thread's tree, from any thread, while its owner runs on.
//!
//! A node records its self time. The reader works out totals by adding each node's to its parent's.

use std::borrow::Cow;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use rustc_hash::FxHashMap;

use super::Identity;
use super::durations::take_extremes;
use super::key::{NodeKind, flags};
use super::local::local;
use super::node::{Extra, Name, SharedNode, Value};
use super::seen_durations::{NewDurations, SeenDurations};
use super::tree::SharedTree;
use super::tree_handle::{ReadTree, TreeState};
use super::values::from_ordered;
use crate::Gauge;
use crate::record::call_path::{CallPath, CaptureSlot};
use crate::sys::clock;

/// The buffer for a larger tree is freed after each read, which lowers the peak of a snapshot.
const MAX_KEPT_BUFFER: usize = 10_000;

/// Packing the notes of a tree with no more nodes than this would save little memory.
const SMALL_TREE: usize = 1024;

/// What a node stands for.
pub enum Label<'a> {
    Root,
    Scope(Cow<'a, str>),
    Context(&'a CallPath),
    Capture(CaptureSlot),
    /// A gauge or a counter.
    Value,
}

/// The names that the profile shows, by the address of the call site. Sites are never freed.
#[derive(Default)]
pub struct FunctionNames(FxHashMap<usize, Cow<'static, str>>);

/// What a node recorded since it was last read.
pub enum NodeChange<'a> {
    Calls(&'a mut Calls),
    ShortCall(ShortCall),
    /// A capture measures its own time, so its calls go into no node of a profile.
    #[cfg_attr(not(feature = "why"), allow(dead_code, reason = "only CPU time needs them"))]
    Capture(&'a Calls),
    Gauge(&'a str, Gauge),
    Counter {
        name: &'a str,
        sum: u64,
        updates: u64,
    },
}

/// One short call of a plain scope and nothing else, as in a program that takes its timers with each step.
#[derive(Clone, Copy)]
pub struct ShortCall {
    pub ticks: u64,
    /// The growth of the node's total, which lacks what an earlier read saw while the call was open.
    pub total: u64,
}

/// Times are ticks.
#[derive(Default)]
pub struct Calls {
    pub total: u64,
    pub count: u64,
    pub nested: u64,
    pub elapsed: u128,
    /// The change in the number of futures that wait.
    pub suspended: i64,
    pub is_open: bool,
    /// The scope was muted since the last read.
    pub is_muted: bool,
    flags: u8,
    pub durations: NewDurations,
    /// The longest of the calls, unless that call was a short one.
    #[cfg(feature = "why")]
    pub longest: Option<super::counters::EndedCall>,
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

    fn is_empty(&self) -> bool {
        let has_numbers = self.total | self.count != 0 || self.elapsed != 0 || self.suspended != 0;
        !has_numbers && !self.is_open && !self.is_muted && self.durations.samples.is_empty()
    }
}

/// A node's calls are read before its children's time, so a call that is counted has all its time.
struct FirstPass {
    /// The growth of the node's self time, and then of its total.
    ticks: i64,
    calls: u64,
    parent: u32,
    is_open: bool,
    /// Whether anything but the time may have changed.
    has_changed: bool,
}

/// How much of a node has been reported.
#[derive(Default)]
struct Seen {
    self_time: i64,
    /// A call that is just closing can be read a little beyond its end. Later calls make up for that.
    excess: u64,
    calls: u64,
    nested: u64,
    durations: SeenDurations,
    extra: Option<Box<SeenExtra>>,
}

/// The same for what only some nodes have.
#[derive(Default)]
struct SeenExtra {
    /// A sampled node's estimate, a counter's sum or a gauge's time stamp.
    value: u64,
    elapsed: u128,
    suspended: u64,
    /// For a sampled node, how far the estimate is ahead of the time that was measured.
    lead: i64,
    is_muted: bool,
}

pub struct Reader {
    tree: ReadTree,
    /// By node index.
    seen: Vec<Seen>,
    /// By node index, from a scan until its changes are given out.
    scanned: Vec<FirstPass>,
}

/// Tells what the nodes of a tree stand for.
#[derive(Clone, Copy)]
pub struct TreeView<'a>(pub(super) &'a SharedTree);

impl<'a> TreeView<'a> {
    /// The index of the node's parent, which is below its own but for the root, and its label.
    pub fn describe(self, index: usize) -> (usize, Label<'a>) {
        let Some(node) = self.0.nodes.shared(index) else { return (0, Label::Root) };
        let label = match node.key().kind() {
            NodeKind::Root => Label::Root,
            NodeKind::Context => {
                node.context_path().map_or(Label::Root, |path| Label::Context(path))
            }
            NodeKind::Capture => Label::Capture(node.key().id as CaptureSlot),
            NodeKind::Gauge | NodeKind::Counter => Label::Value,
            _ => Label::Scope(node.label()),
        };
        (node.parent as usize, label)
    }

    /// Like [`Self::describe`], but works out the name of each timed function only once.
    #[inline]
    pub fn describe_with<'b>(self, index: usize, names: &'b mut FunctionNames) -> (usize, Label<'b>)
    where
        'a: 'b,
    {
        match self.0.nodes.shared(index) {
            Some(node @ &SharedNode { name: Name::Site(site), parent, .. }) => {
                let name = names.0.entry(ptr::from_ref(site).addr());
                let name: &str = name.or_insert_with(|| node.label());
                (parent as usize, Label::Scope(name.into()))
            }
            _ => self.describe(index),
        }
    }

    pub fn parent(self, index: usize) -> usize {
        self.0.nodes.shared(index).map_or(0, |node| node.parent as usize)
    }

    #[cfg(feature = "why")]
    pub fn is_capture(self, index: usize) -> bool {
        self.0.nodes.shared(index).is_some_and(|node| node.key().kind() == NodeKind::Capture)
    }

    /// When the node's outermost open call began, in ticks, and which call it is, from 1.
    ///
    /// For a future this is its present poll. A sampled node's calls may have read no clock.
    #[cfg(feature = "why")]
    pub fn open_call(self, index: usize) -> Option<(u64, u64)> {
        let node = self.0.nodes.shared(index).filter(|node| !node.key().has(flags::SAMPLED))?;
        Some((self.0.frames.start_of(node)?, node.calls.load(Relaxed) + 1))
    }

    /// Whether a call of the node that is open, or has ended since the last read, may have taken so long.
    pub fn may_have_lasted(self, index: usize, ticks: u64) -> bool {
        self.0.nodes.shared(index).is_some_and(|node| {
            let longest = node.pages.get().map_or(0, |pages| pages.longest());
            node.open.load(Relaxed) > 0 || node.key().has(flags::FUTURE) || longest >= ticks
        })
    }
}

impl Reader {
    /// A reader for each tree that was begun since the last call.
    pub fn arrivals() -> impl Iterator<Item = Self> {
        ReadTree::arrivals().map(|tree| Self { tree, seen: Vec::new(), scanned: Vec::new() })
    }

    pub fn identity(&self) -> &Identity {
        &self.tree.shared().identity
    }

    #[cfg(feature = "why")]
    pub fn view(&self) -> TreeView<'_> {
        TreeView(self.tree.shared())
    }

    /// Gives each new record of a step, with its parts. Returns whether a future that waited for a
    /// message has come from another thread.
    #[cfg(feature = "why")]
    pub fn take_steps(&self, each: impl FnMut(super::steps::Record, &[[u64; 2]])) -> bool {
        let steps = &self.tree.shared().steps;
        steps.log.take(each);
        steps.has_moved_futures.load(Relaxed)
    }

    #[cfg(feature = "why")]
    pub(super) fn usage(&self) -> &super::usage::SharedTreeUsage {
        &self.tree.shared().usage
    }

    /// If so, all that is read from now on is final.
    pub fn is_released(&self) -> bool {
        self.tree.state() != TreeState::Live
    }

    pub fn has_thread_ended(&self) -> bool {
        self.tree.state() == TreeState::Ended
    }

    /// Reads the time and the counts of every node. [`Self::changes`] must follow.
    ///
    /// `repair` is given each growth of a node's self time, and may correct it.
    pub fn scan(&mut self, repair: impl Fn(TreeView<'_>, usize, i64) -> i64) {
        let tree = TreeView(self.tree.shared());
        let nodes = &tree.0.nodes;
        let len = nodes.len();
        self.seen.resize_with(len, Seen::default);
        self.scanned.clear();
        self.scanned.reserve(len);
        for (index, seen) in self.seen.iter_mut().enumerate() {
            let Some(node) = nodes.shared(index) else { break };
            // In this order a call that is closing is seen as open, as counted, or as both.
            let (is_open, calls) = (node.open.load(Acquire) > 0, node.calls.load(Acquire));
            let has_changed = calls != seen.calls
                || node.nested.load(Acquire) != seen.nested
                || seen.durations.calls < calls
                || node.extra.is_some()
                || node.is_muted.load(Relaxed);
            // The root's time is that of the process, which the store measures.
            let self_time = if index == 0 { 0 } else { node.self_time.read(clock::ticks) };
            let ticks =
                match self_time.wrapping_sub(std::mem::replace(&mut seen.self_time, self_time)) {
                    0 => 0,
                    ticks => repair(tree, index, ticks),
                };
            self.scanned.push(FirstPass {
                ticks,
                calls,
                parent: node.parent,
                is_open,
                has_changed,
            });
        }
        for index in (1..self.scanned.len()).rev() {
            let FirstPass { ticks, parent, .. } = self.scanned[index];
            let parent = &mut self.scanned[parent as usize];
            parent.ticks = parent.ticks.saturating_add(ticks);
        }
    }

    /// Gives each node that is open or has something new, oldest first, with its index. `calls`
    /// is only room to work in.
    pub fn changes(
        &mut self,
        calls: &mut Calls,
        mut each: impl FnMut(TreeView<'_>, usize, NodeChange<'_>),
    ) {
        let tree = TreeView(self.tree.shared());
        let nodes = &tree.0.nodes;
        calls.durations.is_own_thread =
            local().tree().is_some_and(|own| ptr::eq(&own.shared, tree.0));
        calls.durations.is_tree_small = self.seen.len() <= SMALL_TREE;
        for (index, (pass, seen)) in self.scanned.iter().zip(&mut self.seen).enumerate().skip(1) {
            let is_active = pass.has_changed || pass.is_open || pass.ticks != 0;
            let Some(node) = is_active.then(|| nodes.shared(index)).flatten() else { continue };
            if calls.durations.is_own_thread
                && let Some(call) = seen.short_call(node, pass)
            {
                each(tree, index, NodeChange::ShortCall(call));
                continue;
            }
            let change = match node.extra {
                Some(Extra::Value(value)) => seen.value(node, value, pass.calls),
                _ if node.key().kind() == NodeKind::Capture => {
                    seen.calls(node, pass, &mut *calls);
                    Some(NodeChange::Capture(&*calls))
                }
                _ => {
                    seen.calls(node, pass, &mut *calls);
                    Some(&mut *calls).filter(|calls| !calls.is_empty()).map(NodeChange::Calls)
                }
            };
            if let Some(change) = change {
                each(tree, index, change);
            }
        }
        if self.scanned.len() > MAX_KEPT_BUFFER {
            self.scanned = Vec::new();
        }
    }
}

/// Moves `seen` on to `now`, and returns by how much.
#[inline]
fn growth(seen: &mut u64, now: u64) -> u64 {
    now.wrapping_sub(std::mem::replace(seen, now))
}

impl Seen {
    /// Only for the node's own thread, on which no call ends meanwhile.
    #[inline]
    fn short_call(&mut self, node: &SharedNode, pass: &FirstPass) -> Option<ShortCall> {
        let key = node.hot_key();
        let is_plain = node.extra.is_none()
            && key.kind() != NodeKind::Capture
            && !key.has(flags::WAIT)
            && !node.is_muted.load(Relaxed);
        let is_only_call = pass.calls == self.calls + 1
            && node.nested.load(Relaxed) == self.nested
            && !pass.is_open;
        let total = u64::try_from(pass.ticks)
            .ok()
            .filter(|_| is_plain && is_only_call && self.excess == 0)?;
        let ticks = self.durations.read_only_call(&node.durations, pass.calls)?;
        self.calls = pass.calls;
        Some(ShortCall { ticks, total })
    }

    #[inline]
    fn calls(&mut self, node: &SharedNode, pass: &FirstPass, calls: &mut Calls) {
        let ticks = pass.ticks.saturating_sub_unsigned(self.excess);
        (calls.total, self.excess) = (ticks.max(0) as u64, ticks.min(0).unsigned_abs());
        calls.nested = growth(&mut self.nested, node.nested.load(Acquire));
        calls.count = growth(&mut self.calls, pass.calls) + calls.nested;
        (calls.flags, calls.is_open) = (node.key().flags(), pass.is_open);
        (calls.elapsed, calls.suspended, calls.is_muted) = (0, 0, false);
        let is_plain = node.extra.is_none() && !node.is_muted.load(Relaxed);
        let timed_calls = if is_plain { pass.calls } else { self.read_extras(node, calls) };
        self.durations.read(&node.durations, node.pages.get(), timed_calls, &mut calls.durations);
        #[cfg(feature = "why")]
        {
            calls.longest = super::longest::take(node, &calls.durations);
        }
    }

    /// Reads what only muted, sampled and futures' nodes have. Returns how many calls have been timed.
    #[inline(never)]
    fn read_extras(&mut self, node: &SharedNode, calls: &mut Calls) -> u64 {
        // A node that was muted from its start has nothing to mark.
        calls.is_muted = node.is_muted.load(Relaxed)
            && self.calls + self.nested > 0
            && !std::mem::replace(&mut self.extra.get_or_insert_default().is_muted, true);
        if let Some(futures) = node.futures() {
            let seen = self.extra.get_or_insert_default();
            calls.elapsed = futures.elapsed.read().saturating_sub(seen.elapsed);
            seen.elapsed += calls.elapsed;
            calls.suspended = growth(&mut seen.suspended, futures.suspended.load(Acquire)) as i64;
            if node.key().has(flags::BLOCK) && !futures.has_resumed.load(Relaxed) {
                calls.flags &= !flags::FUTURE;
            }
        } else if let Some(Extra::Sampled { estimate, .. }) = node.extra {
            let seen = self.extra.get_or_insert_default();
            let estimated =
                estimate.read(&node.calls).map_or(0, |sum| growth(&mut seen.value, sum));
            calls.total = seen.larger_of(estimated, calls.total);
            return estimate.timed_calls();
        }
        self.calls
    }

    fn value<'a>(
        &mut self,
        node: &'a SharedNode,
        value: &Value,
        calls: u64,
    ) -> Option<NodeChange<'a>> {
        let updates = Some(growth(&mut self.calls, calls)).filter(|&updates| updates > 0)?;
        let (name, now) = (node.name.text(), value.value.load(Acquire));
        let seen = &mut self.extra.get_or_insert_default().value;
        if node.key().kind() == NodeKind::Counter {
            return Some(NodeChange::Counter { name, sum: growth(seen, now), updates });
        }
        // A later value of this thread wins, whatever the wall clock does.
        *seen = value.set_at.load(Acquire).max(seen.saturating_add(1));
        let (min, max) = take_extremes(value.extremes.each_ref(), false);
        let extremes = [min.min(now), max.max(now)].map(from_ordered);
        Some(NodeChange::Gauge(name, Gauge::new(from_ordered(now), extremes, updates, *seen)))
    }
}

impl SeenExtra {
    /// The growth of a sampled node's total, which is the larger of two sums: the estimate, and what
    /// was measured in its timed calls and in the scopes below it.
    fn larger_of(&mut self, estimated: u64, measured: u64) -> u64 {
        let before = self.lead.max(0);
        self.lead = self.lead.saturating_add_unsigned(estimated).saturating_sub_unsigned(measured);
        measured.saturating_add_signed(self.lead.max(0) - before)
    }
}
