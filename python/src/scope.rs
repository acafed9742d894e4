//! The context manager that `scope`, `wait` and `wait_for` return.
//!
//! It holds no state of a call, so one object serves all threads and tasks, and may be entered again.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use pyo3::prelude::*;
use timertree::__binding::awaited_message;
use timertree::__private::{CallSite, enter, flags, named_site};

use crate::control::whole_number;
use crate::ffi::profile_hook;
use crate::frames::{GeneratorFrame, Watch};
use crate::generators::Kind;
use crate::spans::{self, Block, FrameId, Span};
use crate::text::Text;
use crate::threads;

thread_local! {
    /// The thread's open blocks that cannot be suspended, each with the address of its `Scope`. It has
    /// no destructor, so it costs no check to reach.
    static OPEN: RefCell<ManuallyDrop<Vec<(usize, timertree::Scope)>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    static CLEANUP: Cleanup = const { Cleanup };
}

/// Empties [`OPEN`] as its thread ends.
struct Cleanup;

impl Drop for Cleanup {
    fn drop(&mut self) {
        drop(OPEN.with_borrow_mut(|open| std::mem::take(&mut **open)));
    }
}

/// Times a `with` block.
#[pyclass(frozen, module = "timertree")]
pub struct Scope {
    name: Box<str>,
    /// The address of the `str` under which this object is cached, or 0.
    pub name_address: usize,
    is_wait: bool,
    site: &'static CallSite,
    /// The key of a `wait_for`.
    key: Option<u64>,
    /// What `with … as` gets, if that is not `None`.
    value: Option<Py<PyAny>>,
}

/// A `wait` that the oldest unmatched `sent` of the same name and key ends, in any thread or process.
#[pyfunction]
pub fn wait_for(name: Text<'_>, key: &Bound<'_, PyAny>) -> PyResult<Scope> {
    Ok(Scope { key: Some(whole_number(key, "key")?), ..Scope::new(&name, true) })
}

/// A scope that gives `value` to `with … as`.
#[pyfunction]
pub fn scope_with_value(name: Text<'_>, is_wait: bool, value: Py<PyAny>) -> Scope {
    Scope { value: Some(value), ..Scope::new(&name, is_wait) }
}

#[pymethods]
impl Scope {
    fn __repr__(&self) -> String {
        format!("<timertree.{} {:?}>", if self.is_wait { "wait" } else { "scope" }, self.name)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let (module, name) = (py.import("timertree")?, &*self.name);
        let (function, arguments) = match self.key {
            Some(key) => ("wait_for", (name, key).into_pyobject(py)?),
            None => (if self.is_wait { "wait" } else { "scope" }, (name,).into_pyobject(py)?),
        };
        Ok((module.getattr(function)?, arguments.into_any()))
    }
}

fn wait_flag(is_wait: bool) -> u8 {
    if is_wait { flags::WAIT } else { 0 }
}

impl Scope {
    pub fn new(name: &str, is_wait: bool) -> Self {
        let site = named_site(name, wait_flag(is_wait));
        Self { name: name.into(), name_address: 0, is_wait, site, key: None, value: None }
    }

    #[inline(always)]
    fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    #[inline(always)]
    pub fn value<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny> {
        self.value.as_ref().map_or_else(|| py.None().into_bound(py), |it| it.bind(py).clone())
    }

    #[inline(always)]
    pub fn enter(&self, py: Python<'_>) {
        // Each thread-local costs a call in a shared library, so this one also tells a new thread.
        let has_room = OPEN.with(|open| open.try_borrow().is_ok_and(|it| it.len() < it.capacity()));
        if !has_room || self.key.is_some() {
            return self.enter_slowly(py);
        }
        let block = (self.id(), enter(self.site));
        _ = OPEN.try_with(|open| open.borrow_mut().push(block));
    }

    #[cold]
    #[inline(never)]
    fn enter_slowly(&self, py: Python<'_>) {
        threads::name_once(py);
        if CLEANUP.try_with(|_| ()).is_ok() {
            let guard = match self.key {
                None => enter(self.site),
                Some(key) => timertree::wait_for(self.name.to_string(), key),
            };
            OPEN.with_borrow_mut(|open| open.push((self.id(), guard)));
        }
    }

    #[inline(always)]
    pub fn exit(&self, py: Python<'_>) {
        match OPEN.with(|open| open.borrow_mut().pop_if(|(id, _)| *id == self.id())) {
            Some((_, guard)) => drop(guard),
            None => self.exit_out_of_order(py),
        }
    }

    /// For a program that calls `__enter__` and `__exit__` itself.
    #[cold]
    #[inline(never)]
    fn exit_out_of_order(&self, py: Python<'_>) {
        let guard = OPEN.with_borrow_mut(|open| {
            open.iter().rposition(|(id, _)| *id == self.id()).map(|at| open.remove(at))
        });
        if let (None, Some(frame)) = (guard, spans::frame_of_running(self.id())) {
            let _ = self.close_block(py, frame);
        }
    }

    /// Like `enter`, while some generator is running, which may or may not be the caller.
    pub fn enter_in_generator(&self, py: Python<'_>) -> PyResult<()> {
        let frame = GeneratorFrame::of_caller(py)?;
        let watch = frame.as_ref().map_or(Ok(Watch::Impossible), GeneratorFrame::watch)?;
        let (frame, hook) = match (frame, watch) {
            (Some(frame), Watch::ForGood) => (frame, None),
            (Some(frame), Watch::WhileClaimed(claim)) => (frame, Some(claim)),
            _ => {
                self.enter(py);
                return Ok(());
            }
        };
        threads::name_once(py);
        let site = named_site(&self.name, flags::FUTURE | flags::BLOCK | wait_flag(self.is_wait));
        let message = self.key.map(|key| awaited_message(&self.name, key));
        let span = Span::new(site, frame.kind != Kind::Generator, message);
        spans::open_block(frame.id(), Block { span, scope: self.id(), hook });
        Ok(())
    }

    pub fn exit_in_generator(&self, py: Python<'_>) -> PyResult<()> {
        let frame = GeneratorFrame::of_caller(py)?;
        if !frame.map_or(Ok(false), |frame| self.close_block(py, frame.id()))? {
            self.exit(py);
        }
        Ok(())
    }

    /// Returns whether the frame had a block of this scope.
    fn close_block(&self, py: Python<'_>, frame: FrameId) -> PyResult<bool> {
        let Some(block) = spans::close_block(frame, self.id()) else { return Ok(false) };
        block.hook.map_or(Ok(()), |claim| profile_hook::release(py, claim)).map(|()| true)
    }
}
