//! Learning of yields in Python 3.10 and 3.11, which have no `sys.monitoring`.
//!
//! A thread has a profile function, or a trace function if a profiler has taken that, for as long as a
//! block needs it. The setters are outside the stable ABI, so they are looked up through `ctypes`.
//! `sys.setprofile` would do, but copies each frame's variables to a dictionary and back at each event.

use std::cell::RefCell;
use std::ffi::c_int;
use std::sync::{Arc, Weak};

use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::spans;

const CALL: c_int = 0;
const RETURN: c_int = 3;

type Hook = extern "C" fn(*mut PyObject, *mut PyObject, c_int, *mut PyObject) -> c_int;
type Setter = unsafe extern "C" fn(Option<Hook>, *mut PyObject);

/// The getter in `sys` and the C setter, for the profile function and for the trace function.
const SLOTS: [(&str, &str); 2] =
    [("getprofile", "PyEval_SetProfile"), ("gettrace", "PyEval_SetTrace")];

/// The thread's hook stays while a block holds one of these.
pub struct Claim;

thread_local!(static CLAIM: RefCell<Weak<Claim>> = const { RefCell::new(Weak::new()) });

/// What `sys.getprofile` returns meanwhile. A program that saves it and sets it again gets a hook that
/// still works.
#[pyfunction]
fn timertree_hook(frame: &Bound<'_, PyAny>, event: &str, _argument: &Bound<'_, PyAny>) {
    let event = [("call", CALL), ("return", RETURN)].into_iter().find(|known| known.0 == event);
    if let Some((_, event)) = event {
        hook(std::ptr::null_mut(), frame.as_ptr(), event, std::ptr::null_mut());
    }
}

/// An import is slow, and fails in a generator that is closed while the interpreter shuts down.
fn sys(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static SYS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(SYS.get_or_try_init(py, || py.import("sys").map(Bound::unbind))?.bind(py))
}

fn marker(py: Python<'_>) -> PyResult<&Py<PyAny>> {
    static MARKER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    MARKER.get_or_try_init(py, || Ok(wrap_pyfunction!(timertree_hook, py)?.into_any().unbind()))
}

extern "C" fn hook(
    _: *mut PyObject,
    frame: *mut PyObject,
    event: c_int,
    _: *mut PyObject,
) -> c_int {
    match event {
        // The last block has ended on another thread.
        // SAFETY: Python calls a hook from an attached thread.
        CALL if is_unclaimed() => drop(unsafe { Python::attach_unchecked(remove) }),
        // The event does not say whether an exception is thrown in.
        CALL => spans::resume_blocks(frame.addr(), true),
        RETURN => spans::suspend_blocks(frame.addr()),
        _ => {}
    }
    0
}

fn set(py: Python<'_>, slot: usize, is_on: bool) -> PyResult<()> {
    static SETTERS: [PyOnceLock<usize>; 2] = [const { PyOnceLock::new() }; 2];
    let address = *SETTERS[slot].get_or_try_init(py, || {
        let ctypes = py.import("ctypes")?;
        let setter = ctypes.getattr("pythonapi")?.getattr(SLOTS[slot].1)?;
        let pointer = ctypes.call_method1("cast", (setter, ctypes.getattr("c_void_p")?))?;
        pointer.getattr("value")?.extract()
    })?;
    let object = if is_on { marker(py)?.as_ptr() } else { std::ptr::null_mut() };
    // SAFETY: the address is that of a function of this type, and the thread is attached.
    unsafe { std::mem::transmute::<usize, Setter>(address)(is_on.then_some(hook), object) };
    Ok(())
}

/// Makes sure that the thread has the hook. Returns `None` if other tools have taken both places.
pub fn claim(py: Python<'_>) -> PyResult<Option<Arc<Claim>>> {
    if let Some(claim) = CLAIM.try_with(|claim| claim.borrow().upgrade()).ok().flatten() {
        return Ok(Some(claim));
    }
    let sys = sys(py)?;
    for (slot, (getter, _)) in SLOTS.iter().enumerate() {
        let current = sys.call_method0(*getter)?;
        if current.is_none() || current.is(marker(py)?) {
            set(py, slot, true)?;
            let claim = Arc::new(Claim);
            let _ = CLAIM.try_with(|kept| kept.replace(Arc::downgrade(&claim)));
            return Ok(Some(claim));
        }
    }
    Ok(None)
}

/// Gives up a claim, and removes the thread's hook if no block needs it any more.
pub fn release(py: Python<'_>, claim: Arc<Claim>) -> PyResult<()> {
    drop(claim);
    if is_unclaimed() { remove(py) } else { Ok(()) }
}

fn is_unclaimed() -> bool {
    CLAIM.try_with(|claim| claim.borrow().strong_count() == 0).unwrap_or(false)
}

fn remove(py: Python<'_>) -> PyResult<()> {
    let sys = sys(py)?;
    for (slot, (getter, _)) in SLOTS.iter().enumerate() {
        if sys.call_method0(*getter)?.is(marker(py)?) {
            set(py, slot, false)?;
        }
    }
    Ok(())
}
