//! The open recording of this process: how it begins, and how it ends.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use crate::mutex::Mutex;

use super::Config;
use super::config::{LONGEST, SHORTEST};
use super::outputs::{Outputs, file_safe, print_table};
use super::ranks::Rank;
use super::saver::Saver;
use crate::ipc::{self, Link, Patience, Reporter, Terms};
use crate::record::{self, store};
use crate::sys::fork::PerProcess;
use crate::sys::signals::{self, Watch};
use crate::{Error, Profile};
use timertree_profile::data::metadata::key;

const DEADLINE_VARIABLE: &str = "TIMERTREE_DEADLINE_MS";

/// How long to wait for another thread that is ending the session. It never lets go if it is this
/// very thread, which a panic or an exit has interrupted.
const OTHER_ENDING: Duration = Duration::from_secs(60);

/// Locked for the whole of a beginning or an end.
static SESSION: PerProcess<Mutex<Option<Session>>> = PerProcess::new();

pub(super) struct Session {
    /// For a worker, where its profile goes if the parent cannot have it.
    outputs: Outputs,
    reporter: Option<Reporter>,
    /// A worker's reporter may put one in later, but not once it is `None`.
    saver: Arc<Mutex<Option<Saver>>>,
    watch: Option<Watch>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A worker if the environment says so. `TIMERTREE_OUT` replaces the outputs.
    Either,
    /// Never a worker. `TIMERTREE_OUT` counts only if there are no outputs.
    #[cfg_attr(not(feature = "ipc"), expect(dead_code))]
    Wrapper,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// The caller gets the profile.
    Finish,
    /// Nobody does, so without outputs it is printed.
    Drop,
    /// The same, in a hurry.
    Signal,
}

/// Opens the session, unless one is open. `on_problem` decides whether a problem is the end of it.
pub(super) fn begin<E>(
    config: Config,
    role: Role,
    on_problem: impl Fn(Error) -> Result<(), E>,
) -> Result<bool, E> {
    if !record::IS_BUILT_IN {
        return Ok(false);
    }
    let mut slot = SESSION.get().lock();
    if slot.is_some() {
        return Ok(false);
    }
    record::claim_root();
    crate::sys::clock_choice::warn_of_bad_override();
    let link = if role == Role::Either { Link::to_parent() } else { Ok(None) };
    let (mut outputs, problem) = Outputs::new(&config.outputs);
    let is_worker = matches!(link, Ok(Some(_)));
    if !is_worker {
        let may_replace = role == Role::Either || config.outputs.is_empty();
        match may_replace.then(Outputs::from_environment).flatten() {
            Some(replacement) => outputs = replacement,
            None => problem.or_else(&on_problem)?,
        }
        keep_apart(&mut outputs, link.is_err());
    }
    let link = link.unwrap_or_else(|error| {
        crate::warn(format_args!("{error}"));
        None
    });
    let terms = terms(&config, &outputs, link.as_ref().map(Link::terms));

    let mut saver = Saver::default();
    if !is_worker {
        Saver::start(&outputs, terms.save_every).map(|new| saver = new).or_else(&on_problem)?;
    }
    let mut watch = None;
    if terms.finish_on_signal {
        watch_signals().map(|new| watch = Some(new)).or_else(&on_problem)?;
    }
    let mut session =
        Session { outputs, reporter: None, saver: Arc::new(Mutex::new(Some(saver))), watch };
    match link {
        Some(link) => session.report(link, &terms),
        None => record::set_job(terms.job, false),
    }
    ipc::open(&terms);
    hook_exit();
    *slot = Some(session);
    Ok(true)
}

/// Renames the outputs that another process of the job may write too.
fn keep_apart(outputs: &mut Outputs, may_have_parent: bool) {
    if let Some(Rank { rank, size }) = Rank::from_environment() {
        record::metadata::set(key::RANK, &rank.to_string());
        record::metadata::set(key::RANKS, &size.to_string());
        if size > 1 {
            outputs.tag(&format!("rank{rank}.{}", host()), |_| true);
        }
    }
    let is_taken = |path: &std::path::Path| {
        SESSION.inherited().any(|forked_from| {
            forked_from.try_lock().is_none_or(|session| {
                session.as_ref().is_some_and(|open| open.outputs.paths().iter().any(|p| p == path))
            })
        })
    };
    outputs.tag(&std::process::id().to_string(), |path| may_have_parent || is_taken(path));
}

