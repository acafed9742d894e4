//! What the package for another language needs of a recording, beyond the public API. Like
//! `__private`, it is outside the promise of stability.

use super::session::{self, Ending};
use super::{Config, Recording};
use crate::{Context, Profile, record};

pub use crate::record::{AwaitedMessage, awaited_message, name_thread};
pub use crate::sys::signals::background_threads;

/// Finishes the recording on SIGTERM, unless the program has a handler for it. Ctrl-C is left to the
/// language's runtime, even if a parent has `finish_on_signal`. Workers do not inherit this.
pub fn finish_on_sigterm(config: Config) -> Config {
    Config { finish_on_unhandled_sigterm: true, ..config }
}

/// For a worker that may well outlive its parent's recording, as that of a pool does. Once it cannot
/// report, it neither warns nor saves its own profile.
pub fn without_own_file(config: Config) -> Config {
    Config { without_own_file: true, ..config }
}

/// Ends the recording as a drop does, or as a signal does if it `is_interrupted`. Returns the profile,
/// unless that went to a parent or could not be written.
pub fn end(mut recording: Recording, is_interrupted: bool) -> Option<Profile> {
    let ending = if is_interrupted { Ending::Signal } else { Ending::Drop };
    let ended = recording.take_if_open().then(|| session::end(ending))?;
    ended.map_err(|error| crate::warn(format_args!("{error}"))).ok()?
}

/// Like [`worker_env`](crate::worker_env), for a group under `context`. Unless the child
/// `is_expected`, it leaves no trace if it never reports.
#[must_use]
pub fn worker_env(context: Context, group: &str, is_expected: bool) -> Vec<(String, String)> {
    if record::IS_BUILT_IN {
        crate::ipc::register_worker(context, group, is_expected)
    } else {
        Vec::new()
    }
}
