//! When the calls that are open now began, in this process and in its workers.

use rustc_hash::FxHashMap;

use timertree_profile::data::NodeId;
use timertree_profile::data::history::{Call, History};
use timertree_profile::data::shares::{State, WorkerId};

/// The most workers whose open calls are kept, and the most calls that lost workers left open.
const MAX_WORKERS: usize = 16_384;
const MAX_LEFT: usize = 1024;

/// A thread, and the ticks at which one of its calls began.
type Start = (WorkerId, u64);

#[derive(Default)]
pub struct OpenAges {
    local: Vec<(NodeId, Call)>,
    /// The moments of the starts that this round has met, and the round before it.
    starts: [FxHashMap<Start, u64>; 2],
    /// The calls in each worker's newest report, with that report's number.
    workers: FxHashMap<WorkerId, (u64, Vec<(NodeId, Call)>)>,
    left: Vec<(NodeId, Call)>,
}

impl OpenAges {
    pub fn begin_round(&mut self) {
        self.local.clear();
        self.starts.swap(0, 1);
        self.starts[0].clear();
    }

    /// The moment of a start. The round that first meets a start knows it best, as `if_new`.
    pub fn began(&mut self, start: Start, if_new: u64) -> u64 {
        let began = self.starts[1].get(&start).copied().unwrap_or(if_new);
        self.starts[0].insert(start, began);
        began
    }

    pub fn add_local(&mut self, id: NodeId, call: Call) {
        self.local.push((id, call));
    }

    pub fn set(&mut self, worker: WorkerId, serial: u64, calls: Vec<(NodeId, Call)>) {
        if self.workers.len() < MAX_WORKERS || self.workers.contains_key(&worker) {
            let newest = self.workers.entry(worker).or_default();
            if serial >= newest.0 {
                *newest = (serial, calls);
            }
        }
    }

    /// Where a worker was when it was lost can tell why, so those calls stay.
    pub fn end(&mut self, worker: WorkerId, state: State) {
        let (_, calls) = self.workers.remove(&worker).unwrap_or_default();
        if state == State::Lost && self.left.len() < MAX_LEFT {
            self.left.extend(calls);
        }
    }

    /// The ids of paths have changed. The next round and the next reports bring the calls again.
    pub fn forget_paths(&mut self) {
        *self = Self { starts: std::mem::take(&mut self.starts), ..Self::default() };
    }

    pub fn add_to(&self, history: &mut History) {
        let workers = self.workers.values().flat_map(|(_, calls)| calls);
        for (id, call) in self.local.iter().chain(workers).chain(&self.left) {
            history.add_open_call(*id, call.clone());
        }
    }
}
