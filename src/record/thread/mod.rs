//! One call tree for each thread. All of the recorder's `unsafe` is in here.
//!
//! Only the owning thread writes to a tree, and it takes no lock; one reader at a time may read the
//! tree from any thread. Nodes never move. A tree's memory comes straight from the system, so timed
//! code may run inside the global allocator.
//!
//! References into a tree claim to be `'static`. In truth they last until the tree is freed, which
//! the reader does only after the owner has let go of the tree. So the owner keeps no such reference
//! outside of its `Local`, and a guard holds only a number.

mod allocator;
mod arena;
mod budget;
mod children;
mod contexts;
mod cost;
mod counters;
mod durations;
#[cfg_attr(not(feature = "timeline"), path = "flight_recorder/absent.rs")]
pub(super) mod flight_recorder;
mod future_call;
mod hot;
mod identity;
mod key;
mod local;
#[cfg(feature = "why")]
mod longest;
mod lookup;
mod messages;
mod mode;
mod node;
mod node_list;
mod pauses;
mod reader;
mod renew;
mod seen_durations;
mod shared_frames;
mod shared_ref;
mod slow;
mod sparse_bytes;
mod stack;
#[cfg(feature = "why")]
mod steps;
mod tree;
mod tree_handle;
#[cfg_attr(not(feature = "why"), path = "usage/absent.rs")]
mod usage;
mod values;

pub use allocator::Allocator;
pub(super) use contexts::{call_path, enter_capture, enter_group};
pub(super) use cost::measure_ticks_per_call;
#[cfg(test)]
pub(super) use counters::WideSum;
pub(super) use future_call::{FutureCall, Polling, exit_uncounted, thread_key};
pub(super) use hot::{
    SampledGuard, enter_literal, enter_literal_as, enter_sampled, enter_sampled_as, enter_site,
    enter_site_as, exit, exit_any, exit_as, exit_sampled,
};
pub use identity::name_thread;
pub(super) use identity::{Identity, with_std_name};
pub use key::flags;
pub(crate) use local::InLibrary;
pub(super) use local::{forget_all, identity, stop_recording_here};
pub use messages::AwaitedMessage;
pub(super) use messages::{await_message, sent};
pub(super) use pauses::after_poll;
pub(crate) use pauses::paused;
pub(super) use reader::{Calls, FunctionNames, Label, NodeChange, Reader, ShortCall, TreeView};
pub(super) use renew::allow_new_trees;
pub(super) use shared_ref::SharedRef;
pub(super) use slow::{enter_site as enter_site_slowly, enter_text};
pub(super) use stack::Guard;
#[cfg(feature = "why")]
pub(crate) use steps::end_last_step;
#[cfg(feature = "why")]
pub(super) use steps::{Kind, end_step_so_far};
#[cfg(feature = "why")]
pub(super) use usage::{Usage, UsageReader, is_allocator_installed};
pub(super) use usage::{count_forwarded_allocation, note_birth};
pub(super) use values::{add_counter, set_gauge};

/// What `counters` is built on. Its model check puts loom's atomics here.
use std::sync::atomic;
