//! The open recording of this process: how it begins, and how it ends.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use crate::mutex::Mutex;

use super::config::Config;
use super::names::{file_safe, host};
use super::outputs::{Outputs, print_table};
use super::ranks::Rank;
use super::saver::{Saver, SaverSlot};
use super::settings;
use super::timeline::TimelineRecording;
use crate::driver;
use crate::ipc::{self, GracePeriod, Handshake, Reporting, WorkerConfig};
use crate::record::{self, store};
use crate::sys::fork::PerProcess;
use crate::sys::signals::{self, SignalWatcher};
use crate::{Error, Profile, live};
use timertree_profile::data::metadata::RunState;

/// How long to wait for the session's lock. The wait needs a limit because the holder may be the
/// waiting thread itself, if a panic or an exit interrupted that thread.
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// The lock is held for the whole of `begin` and of `end`.
static SESSION: PerProcess<Mutex<Option<Session>>> = PerProcess::new();

pub(super) struct Session {
    /// For a worker, the file that gets its profile if it cannot report.
    outputs: Outputs,
    reporter: Option<Arc<Reporting>>,
    /// A worker starts a saver here when it loses its parent.
    saver: SaverSlot,
    watcher: Option<SignalWatcher>,
    /// Set for a worker that drops what it cannot report.
    without_own_file: bool,
    _timeline: Option<TimelineRecording>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SessionKind {
    /// A user's program, which is a worker if the environment says so.
    /// `TIMERTREE_OUT` replaces the outputs.
    Program,
    /// `timertree run`, which is never a worker. `TIMERTREE_OUT` counts only if there are no outputs.
    Wrapper,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// The caller gets the profile.
    Finish,
    /// No caller gets the profile, so the table is printed if there are no outputs.
    Drop,
    /// Like `Drop`, but with only a brief wait for workers.
    Signal,
}

/// Opens the session, and returns true, unless a session is open already.
///
/// If `on_problem` returns an error, nothing is opened. Otherwise the session goes on without the
/// part that had the problem.
pub(super) fn begin<E>(
    config: Config,
    kind: SessionKind,
    on_problem: impl Fn(Error) -> Result<(), E>,
) -> Result<bool, E> {
    let _uncounted = record::InLibrary::enter();
    if !record::IS_BUILT_IN {
        return Ok(false);
    }
    let mut slot = SESSION.get().lock();
    if slot.is_some() || !record::link::take_lead() {
        return Ok(false);
    }
    record::claim_root();
    crate::sys::clock_choice::warn_of_bad_override();
    // A wrapper spends its life waiting for its command, so only threads can serve its workers.
    let is_program = kind == SessionKind::Program;
    let without_threads = is_program && settings::without_threads(&config);
    let handshake = if is_program { Handshake::with_parent(without_threads) } else { Ok(None) };
    let (mut outputs, problem) = Outputs::new(&config.outputs);
    let is_worker = matches!(handshake, Ok(Some(_)));
    if !is_worker {
        let may_replace = kind == SessionKind::Program || config.outputs.is_empty();
        match may_replace.then(Outputs::from_environment).flatten() {
            Some(replacement) => outputs = replacement,
            None => problem.or_else(&on_problem)?,
        }
        make_outputs_unique(&mut outputs, handshake.is_err());
        outputs.is_on_hold = kind == SessionKind::Wrapper;
    }
    let handshake = handshake.unwrap_or_else(|error| {
        crate::warn(format_args!("{error}"));
        None
    });
    let parent_config = handshake.as_ref().map(Handshake::config);
    let worker_config = settings::worker_config(&config, &outputs, without_threads, parent_config);
    driver::set_uses_threads(!worker_config.without_threads);
    crate::sys::stream::set_deadline(worker_config.deadline);

    store::begin_recording(is_worker || !outputs.paths().is_empty());
    let name = || handshake.as_ref().map(Handshake::worker_name);
    let _timeline = worker_config.timeline_size.map(|size| TimelineRecording::start(size, name()));
    let mut watcher = None;
    let ending_signals = match config.finish_on_unhandled_sigterm {
        true => signals::unhandled_sigterm(),
        false => worker_config.finish_on_signal.then_some(signals::ENDING),
    };
    if let Some(ending_signals) = ending_signals {
        watch_signals(ending_signals).map(|new| watcher = Some(new)).or_else(&on_problem)?;
    }
    let saver = SaverSlot::default();
    if !is_worker {
        start_background_work(&outputs, worker_config.save_every, &saver)
            .or_else(&on_problem)
            .inspect_err(|_| live::close())?;
    }
    let mut session = Session {
        outputs,
        reporter: None,
        without_own_file: config.without_own_file,
        saver,
        watcher,
        _timeline,
    };
    match handshake {
        Some(handshake) => session.become_worker(handshake, &worker_config),
        None => record::set_job(worker_config.job, false),
    }
    record::set_max_overhead(worker_config.max_overhead);
    ipc::open(&worker_config);
    hook_exit();
    *slot = Some(session);
    drop(slot);
    if driver::is_program_driven() {
        record::paused(driver::run_due);
    }
    Ok(true)
}

/// Starts the live task and the saver of a process that is no worker. Unless there is an earlier run's
/// file to replace, the saver has nothing to do yet, so the live task starts it later.
fn start_background_work(
    outputs: &Outputs,
    save_every: Duration,
    saver: &SaverSlot,
) -> Result<(), Error> {
    let may_wait =
        !driver::is_program_driven() && !outputs.paths().iter().any(|path| path.exists());
    let guest = may_wait.then(|| Saver::start_later(outputs, save_every, saver)).flatten();
    if !live::open(!outputs.paths().is_empty(), guest) {
        *saver.lock() = Saver::start(outputs, save_every)?;
    }
    Ok(())
}

/// Whether this copy of the library has a session open.
pub(crate) fn has_recording() -> bool {
    SESSION.get().try_lock_for(LOCK_TIMEOUT).is_none_or(|slot| slot.is_some())
}

/// Renames the outputs that another process of the job may write too.
fn make_outputs_unique(outputs: &mut Outputs, may_have_parent: bool) {
    let is_taken = |path: &std::path::Path| {
        SESSION.inherited().any(|forked_from| {
            forked_from.try_lock().is_none_or(|session| {
                session.as_ref().is_some_and(|open| open.outputs.paths().iter().any(|p| p == path))
            })
        })
    };
    outputs.make_unique(|path| may_have_parent || is_taken(path));
}

fn watch_signals(ending_signals: &[i32]) -> Result<SignalWatcher, Error> {
    let watcher = SignalWatcher::new(ending_signals, signals::OnRepeat::Die, |caught| {
        end_and_warn(Ending::Signal);
        signals::die_by(caught.signal);
    });
    watcher.map_err(|error| Error::new(format_args!("cannot watch for signals: {error}")))
}

fn hook_exit() {
    extern "C" fn on_exit() {
        let _ = std::panic::catch_unwind(|| end_and_warn(Ending::Drop));
    }
    static IS_HOOKED: AtomicBool = AtomicBool::new(false);
    if IS_HOOKED.swap(true, SeqCst) {
        return;
    }
    crate::sys::exit::at_exit(on_exit);
    // With `panic = "abort"`, a panic runs neither destructors nor exit hooks.
    if cfg!(panic = "abort") && !std::thread::panicking() {
        let previous = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            previous(panic);
            end_and_warn(Ending::Signal);
        }));
    }
}

