//! Which frame a `with` block belongs to, and learning when that frame yields and resumes.

use std::sync::{Arc, Mutex};

use pyo3::exceptions::PyGeneratorExit;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ffi::current_frame;
use crate::ffi::profile_hook::{self, Claim};
use crate::generators::{self, Kind};
use crate::lock;
use crate::spans::{self, FrameId};

/// The functions that enter or leave a context manager for their caller.
const DELEGATES: [&str; 6] =
    ["__enter__", "__exit__", "__aenter__", "__aexit__", "enter_context", "enter_async_context"];

/// The ids of `sys.monitoring` that are reserved for no kind of tool come first.
const TOOL_IDS: [u8; 6] = [4, 3, 5, 2, 1, 0];

/// The most code objects that are remembered as watched, and so kept alive.
const MAX_WATCHED: usize = 4096;

/// The frame of a generator, coroutine or async generator.
pub struct GeneratorFrame<'py> {
    frame: Bound<'py, PyAny>,
    code: Bound<'py, PyAny>,
    pub kind: Kind,
}

/// How a block learns that its frame yields.
pub enum Watch {
    /// From the frame's timed wrapper, or from `sys.monitoring`.
    ForGood,
    WhileClaimed(Arc<Claim>),
    /// Other tools have taken every hook.
    Impossible,
}

impl<'py> GeneratorFrame<'py> {
    /// The frame whose `with` statement makes the current call, if that frame can yield.
    ///
    /// A context manager may open a scope for its user. The scope then belongs to the user's frame, even
    /// if the manager is a generator, as with `contextlib.contextmanager`. A timed generator keeps
    /// its blocks, since they lie inside its own scope.
    pub fn of_caller(py: Python<'py>) -> PyResult<Option<Self>> {
        let Some(mut frame) = current_frame(py) else { return Ok(None) };
        while !frame.is_none() {
            let code = frame.getattr(intern!(py, "f_code"))?;
            let kind = Kind::of_code(code.getattr(intern!(py, "co_flags"))?.extract()?);
            if !is_delegate(&code)? {
                let Some(kind) = kind else { return Ok(None) };
                let is_own = kind == Kind::Coroutine || generators::adopt_frame(&frame);
                if is_own || !is_context_manager(&frame)? {
                    return Ok(Some(Self { frame, code, kind }));
                }
            }
            frame = frame.getattr(intern!(py, "f_back"))?;
        }
        Ok(None)
    }

    pub fn id(&self) -> FrameId {
        self.frame.as_ptr().addr()
    }

    /// Sees to it that the frame's blocks are suspended and resumed with it.
    pub fn watch(&self) -> PyResult<Watch> {
        let py = self.frame.py();
        if generators::adopt_frame(&self.frame) {
            return Ok(Watch::ForGood);
        }
        if py.version_info() < (3, 12) {
            return Ok(profile_hook::claim(py)?.map_or(Watch::Impossible, Watch::WhileClaimed));
        }
        static WATCHED: Mutex<FxHashMap<usize, Py<PyAny>>> =
            Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
        let address = self.code.as_ptr().addr();
        if !lock(&WATCHED).contains_key(&address) {
            let Some(tool) = monitoring_tool(py)? else { return Ok(Watch::Impossible) };
            let monitoring = py.import("sys")?.getattr("monitoring")?;
            let events = event(&monitoring, "PY_YIELD")? | event(&monitoring, "PY_RESUME")?;
            monitoring.call_method1("set_local_events", (tool, &self.code, events))?;
            let mut watched = lock(&WATCHED);
            let forgotten = (watched.len() >= MAX_WATCHED).then(|| std::mem::take(&mut *watched));
            watched.insert(address, self.code.clone().unbind());
            // Freeing code can run Python code, so the lock goes first.
            drop((watched, forgotten));
        }
        Ok(Watch::ForGood)
    }
}

fn is_delegate(code: &Bound<'_, PyAny>) -> PyResult<bool> {
    let name = code.getattr(intern!(code.py(), "co_name"))?;
    Ok(name.cast::<PyString>()?.to_str().is_ok_and(|name| DELEGATES.contains(&name)))
}

/// Whether `contextlib` is running this generator as a context manager.
fn is_context_manager(frame: &Bound<'_, PyAny>) -> PyResult<bool> {
    let py = frame.py();
    let caller = frame.getattr(intern!(py, "f_back"))?;
    if caller.is_none() {
        return Ok(false);
    }
    // `closing` and `aclosing` also resume a generator, but do not hold it as their `gen`.
    let code = caller.getattr(intern!(py, "f_code"))?;
    if !is_delegate(&code)? || !code.getattr("co_names")?.contains("gen")? {
        return Ok(false);
    }
    caller.getattr("f_globals")?.call_method1("get", ("__name__",))?.eq("contextlib")
}

fn event(monitoring: &Bound<'_, PyAny>, name: &str) -> PyResult<u32> {
    monitoring.getattr("events")?.getattr(name)?.extract()
}

/// Our id in `sys.monitoring`, which is taken when a block first needs it.
fn monitoring_tool(py: Python<'_>) -> PyResult<Option<u8>> {
    static TOOL: PyOnceLock<Option<u8>> = PyOnceLock::new();
    let register = || {
        let monitoring = py.import("sys")?.getattr("monitoring")?;
        let take = |&id: &u8| monitoring.call_method1("use_tool_id", (id, "timertree")).is_ok();
        let Some(tool) = TOOL_IDS.into_iter().find(take) else { return Ok(None) };
        for (name, callback) in [
            ("PY_YIELD", wrap_pyfunction!(on_yield, py)?),
            ("PY_RESUME", wrap_pyfunction!(on_resume, py)?),
            ("PY_THROW", wrap_pyfunction!(on_throw, py)?),
        ] {
            monitoring
                .call_method1("register_callback", (tool, event(&monitoring, name)?, callback))?;
        }
        // This event cannot be asked for by code object. It slows no code that does not throw.
        monitoring.call_method1("set_events", (tool, event(&monitoring, "PY_THROW")?))?;
        Ok(Some(tool))
    };
    TOOL.get_or_try_init(py, register).copied()
}

fn current_id(py: Python<'_>) -> FrameId {
    current_frame(py).map_or(0, |frame| frame.as_ptr().addr())
}

#[pyfunction]
fn on_yield(code: &Bound<'_, PyAny>, _offset: &Bound<'_, PyAny>, _value: &Bound<'_, PyAny>) {
    spans::suspend_blocks(current_id(code.py()));
}

#[pyfunction]
fn on_resume(code: &Bound<'_, PyAny>, _offset: &Bound<'_, PyAny>) {
    spans::resume_blocks(current_id(code.py()), false);
}

#[pyfunction]
fn on_throw(code: &Bound<'_, PyAny>, _offset: &Bound<'_, PyAny>, exception: &Bound<'_, PyAny>) {
    // The garbage collector closes a generator under any scope at all, where its blocks do not belong.
    if !exception.is_instance_of::<PyGeneratorExit>() {
        spans::resume_blocks(current_id(code.py()), true);
    }
}
