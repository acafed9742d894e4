//! Recording: the only hot code.
//!
//! Each thread writes to a tree of its own in `thread`, with no lock. `store` reads those trees
//! from any thread, turns what is new in them into nanoseconds, and adds it up into profiles.

mod async_fn;
mod call_path;
mod call_site;
mod capture;
mod context;
mod function_name;
mod future;
pub(crate) mod incidents;
mod iterator;
#[allow(unsafe_code)]
pub(crate) mod link;
mod lock;
mod mark;
mod messages;
pub(crate) mod metadata;
mod muting;
mod named_sites;
mod process;
mod resumable;
mod scope;
pub(crate) mod store;
#[cfg(feature = "stream")]
mod stream;
#[allow(unsafe_code)]
mod thread;
#[cfg(feature = "tracing_0_1")]
mod tracing;
mod values;

pub use async_fn::{TypeOf, timed_in_place};
pub use call_site::CallSite;
pub use capture::capture;
pub use context::{Context, context};
pub use future::{Timed, TimedFuture, timed_future};
pub use iterator::{TimedIter, TimedIterator};
pub use lock::TimedLock;
pub use mark::mark;
pub use messages::{awaited_message, sent, wait_for};
pub(crate) use muting::{max_overhead_variable, set_max_overhead};
pub use named_sites::{literal_site, named_site};
pub use process::claim_root;
pub(crate) use process::{is_enabled, process_id, set_enabled, set_job};
pub use resumable::{DetachedScope, Resumable};
pub use scope::{Scope, enter, enter_literal, enter_sampled, scope, wait};
#[cfg(feature = "stream")]
pub use stream::{TimedItems, TimedStream};
pub(crate) use thread::InLibrary;
#[cfg(feature = "why")]
pub(crate) use thread::end_last_step;
pub(crate) use thread::paused;
pub use thread::{Allocator, flags};
pub use thread::{AwaitedMessage, name_thread};
#[cfg(feature = "tracing_0_1")]
pub use tracing::{TracingLayer, tracing_layer};
pub use values::{add_counter, set_gauge};

/// False with the `off` feature, and on systems such as WebAssembly where `std` may have no clock.
/// The optimizer then removes all that records.
pub(crate) const IS_BUILT_IN: bool = cfg!(all(not(feature = "off"), any(unix, windows)));

/// The most scopes on one path. Deeper ones fold into an overflow node.
const MAX_DEPTH: u16 = 256;

/// The most calls that are open on one thread, not counting direct recursion.
const MAX_OPEN_CALLS: usize = 1 << 20;

/// How many nodes of a thread may repeat a scope that is on their path. Later repeats fold.
const MAX_UNFOLDED_REPEATS: usize = 128;

/// The most nodes in one thread's tree, and in the process's profile, besides a small reserve.
const MAX_NODES: usize = 100_000;

/// The most nodes in the trees of all live threads, each of which has its own copy of a path.
const MAX_LIVE_NODES: usize = 1_000_000;