/// Ends the session, if it is open. Returns the profile, unless that went to a parent.
///
/// It does not return if a watched signal has come, so the process ends by that signal whichever
/// thread gets here first.
pub(super) fn end(ending: Ending) -> Result<Option<Profile>, Error> {
    if store::is_held_by_this_thread() {
        crate::warn(format_args!(
            "the program ends in the middle of timertree's own work, as when a signal handler \
             calls exit; the last profile is not saved"
        ));
        return Ok(None);
    }
    let _uncounted = record::InLibrary::enter();
    let Some(mut slot) = SESSION.get().try_lock_for(LOCK_TIMEOUT) else { return Ok(None) };
    let Some(mut session) = slot.take() else { return Ok(None) };
    let result = session.close(ending);
    driver::set_uses_threads(true);
    if let Some(signal) = session.watcher.and_then(SignalWatcher::end) {
        if let Err(error) = result {
            crate::warn(format_args!("{error}"));
        }
        signals::die_by(signal);
    }
    result
}

pub(super) fn end_and_warn(ending: Ending) {
    if let Err(error) = end(ending) {
        crate::warn(format_args!("{error}"));
    }
}

/// Collects from this process's workers, and hands all on to its parent.
pub(super) fn flush() {
    let _uncounted = record::InLibrary::enter();
    ipc::ask_for_reports();
    ipc::await_answers();
    // The lock is not held while the parent is waited for, so that a signal can end the session.
    let parts = SESSION.get().try_lock_for(LOCK_TIMEOUT).and_then(|slot| {
        let session = slot.as_ref()?;
        Some((session.reporter.clone()?, Arc::clone(&session.saver)))
    });
    if let Some((_, saver)) = parts.filter(|(reporter, _)| !reporter.flush()) {
        saver.lock().as_ref().and_then(|saver| saver.with(Saver::save));
    }
    if driver::is_program_driven() {
        driver::run_due();
    }
}

