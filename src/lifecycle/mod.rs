//! From `start` to the last output: settings, periodic saves, and every way that a process ends.
//!
//! A process has at most one open [`Session`](session::Session). Whichever comes first ends it:
//! `finish`, a drop, `process::exit` or a signal. The child of a `fork` has none.

mod command;
mod config;
mod outputs;
mod ranks;
mod recording;
#[cfg(feature = "ipc")]
mod run;
mod saver;
mod session;

pub use command::TimedCommand;
pub use config::{Config, start};
pub use recording::Recording;
#[cfg(feature = "ipc")]
pub use run::run;
