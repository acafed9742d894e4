//! One call tree for each thread. All of the recorder's `unsafe` is in here.
//!
//! Only the owning thread writes to a tree, and it takes no lock; one reader at a time may read it
//! from any thread. Nodes never move. A tree's memory comes straight from the system, so timed code
//! may run inside the global allocator.
//!
//! References to nodes claim to be `'static`. In truth they last until the tree is freed, which its
//! reader does only after the owner has let go of it. So the owner keeps none outside of its
//! `Local`, and a guard holds only an address, which is used once it is found among the open nodes.

mod arena;
mod buckets;
mod call;
mod cells;
mod children;
mod hot;
mod identity;
mod local;
mod mount;
mod node;
mod reader;
mod slow;
mod tally;
mod tree;

pub(super) use call::Call;
pub(super) use cells::{add_counter, set_gauge};
pub(super) use hot::{Guard, SampledGuard, enter, enter_sampled, exit, exit_sampled, measure_cost};
pub(super) use identity::Identity;
pub(super) use local::{forget_all, identity};
pub(super) use mount::{enter_capture, enter_group, place};
pub use node::flags;
pub(super) use reader::{Calls, Change, Kind, Reader};
pub(super) use slow::enter_text;
pub(super) use tree::{note, take_incidents};

/// What `tally` is built on. Its model check puts loom's atomics here.
use std::sync::atomic;