/// Replaces the files of an earlier run, once a wrapper knows that its command has started.
#[cfg(feature = "ipc")]
pub(super) fn take_over_outputs() {
    if let Some(Session { outputs, .. }) = SESSION.get().lock().as_mut() {
        outputs.is_on_hold = false;
        outputs.take_over();
    }
}

/// Ends the session without writing anything.
#[cfg(feature = "ipc")]
pub(super) fn abandon() {
    drop(SESSION.get().lock().take());
    ipc::close(GracePeriod::Brief);
    live::close();
}

impl Session {
    /// Starts reporting, with a file of the worker's own to fall back on.
    fn become_worker(&mut self, handshake: Handshake, worker_config: &WorkerConfig) {
        let name = handshake.worker_name();
        // A launcher can carry the environment to other hosts, whose process ids overlap.
        let host = Rank::from_environment().map(|_| host() + ".").unwrap_or_default();
        let tag = format!("{}.{host}{}", file_safe(&name), std::process::id());
        let own_file =
            worker_config.parent_output.as_deref().map(|output| Outputs::beside(output, &tag));
        self.outputs = own_file.unwrap_or_default();

        let (outputs, saver) = (self.outputs.clone(), Arc::clone(&self.saver));
        let (save_every, without_own_file) = (worker_config.save_every, self.without_own_file);
        self.reporter = Some(Arc::new(handshake.start_reporting(worker_config, move |reason| {
            if without_own_file {
                return;
            }
            if let Some(reason) = reason {
                let target = outputs.main().map(|path| path.display().to_string());
                let target = target.as_deref().unwrap_or("standard error");
                crate::warn(format_args!("worker {name} {reason}; its profile goes to {target}"));
            }
            *saver.lock() = Saver::start(&outputs, save_every).unwrap_or_default();
        })));
    }

    fn close(&mut self, ending: Ending) -> Result<Option<Profile>, Error> {
        #[cfg(feature = "why")]
        record::end_last_step();
        ipc::close(if ending == Ending::Signal { GracePeriod::Brief } else { GracePeriod::Full });
        live::close();
        let is_worker = self.reporter.is_some();
        let has_reported = self.reporter.take().is_some_and(|reporter| reporter.finish());
        drop(self.saver.lock().take());
        if has_reported || (is_worker && self.without_own_file) {
            return Ok(None);
        }
        let mut profile = store::snapshot_with_timeline();
        let is_interrupted = ending == Ending::Signal || std::thread::panicking();
        let state = if is_interrupted { RunState::Interrupted } else { RunState::Finished };
        let errors = self.outputs.save_last(&mut profile, state);
        let is_unsaved = errors.len() == self.outputs.paths().len();
        if is_unsaved && (ending != Ending::Finish || is_worker || !errors.is_empty()) {
            print_table(&profile);
        }
        Error::join(errors).map(|()| Some(profile))
    }
}