fn host() -> String {
    file_safe(&crate::sys::host::name().unwrap_or_default())
}

/// The parent's terms come first.
fn terms(config: &Config, outputs: &Outputs, parent: Option<&Terms>) -> Terms {
    match parent {
        Some(parent) => Terms {
            flush_every: parent.flush_every.or(config.flush_every),
            finish_on_signal: parent.finish_on_signal || config.finish_on_signal,
            beside: parent.beside.clone().or_else(|| outputs.main()),
            ..parent.clone()
        },
        None => Terms {
            job: record::process_id(),
            flush_every: config.flush_every,
            save_every: config.save_every.unwrap_or(Terms::SAVE_EVERY),
            deadline: deadline_from_environment().unwrap_or(Terms::DEADLINE),
            finish_on_signal: config.finish_on_signal,
            beside: outputs.main(),
        },
    }
}

fn deadline_from_environment() -> Option<Duration> {
    let value = std::env::var_os(DEADLINE_VARIABLE).filter(|value| !value.is_empty())?;
    let millis = value.to_str().and_then(|text| text.trim().parse().ok());
    if millis.is_none() {
        crate::warn(format_args!(
            "ignoring {DEADLINE_VARIABLE}={value:?}: expected whole milliseconds, such as 2000"
        ));
    }
    Some(Duration::from_millis(millis?).clamp(SHORTEST, LONGEST))
}

fn watch_signals() -> Result<Watch, Error> {
    let watch = Watch::new(signals::ENDING, |caught| {
        end_and_warn(Ending::Signal);
        signals::die_by(caught.signal);
    });
    watch.map_err(|error| Error::new(format_args!("cannot watch for signals: {error}")))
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
    // Such a panic runs neither destructors nor exit hooks.
    if cfg!(panic = "abort") && !std::thread::panicking() {
        let previous = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            previous(panic);
            end_and_warn(Ending::Signal);
        }));
    }
}

/// Ends the session, if it is open. Returns the profile if it had to make one.
///
/// It does not return if a watched signal has come, so the process ends by that signal whichever
/// thread gets here first.
pub(super) fn end(ending: Ending) -> Result<Option<Profile>, Error> {
    let Some(mut slot) = SESSION.get().try_lock_for(OTHER_ENDING) else { return Ok(None) };
    let Some(mut session) = slot.take() else { return Ok(None) };
    let result = session.close(ending);
    if let Some(signal) = session.watch.and_then(Watch::end) {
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

/// Ends the session without writing anything.
#[cfg(feature = "ipc")]
pub(super) fn abandon() {
    drop(SESSION.get().lock().take());
    ipc::close(Patience::Brief);
}

impl Session {
    /// Makes this a worker's session.
    fn report(&mut self, link: Link, terms: &Terms) {
        let name = link.name();
        // A launcher can carry the environment to other hosts, whose process ids overlap.
        let host = Rank::from_environment().map(|_| host() + ".").unwrap_or_default();
        let tag = format!("{}.{host}{}", file_safe(&name), std::process::id());
        let own_file = terms.beside.as_deref().map(|output| Outputs::beside(output, &tag));
        self.outputs = own_file.unwrap_or_default();

        let (outputs, saver) = (self.outputs.clone(), Arc::clone(&self.saver));
        let save_every = terms.save_every;
        self.reporter = Some(link.report(terms, move |reason| {
            if let Some(reason) = reason {
                let place = outputs.main().map(|path| path.display().to_string());
                let place = place.as_deref().unwrap_or("standard error");
                crate::warn(format_args!("worker {name} {reason}; its profile goes to {place}"));
            }
            if let Some(saver) = saver.lock().as_mut() {
                *saver = Saver::start(&outputs, save_every).unwrap_or_default();
            }
        }));
    }

    fn close(&mut self, ending: Ending) -> Result<Option<Profile>, Error> {
        ipc::close(if ending == Ending::Signal { Patience::Brief } else { Patience::Full });
        let is_worker = self.reporter.is_some();
        let is_with_parent = self.reporter.take().is_some_and(Reporter::finish);
        drop(self.saver.lock().take());
        if is_with_parent {
            return Ok(None);
        }
        let profile = store::snapshot();
        let errors = self.outputs.write(&profile);
        let is_unsaved = errors.len() == self.outputs.paths().len();
        if is_unsaved && (ending != Ending::Finish || is_worker || !errors.is_empty()) {
            print_table(&profile);
        }
        Error::join(errors).map(|()| Some(profile))
    }
}
