//! From `start` to the last output: settings, periodic saves, and every way that a process ends.
//!
//! A process has at most one open [`Session`](session::Session). The first of these ends the session:
//! `finish`, a drop, `process::exit` or a signal. The child of a `fork` has no session.

pub mod binding;
mod command;
mod config;
mod leftovers;
mod names;
mod other_writers;
mod outputs;
mod ranks;
mod recording;
#[cfg(feature = "ipc")]
mod run;
mod saver;
mod session;
mod settings;
mod timeline;

pub use command::{TimedCommand, worker_env};
pub use config::Config;
#[cfg(feature = "ipc")]
pub(crate) use leftovers::sockets::folder_name as socket_folder_name;
pub use recording::{Recording, flush, start};
#[cfg(feature = "ipc")]
pub use run::run;
pub(crate) use session::has_recording;
