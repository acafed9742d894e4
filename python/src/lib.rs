//! `timertree._native`: the recorder, as the Python package uses it.
//!
//! Here is what must be fast, and what needs the library. All that deals with Python's own modules,
//! such as `multiprocessing`, is written in Python. Every call that can wait lets go of the GIL.

#![deny(unsafe_code)]

mod control;
#[allow(unsafe_code)]
mod ffi;
mod frames;
mod generators;
mod node;
mod profile;
mod recording;
mod scope;
mod spans;
mod text;
mod threads;

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;

pyo3::import_exception!(timertree, Error);

fn to_python_error(error: impl ToString) -> PyErr {
    Error::new_err(error.to_string())
}

/// No lock of this crate is held while Python code runs, or without the GIL. So `os.fork` cannot
/// leave one locked in the child.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pymodule(gil_used = false)]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::control::{
        add_counter, capture, flush, mark, merge, reset, run_command, sent, set_enabled, set_gauge,
        set_metadata, snapshot, take,
    };
    #[pymodule_export]
    use crate::ffi::function::timed_callable;
    #[pymodule_export]
    use crate::ffi::thread_state::{fields_pointing_into, set_generator_field};
    #[pymodule_export]
    use crate::node::{Node, Workers};
    #[pymodule_export]
    use crate::profile::{Finding, Gauge, Profile};
    #[pymodule_export]
    use crate::recording::{
        Location, Settings, background_threads, end, environment, finish, plan_end, start,
    };
    #[pymodule_export]
    use crate::scope::{Scope, scope_with_value, wait_for};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        crate::ffi::with_block::add_functions(module)
    }
}
