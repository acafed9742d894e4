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

#[cfg(not(all(feature = "ipc", any(unix, windows))))]
mod absent;
mod config;
#[cfg(all(feature = "ipc", any(unix, windows)))]
mod deadline;
#[cfg(all(feature = "ipc", any(unix, windows)))]
mod folder;
#[cfg(all(feature = "ipc", any(unix, windows)))]
mod parent;
#[cfg(all(feature = "ipc", any(unix, windows)))]
mod parent_info;
#[cfg(all(feature = "ipc", any(unix, windows)))]
mod transport;
#[cfg(all(feature = "ipc", any(unix, windows)))]
mod wire;
#[cfg(all(feature = "ipc", any(unix, windows)))]
mod worker;

#[cfg(not(all(feature = "ipc", any(unix, windows))))]
pub(crate) use absent::*;
pub(crate) use config::{GracePeriod, WorkerConfig};
#[cfg(all(feature = "ipc", any(unix, windows)))]
pub(crate) use parent::{
    ask_for_reports, await_answers, begin_reset, close, metadata_changed, open, receive_pending,
    register_worker, switch_changed,
};
#[cfg(all(feature = "ipc", any(unix, windows)))]
pub use wire::decode_reports;
#[cfg(all(feature = "ipc", any(unix, windows)))]
pub(crate) use worker::{Handshake, Reporting};
