//! The calls that keep values, and those that act on the whole process.

use std::ffi::OsString;
use std::process::ExitCode;

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyString, PyTuple};

use crate::profile::Profile;
use crate::text::{Text, owned_text};
use crate::{ffi, threads};

/// A number out of range is a `ValueError` here, where Python's own conversion has `OverflowError`.
pub fn whole_number(value: &Bound<'_, PyAny>, what: &str) -> PyResult<u64> {
    value.extract().map_err(|error: PyErr| {
        if error.is_instance_of::<PyOverflowError>(value.py()) {
            PyValueError::new_err(format!("the {what} must be from 0 to 2**64 - 1"))
        } else {
            error
        }
    })
}

/// A float. An `int` beyond its range is an infinity here, where Python's own conversion has
/// `OverflowError`. So the checks of the value decide about it.
pub struct Real(pub f64);

impl FromPyObject<'_, '_> for Real {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match value.extract::<f64>() {
            Err(error) if error.is_instance_of::<PyOverflowError>(value.py()) => {
                Ok(Self(if value.lt(0)? { f64::NEG_INFINITY } else { f64::INFINITY }))
            }
            result => result.map(Self),
        }
    }
}

/// Sets a gauge, which keeps its last, lowest and highest value. NaN is ignored.
#[pyfunction]
pub fn set_gauge(py: Python<'_>, name: Text<'_>, value: Real) {
    threads::name_once(py);
    timertree::set_gauge(&*name, value.0);
}

/// Adds to a counter. Counters of the same name add up across threads and workers.
#[pyfunction]
#[pyo3(signature = (name, amount))]
pub fn add_counter(name: Text<'_>, amount: &Bound<'_, PyAny>) -> PyResult<()> {
    threads::name_once(amount.py());
    timertree::add_counter(&*name, whole_number(amount, "amount")?);
    Ok(())
}

/// Adds text to every profile from now on, here and in workers. A number is kept as its text.
#[pyfunction]
pub fn set_metadata(key: Text<'_>, value: &Bound<'_, PyAny>) -> PyResult<()> {
    let is_number = value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>();
    if !is_number && !value.is_instance_of::<PyString>() {
        let found = value.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "metadata must be a str or a number, not {found}"
        )));
    }
    let text = owned_text(value.str()?.as_any())?;
    value.py().detach(|| timertree::set_metadata(&*key, text));
    Ok(())
}

/// Switches recording on or off, in workers too. Scopes that are open still close as usual.
#[pyfunction]
pub fn set_enabled(py: Python<'_>, enabled: bool) {
    py.detach(|| timertree::set_enabled(enabled));
}

/// All that this process and its workers have recorded so far.
#[pyfunction]
pub fn snapshot(py: Python<'_>) -> Profile {
    py.detach(timertree::snapshot).into()
}

/// What was recorded since the last `take`. It does not change what `snapshot` sees.
#[pyfunction]
pub fn take(py: Python<'_>) -> Profile {
    py.detach(timertree::take).into()
}

/// Discards all that was recorded so far, in workers too: the way to drop a warm-up.
#[pyfunction]
pub fn reset(py: Python<'_>) {
    py.detach(timertree::reset);
}

/// A worker reports now, and a parent collects from its live workers now.
#[pyfunction]
pub fn flush(py: Python<'_>) {
    py.detach(timertree::flush);
}

/// Adds a profile as a worker of the parallel `group` under the current scope.
#[pyfunction]
pub fn merge(py: Python<'_>, group: Text<'_>, profile: &Profile) {
    threads::name_once(py);
    py.detach(|| timertree::merge(&*group, &profile.0));
}

/// Calls `function`, and returns its result and a profile of only what it recorded.
#[pyfunction]
#[pyo3(signature = (function, /, *args, **kwargs))]
pub fn capture<'py>(
    function: &Bound<'py, PyAny>,
    args: &Bound<'py, PyTuple>,
    kwargs: Option<&Bound<'py, PyDict>>,
) -> PyResult<(Py<PyAny>, Profile)> {
    let py = function.py();
    threads::name_once(py);
    let (function, args) = (function.as_unbound(), args.as_unbound());
    let kwargs = kwargs.map(Bound::as_unbound);
    let call = |py: Python<'_>| {
        ffi::call(function.bind(py), args.bind(py), kwargs.map(|it| it.bind(py))).map(Bound::unbind)
    };
    let (result, profile) = py.detach(|| timertree::capture(|| Python::attach(call)));
    Ok((result?, profile.into()))
}

/// Puts an instant on the timeline, which keeps the calls around it.
#[pyfunction]
pub fn mark(py: Python<'_>, name: Text<'_>) {
    threads::name_once(py);
    timertree::mark(name.to_owned());
}

/// Says that a message is about to be sent, for which some thread or process has a `wait_for`.
#[pyfunction]
pub fn sent(name: Text<'_>, key: &Bound<'_, PyAny>) -> PyResult<()> {
    threads::name_once(key.py());
    timertree::sent(&*name, whole_number(key, "key")?);
    Ok(())
}

/// Runs the `timertree` command, and returns its exit status.
#[pyfunction]
pub fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    let status = py.detach(|| timertree_cli::main(arguments));
    (0..=u8::MAX).find(|&number| ExitCode::from(number) == status).unwrap_or(1)
}
