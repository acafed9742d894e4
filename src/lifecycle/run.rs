//! `timertree run`: a parent for programs that have none.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use crate::mutex::Mutex;

use super::session::{self, Ending, SessionKind};
use super::{Config, TimedCommand};
use crate::Error;
use crate::sys::signals::{self, SignalWatcher};

/// Runs `command`, and writes the timers of all its processes to `outputs`, or else prints them.
///
/// The group is named after the program. It returns the command's exit code. SIGHUP, SIGINT,
/// SIGQUIT and SIGTERM are passed on, and if one of them ends the command, it ends this process too
/// once the outputs are written. Any other signal gives 128 plus its number.
///
/// # Errors
///
/// If an output cannot be written. Also if one names no format or the command cannot start, and
/// then no output is touched.
pub fn run(mut command: Command, outputs: Vec<PathBuf>) -> Result<i32, Error> {
    let program = PathBuf::from(command.get_program());
    let failure = |error| Error::new(format_args!("cannot run {}: {error}", program.display()));
    let running = Arc::new(Mutex::new(None));
    let watcher = SignalWatcher::new(signals::PASSED_ON, signals::OnRepeat::CallAgain, {
        let running = Arc::clone(&running);
        move |caught| {
            if let Some(child) = running.lock().filter(|_| !caught.is_from_keyboard) {
                signals::pass_on(caught.signal, child);
            }
        }
    });

    // The callback for a signal that comes now waits for this lock, and so until the child exists.
    let mut child_id = running.lock();
    let _watcher = watcher.map_err(failure)?;
    session::begin(Config { outputs, ..Config::default() }, SessionKind::Wrapper, Err)?;
    signals::keep_status_of(&mut command);
    let mut child = command.timed_worker(group(&program)).spawn().map_err(|error| {
        session::abandon();
        failure(error)
    })?;
    *child_id = Some(child.id());
    drop(child_id);
    session::take_over_outputs();

    let status = child.wait();
    *running.lock() = None;
    let profile = session::end(Ending::Drop)?;
    if profile.is_some_and(|profile| profile.workers.is_empty()) {
        let program = program.display();
        crate::warn(format_args!(
            "no process of {program} reported; each must call `timertree::start`"
        ));
    }
    Ok(exit_code(status.map_err(failure)?))
}

fn group(program: &Path) -> String {
    program.file_name().unwrap_or(program.as_os_str()).to_string_lossy().into_owned()
}

fn exit_code(status: ExitStatus) -> i32 {
    match signals::ending_signal(status) {
        // A shell stops a loop only if its command died by the signal.
        Some(signal) if signals::PASSED_ON.contains(&signal) => signals::die_by(signal),
        Some(signal) => 128 + signal,
        None => status.code().unwrap_or(1),
    }
}
