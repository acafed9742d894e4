//! Giving the recorder the names that threads have in Python.

use std::cell::Cell;

use pyo3::prelude::*;

use crate::text::owned_text;

thread_local!(static IS_NAMED: Cell<bool> = const { Cell::new(false) });

/// Must come before all that may be the thread's first record.
#[inline(always)]
pub fn name_once(py: Python<'_>) {
    if !IS_NAMED.get() {
        name_thread(py);
    }
}

#[cold]
#[inline(never)]
fn name_thread(py: Python<'_>) {
    IS_NAMED.set(true);
    if let Ok(name) = python_name(py) {
        timertree::__binding::name_thread(&name);
    }
}

/// `threading.current_thread` would register a thread that Python did not start, and would run Python
/// code, in which a `KeyboardInterrupt` could be raised and then lost here.
fn python_name(py: Python<'_>) -> PyResult<String> {
    let threading = py.import("sys")?.getattr("modules")?.get_item("threading")?;
    let thread = threading.getattr("_active")?.get_item(threading.call_method0("get_ident")?)?;
    owned_text(&thread.getattr("_name")?)
}
