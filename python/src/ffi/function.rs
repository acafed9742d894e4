//! The callable that `@timed` returns.
//!
//! Its call is a plain C slot, which takes a third less time than PyO3's `__call__`. All else that
//! makes it pass for a function is in its base class, which is written in Python.

use std::ffi::{c_int, c_void};
use std::mem::offset_of;
use std::ptr::null_mut;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;
use timertree::__private::{CallSite, enter, flags, named_site};

use super::{call_raw, stack, with_python};
use crate::generators::{self, Kind};
use crate::text::Text;

/// With this flag, `object.method()` makes no bound method.
const METHOD_DESCRIPTOR: u32 = 1 << 17;

#[repr(C)]
struct TimedCallable {
    header: PyObject,
    /// Owned, and never null.
    function: *mut PyObject,
    site: &'static CallSite,
    /// Set if the function's result does the work, and so is timed in place of the call.
    returns: Option<Kind>,
    dict: *mut PyObject,
    weak_references: *mut PyObject,
}

/// Wraps `function`, whose code has `code_flags`. If it `binds`, the wrapper becomes a method when it
/// is put in a class.
#[pyfunction]
pub fn timed_callable<'py>(
    function: Bound<'py, PyAny>,
    name: Text<'_>,
    is_wait: bool,
    code_flags: u32,
    binds: bool,
) -> PyResult<Bound<'py, PyAny>> {
    static TYPES: [PyOnceLock<Py<PyAny>>; 2] = [const { PyOnceLock::new() }; 2];
    let py = function.py();
    let class = TYPES[usize::from(binds)].get_or_try_init(py, || make_type(py, binds))?;
    let returns = Kind::of_code(code_flags);
    let future = if returns.is_some() { flags::FUTURE } else { 0 };
    let site = named_site(&name, future | if is_wait { flags::WAIT } else { 0 });
    // SAFETY: instances of the type have this layout, and start as zeros. No Python code runs before
    // the fields are set, so the garbage collector cannot see the object earlier.
    unsafe {
        let object = ffi::PyType_GenericAlloc(class.as_ptr().cast(), 0);
        let object = Bound::from_owned_ptr_or_err(py, object)?;
        let this = object.as_ptr().cast::<TimedCallable>();
        (&raw mut (*this).function).write(function.into_ptr());
        (&raw mut (*this).site).write(site);
        (&raw mut (*this).returns).write(returns);
        Ok(object)
    }
}

fn make_type(py: Python<'_>, binds: bool) -> PyResult<Py<PyAny>> {
    let base = py.import("timertree._function")?.getattr("FunctionProxy")?;
    let bases = PyTuple::new(py, [base])?;
    let offset = |name: &'static std::ffi::CStr, offset: usize| ffi::PyMemberDef {
        name: name.as_ptr(),
        type_code: ffi::Py_T_PYSSIZET,
        offset: offset as ffi::Py_ssize_t,
        flags: ffi::Py_READONLY,
        doc: std::ptr::null(),
    };
    let members = Box::leak(Box::new([
        offset(c"__dictoffset__", offset_of!(TimedCallable, dict)),
        offset(c"__weaklistoffset__", offset_of!(TimedCallable, weak_references)),
        ffi::PyMemberDef::default(),
    ]));
    let dict = ffi::PyGetSetDef {
        name: c"__dict__".as_ptr(),
        get: Some(ffi::PyObject_GenericGetDict),
        set: Some(ffi::PyObject_GenericSetDict),
        ..Default::default()
    };
    let properties = Box::leak(Box::new([dict, ffi::PyGetSetDef::default()]));
    let slot = |slot, pfunc| ffi::PyType_Slot { slot, pfunc };
    let mut slots = vec![
        slot(ffi::Py_tp_call, call as *mut c_void),
        slot(ffi::Py_tp_traverse, traverse as *mut c_void),
        slot(ffi::Py_tp_dealloc, deallocate as *mut c_void),
        slot(ffi::Py_tp_members, members.as_mut_ptr().cast()),
        slot(ffi::Py_tp_getset, properties.as_mut_ptr().cast()),
    ];
    slots.extend(binds.then(|| slot(ffi::Py_tp_descr_get, bind as *mut c_void)));
    slots.push(slot(0, null_mut()));
    let flags =
        ffi::Py_TPFLAGS_DEFAULT | ffi::Py_TPFLAGS_HAVE_GC | ffi::Py_TPFLAGS_DISALLOW_INSTANTIATION;
    let name = if binds { c"timertree.TimedFunction" } else { c"timertree.TimedCallable" };
    let mut spec = ffi::PyType_Spec {
        name: name.as_ptr(),
        basicsize: size_of::<TimedCallable>() as c_int,
        itemsize: 0,
        flags: flags as u32 | if binds { METHOD_DESCRIPTOR } else { 0 },
        slots: slots.as_mut_ptr(),
    };
    // SAFETY: each slot has its right type, and the tables that Python keeps are leaked. The base has
    // empty `__slots__`, so it adds nothing to the header.
    unsafe {
        let class = ffi::PyType_FromSpecWithBases(&mut spec, bases.as_ptr());
        Bound::from_owned_ptr_or_err(py, class).map(Bound::unbind)
    }
}

