//! Worker processes that report to their parent by themselves.
//!
//! ```text
//! parent                                        worker
//!   timed_worker ── ticket, in the environment ──▶ start
//!   collector    ◀─ Hello ───────────────────────  (connects to the parent's socket)
//!                ── Settings ────────────────────▶ start returns
//!                ◀─ WantChannel ─────────────────  unless it ends within 10 ms
//!                ── Offer ───────────────────────▶ (connects to an ipc-channel server)
//!                ◀─ Joined ──────────────────────
//!                ── Accepted ────────────────────▶
//!                ◀─ chunks, Report ──────────────  every flush interval, and at the end
//!                ── Orders ──────────────────────▶ reset, flush, how much has arrived
//! ```
//!
//! The socket carries all control, and its end tells either side that the other has died. The
//! chunks of a report go over ipc-channel, or over the socket where there is no channel.
//!
//! Each side has one background thread, and the parent's never waits for a worker. A process can be
//! both sides at once: its workers' reports then ride in its own.

#[cfg(not(feature = "ipc"))]
mod absent;
#[cfg(feature = "ipc")]
mod channel;
#[cfg(feature = "ipc")]
mod parent;
mod terms;
#[cfg(feature = "ipc")]
mod ticket;
#[cfg(feature = "ipc")]
mod wire;
#[cfg(feature = "ipc")]
mod worker;

#[cfg(not(feature = "ipc"))]
pub(crate) use absent::*;
#[cfg(feature = "ipc")]
pub(crate) use parent::{adopt, catch_up, close, metadata_changed, open, reset, switch_changed};
pub(crate) use terms::{Patience, Terms};
#[cfg(feature = "ipc")]
pub use wire::decode_reports;
#[cfg(feature = "ipc")]
pub(crate) use worker::{Link, Reporter};
