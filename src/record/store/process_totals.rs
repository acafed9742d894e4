//! The process's totals: one set for each reader of profiles, over one table of paths.

use crate::record::MAX_NODES;
use crate::record::call_path::{CallPath, CaptureSlot, Segment};
use crate::record::thread::{FunctionNames, Identity};
use timertree_profile::data::NodeId;
use timertree_profile::data::path_table::{PathTable, Target};
use timertree_profile::data::stats::GroupKind;
use timertree_profile::data::totals::Totals;

pub struct CaptureTotals {
    /// The capture around this one.
    pub outer: Option<CaptureSlot>,
    /// `None` once the capture has ended.
    pub totals: Option<Totals>,
}

/// Who takes what is new. Each consumer sees everything once.
#[derive(Clone, Copy)]
pub enum Consumer {
    User,
    Reporter,
}

pub struct ProcessTotals {
    pub paths: PathTable,
    pub function_names: FunctionNames,
    /// All since the last reset.
    pub whole: Totals,
    /// For each consumer that has taken before, all since then.
    pub untaken: [Option<Totals>; 2],
    pub captures: Vec<CaptureTotals>,
    /// The time of the last reset by `clock::shared_nanos`, or 0.
    pub reset_at: u64,
}

impl ProcessTotals {
    pub fn new() -> Self {
        let (paths, whole) = (PathTable::new(MAX_NODES), Totals::default());
        let (function_names, captures) = Default::default();
        Self { paths, function_names, whole, untaken: [None, None], captures, reset_at: 0 }
    }

    /// Applies `change` to the process's own totals, and to those of `capture` and the captures around it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add(
        &mut self,
        capture: Option<CaptureSlot>,
        mut change: impl FnMut(&mut Totals, &PathTable),
    ) {
        change(&mut self.whole, &self.paths);
        for totals in self.untaken.iter_mut().flatten() {
            change(totals, &self.paths);
        }
        if capture.is_some() {
            self.add_to_captures(capture, &mut change);
        }
    }

    fn add_to_captures(
        &mut self,
        mut capture: Option<CaptureSlot>,
        change: &mut dyn FnMut(&mut Totals, &PathTable),
    ) {
        // The loop is bounded, because a path that outlived its capture could name slots that now form a circle.
        for _ in 0..self.captures.len() {
            let Some(running) = capture.and_then(|slot| self.captures.get_mut(slot as usize))
            else {
                break;
            };
            if let Some(totals) = &mut running.totals {
                change(totals, &self.paths);
            }
            capture = running.outer;
        }
    }

    /// Applies `change` to the process's own totals, and to those of every running capture.
    pub fn add_everywhere(&mut self, mut change: impl FnMut(&mut Totals, &PathTable)) {
        self.add(None, &mut change);
        for totals in self.captures.iter_mut().filter_map(|capture| capture.totals.as_mut()) {
            change(totals, &self.paths);
        }
    }

    /// Empties the process's own totals. Drops every path but those in `keep` and those that running
    /// captures have numbers for, and returns the new ids of these by their old ones.
    pub fn reset(&mut self, keep: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
        self.add(None, |totals, _| *totals = Totals::default());
        self.reset_at = crate::sys::clock::shared_nanos();
        let captured =
            self.captures.iter().flat_map(|capture| &capture.totals).flat_map(Totals::ids);
        let new_ids = self.paths.retain(keep.chain(captured), MAX_NODES);
        for totals in self.captures.iter_mut().flat_map(|capture| &mut capture.totals) {
            totals.renumber(&new_ids);
        }
        new_ids
    }

    /// The node for the top of a thread's tree.
    pub fn locate_thread(&mut self, thread: &Identity) -> Target {
        if thread.is_root() {
            return Target::ROOT;
        }
        self.paths.child(Target::ROOT, thread.group(), Some(GroupKind::Thread))
    }

    pub fn locate(&mut self, path: &CallPath) -> Target {
        // A path of one segment needs no list of them.
        if let Segment::Thread(thread) = &path.segment {
            return self.locate_thread(thread);
        }
        path.segments().fold(Target::ROOT, |above, segment| match segment {
            Segment::Thread(thread) => self.locate_thread(thread),
            Segment::Scope(name) => self.paths.child(above, name, None),
            Segment::Group(name) => self.paths.child(above, name, Some(GroupKind::Context)),
            Segment::Capture(_) => above,
        })
    }
}
