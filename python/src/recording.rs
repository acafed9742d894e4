//! The open recording, and what its workers need.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, Once};
use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use timertree::__binding as binding;
use timertree::{Config, Context, Recording};

use crate::control::{Real, whole_number};
use crate::profile::{Profile, check_extension};
use crate::text::Text;
use crate::{ffi, lock, threads, to_python_error};

/// In the child of a `fork`, the parent's recording is here too, but inert.
static RECORDING: Mutex<Option<Recording>> = Mutex::new(None);

/// How a recording that is open at exit ends; see [`plan_end`].
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static IS_QUIET: AtomicBool = AtomicBool::new(false);

/// The arguments of `start`, once they are checked.
#[pyclass(frozen, module = "timertree._native")]
pub struct Settings(Config);

#[pymethods]
impl Settings {
    /// For a process that `multiprocessing` has started.
    #[staticmethod]
    fn of_worker(may_outlive_parent: bool) -> Self {
        let config = binding::finish_on_sigterm(Config::new());
        Self(if may_outlive_parent { binding::without_own_file(config) } else { config })
    }

    #[new]
    #[pyo3(signature = (
        outputs, save_every = None, flush_every = None, max_overhead = None, timeline_size = None,
        threads = true
    ))]
    fn new(
        outputs: Vec<PathBuf>,
        save_every: Option<Real>,
        flush_every: Option<Real>,
        max_overhead: Option<Real>,
        timeline_size: Option<Bound<'_, PyAny>>,
        threads: bool,
    ) -> PyResult<Self> {
        outputs.iter().try_for_each(|path| check_extension(path))?;
        let config = binding::finish_on_sigterm(Config::new());
        let mut config = outputs.into_iter().fold(config, Config::output);
        if let Some(Real(seconds)) = save_every {
            config = config.save_every(interval(seconds, "save_every")?);
        }
        if let Some(Real(seconds)) = flush_every {
            config = config.flush_every(interval(seconds, "flush_every")?);
        }
        if let Some(Real(percent)) = max_overhead {
            if !(percent.is_finite() && percent >= 0.0) {
                return Err(PyValueError::new_err("max_overhead must be a percentage, such as 5"));
            }
            config = config.max_overhead(percent);
        }
        if let Some(bytes) = timeline_size {
            let bytes = whole_number(&bytes, "timeline_size")?;
            config = config.timeline_size(bytes.try_into().unwrap_or(usize::MAX));
        }
        Ok(Self(if threads { config } else { config.without_threads() }))
    }
}

fn interval(seconds: f64, name: &str) -> PyResult<Duration> {
    let interval = Duration::try_from_secs_f64(seconds).ok().filter(|it| !it.is_zero());
    interval.ok_or_else(|| {
        PyValueError::new_err(format!("{name} must be a finite time of more than 0 seconds"))
    })
}

/// Opens the recording. The caller knows that none is open.
#[pyfunction]
pub fn start(py: Python<'_>, settings: &Settings) {
    threads::name_once(py);
    let recording = py.detach(|| settings.0.clone().start());
    drop(lock(&RECORDING).replace(recording));
    IS_INTERRUPTED.store(false, Relaxed);
    IS_QUIET.store(false, Relaxed);
    // The library's own hook comes too late after Ctrl-C, when Python ends itself by that signal.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| _ = ffi::at_exit(py, end_at_exit));
}

/// Says whether Ctrl-C or an exception ends the program, and whether to leave the table out.
#[pyfunction]
pub fn plan_end(is_interrupted: bool, is_quiet: bool) {
    IS_INTERRUPTED.fetch_or(is_interrupted, Relaxed);
    IS_QUIET.fetch_or(is_quiet, Relaxed);
}

/// It runs after Python's `atexit` functions, so after `multiprocessing` has waited for its processes.
extern "C" fn end_at_exit() {
    let Some(recording) = lock(&RECORDING).take() else { return };
    let _ = std::panic::catch_unwind(|| match IS_QUIET.load(Relaxed) {
        true => drop(recording.finish()),
        false => drop(binding::end(recording, IS_INTERRUPTED.load(Relaxed))),
    });
}

/// Ends the recording as `Recording::finish` does.
#[pyfunction]
pub fn finish(py: Python<'_>) -> PyResult<Profile> {
    let recording = lock(&RECORDING).take();
    let finish = || recording.map_or_else(|| Ok(timertree::snapshot()), Recording::finish);
    py.detach(finish).map(Profile::from).map_err(to_python_error)
}

/// Ends the recording as a drop does, with a warning in place of an error. A worker gets `None`.
#[pyfunction]
pub fn end(py: Python<'_>, is_interrupted: bool) -> Option<Profile> {
    let recording = lock(&RECORDING).take()?;
    py.detach(|| binding::end(recording, is_interrupted)).map(Profile::from)
}

/// A group of workers, under the scope that was open when this was made.
#[pyclass(frozen, module = "timertree._native")]
pub struct Location {
    context: Context,
    group: String,
}

#[pymethods]
impl Location {
    #[new]
    fn new(py: Python<'_>, group: Text<'_>) -> Self {
        threads::name_once(py);
        Self { context: timertree::context(), group: group.to_owned() }
    }

    /// The variables that let one more child report here. If it `is_expected`, the profile says when
    /// it does not.
    fn worker_env(&self, py: Python<'_>, is_expected: bool) -> Vec<(String, String)> {
        py.detach(|| binding::worker_env(self.context.clone(), &self.group, is_expected))
    }
}

/// The real environment. `os.environ` lacks what C code has set.
#[pyfunction]
pub fn environment() -> Vec<(OsString, OsString)> {
    std::env::vars_os().collect()
}

/// How many threads timertree is running in this process.
#[pyfunction]
pub fn background_threads() -> usize {
    binding::background_threads()
}