unsafe extern "C" fn call(
    object: *mut PyObject,
    arguments: *mut PyObject,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: Python calls this slot from an attached thread, with a live object of our type.
    unsafe {
        let this = object.cast::<TimedCallable>();
        let (function, site) = ((*this).function, (*this).site);
        let Some(kind) = (*this).returns else {
            if let Err(error) = stack::check(Python::assume_attached()) {
                return with_python(|_| Err(error));
            }
            let _scope = enter(site);
            return call_raw(function, arguments, keywords);
        };
        let result = call_raw(function, arguments, keywords);
        if result.is_null() {
            return result;
        }
        with_python(|py| generators::wrap(Bound::from_owned_ptr(py, result), kind, site))
    }
}

unsafe extern "C" fn bind(
    object: *mut PyObject,
    instance: *mut PyObject,
    _class: *mut PyObject,
) -> *mut PyObject {
    static METHOD_TYPE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    // SAFETY: Python calls this slot from an attached thread. Only `instance` may be null.
    unsafe {
        with_python(|py| {
            let this = Bound::from_borrowed_ptr(py, object);
            match Bound::from_borrowed_ptr_or_opt(py, instance).filter(|it| !it.is_none()) {
                Some(it) => METHOD_TYPE.import(py, "types", "MethodType")?.call1((this, it)),
                None => Ok(this),
            }
        })
    }
}

/// The type needs no `tp_clear`: a cycle also passes through the function or the dictionary.
unsafe extern "C" fn traverse(
    object: *mut PyObject,
    visit: ffi::visitproc,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: Python calls this slot with a live object of our type.
    unsafe {
        let this = object.cast::<TimedCallable>();
        let owned = [(*this).function, (*this).dict, ffi::Py_TYPE(object).cast()];
        let results = owned.into_iter().filter(|it| !it.is_null()).map(|it| visit(it, argument));
        results.into_iter().find(|&result| result != 0).unwrap_or(0)
    }
}

unsafe extern "C" fn deallocate(object: *mut PyObject) {
    // SAFETY: Python calls this slot once, with an object of our type that nothing refers to.
    unsafe {
        let (this, class) = (object.cast::<TimedCallable>(), ffi::Py_TYPE(object));
        ffi::PyObject_GC_UnTrack(object.cast());
        ffi::PyObject_ClearWeakRefs(object);
        ffi::Py_XDECREF((*this).function);
        ffi::Py_XDECREF((*this).dict);
        ffi::PyObject_GC_Del(object.cast());
        ffi::Py_DECREF(class.cast());
    }
}
