//! Hierarchical timers across threads and processes, cheap enough to leave on in production.
//!
//! ```
//! use timertree::timed;
//!
//! #[timed]
//! fn step() {
//!     let _encode = timertree::scope("encode");
//! }
//!
//! let recording = timertree::start();
//! (0..1000).for_each(|_| step());
//! let profile = recording.finish()?;
//! assert_eq!(profile.find(&["step", "encode"]).unwrap().count(), 1000);
//! println!("{profile}");
//! # Ok::<(), timertree::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | time code | [`#[timed]`](timed), [`scope`], [`wait`], [`TimedFuture`], [`TimedIterator`], [`TimedLock`] |
//! | predict what a change would save | [`sent`], [`wait_for`] |
//! | count allocations | [`Allocator`] |
//! | keep values | [`set_gauge`], [`add_counter`], [`set_metadata`] |
//! | hang other threads' work under its caller | [`context`] |
//! | collect from worker processes | [`TimedCommand`], [`worker_env`] and [`flush`], or [`take`] and [`merge`] by hand |
//! | write files at shutdown | [`Config`], [`start`], [`Recording`] |
//! | see single calls in Perfetto | a `.pftrace` [output](Config::output), [`mark`] |
//! | read the numbers | [`snapshot`], [`capture`], [`Profile`], [`Node`] |
//! | bound the cost of timing | [`Config::max_overhead`] |
//! | pause, or drop a warm-up | [`set_enabled`], [`reset`] |
//!
//! # Features
//!
//! | Feature | Gives |
//! |---|---|
//! | `ipc` (default) | Workers that report to their parent by themselves. |
//! | `flamegraph` (default) | The `.svg` output, through inferno, whose licence is CDDL-1.0. |
//! | `diff` (default) | `Diff`, which compares runs. |
//! | `why` (default) | What happened when during a run, and the findings and predictions that need it. |
//! | `timeline` (default) | The `.pftrace` output: single calls of all threads and workers, for Perfetto. |
//! | `pprof` | The `.pb.gz` output. |
//! | `parking_lot_0_12` | [`TimedLock`] for the locks of parking_lot 0.12. |
//! | `stream` | `TimedStream`, which times a stream item by item. |
//! | `tracing_0_1` | `tracing_layer`, which records the spans of tracing 0.1 as scopes. |
//! | `off` | Compiles all recording away. Only the final binary should set it. |
//!
//! A library depends on timertree without default features, and leaves [`start`], [`take`] and
//! [`reset`] to the program.

#![deny(unsafe_code)]
// Nothing records on such a system, and the code that `ipc` would call is left without a caller.
#![cfg_attr(not(any(unix, windows)), allow(dead_code, unused_imports))]

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod control;
mod driver;
mod ipc;
mod lifecycle;
#[cfg_attr(not(feature = "why"), path = "live/absent.rs")]
mod live;
mod mutex;
#[cfg_attr(not(feature = "ipc"), allow(dead_code, unused_imports, reason = "a part serves `ipc`"))]
mod record;
mod sys;
mod warn;
mod worker_env;

pub use control::{merge, reset, set_enabled, set_metadata, snapshot, take};
#[doc(hidden)]
pub use lifecycle::binding as __binding;
pub use lifecycle::{Config, Recording, TimedCommand, flush, start, worker_env};
pub use record::{Allocator, Context, Scope, Timed, TimedFuture, TimedLock};
#[cfg(feature = "stream")]
pub use record::{TimedItems, TimedStream};
pub use record::{TimedIter, TimedIterator};
#[cfg(feature = "tracing_0_1")]
pub use record::{TracingLayer, tracing_layer};
pub use record::{add_counter, capture, context, mark, scope, sent, set_gauge, wait, wait_for};
#[doc = include_str!("timed.md")]
pub use timertree_macros::timed;
#[cfg(feature = "diff")]
#[doc(inline)]
pub use timertree_profile::Diff;
#[doc(inline)]
pub use timertree_profile::{Error, Finding, Gauge, Node, Profile, Workers};

use warn::warn;

/// Runs the examples in the manual.
#[cfg(doctest)]
#[doc = concat!(include_str!("../README.md"), include_str!("../docs/guide.md"))]
struct Manual;
