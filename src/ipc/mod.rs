//! Worker processes that report to their parent by themselves.
//!
//! ```text
//! parent                                            worker
//!   timed_worker ── ParentInfo, in the environment ──▶ start
//!   collector    ◀─ Hello ───────────────────────────  (connects to the parent's socket)
//!                ── Settings ────────────────────────▶ start returns
//!                ◀─ WantChannel ─────────────────────  unless the worker ends within 10 ms
//!                ── ChannelOffer ────────────────────▶ (connects to an ipc-channel server)
//!                ◀─ ChannelJoined ───────────────────
//!                ── ChannelAccepted ─────────────────▶
//!                ◀─ chunks, Report ──────────────────  every flush interval, and at the end
//!                ── Control ─────────────────────────▶ reset, flush, how much has arrived
//!                ── Closing, Control ────────────────▶ if the parent finishes first
//! ```
//!
//! Every message goes over the socket, and the end of the socket tells either side that the other
//! has died. Only the chunks of a report may take the ipc-channel, which `transport` decides.
//!
//! Each side's work is a task of the [`driver`](crate::driver), whose step never waits for the other
//! side. A process can be both sides at once: its reports then include its workers'.

#[cfg(not(feature = "ipc"))]
mod absent;
mod config;
#[cfg(feature = "ipc")]
mod deadline;
#[cfg(feature = "ipc")]
mod folder;
#[cfg(feature = "ipc")]
mod parent;
#[cfg(feature = "ipc")]
mod parent_info;
#[cfg(feature = "ipc")]
mod transport;
#[cfg(feature = "ipc")]
mod wire;
#[cfg(feature = "ipc")]
mod worker;

#[cfg(not(feature = "ipc"))]
pub(crate) use absent::*;
pub(crate) use config::{GracePeriod, WorkerConfig};
#[cfg(feature = "ipc")]
pub(crate) use parent::{
    ask_for_reports, await_answers, begin_reset, close, metadata_changed, open, receive_pending,
    register_worker, switch_changed,
};
#[cfg(feature = "ipc")]
pub use wire::decode_reports;
#[cfg(feature = "ipc")]
pub(crate) use worker::{Handshake, Reporting};
