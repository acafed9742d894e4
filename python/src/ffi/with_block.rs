//! `scope`, `wait`, `__enter__` and `__exit__` as plain C functions. Through PyO3, a `with` block
//! would cost more than twice as much.

use std::ffi::CStr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyMethodDef, PyMethodDefPointer, PyObject};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};

use super::thread_state::may_be_in_generator;
use super::with_python;
use crate::scope::Scope;
use crate::text::Text;

/// The most names whose objects are kept. The library has room for no more.
const MAX_CACHED: usize = 100_000;

/// Adds `scope` and `wait` to the module, and the two methods to `Scope`.
pub fn add_functions(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let (py, class) = (module.py(), module.py().get_type::<Scope>());
    let define = |name: &'static CStr, ml_meth, ml_flags, doc: &'static CStr| {
        let (ml_name, ml_doc) = (name.as_ptr(), doc.as_ptr());
        let definition =
            Box::into_raw(Box::new(PyMethodDef { ml_name, ml_meth, ml_flags, ml_doc }));
        (name.to_string_lossy(), definition)
    };
    let simple = |function: ffi::PyCFunction| PyMethodDefPointer { PyCFunction: function };
    let scope_doc =
        c"scope(name, /)\n--\n\nTimes a `with` block, as a child of the scope that is open.";
    let wait_doc =
        c"wait(name, /)\n--\n\nLike `scope`, for time that is spent blocked, not working.";
    for (name, definition) in [
        define(c"scope", simple(find_scope::<false>), ffi::METH_O, scope_doc),
        define(c"wait", simple(find_scope::<true>), ffi::METH_O, wait_doc),
    ] {
        // SAFETY: the definition is leaked, and its flags fit its function.
        let function = unsafe {
            let function =
                ffi::PyCFunction_NewEx(definition, module.as_ptr(), module.name()?.as_ptr());
            Bound::from_owned_ptr_or_err(py, function)?
        };
        module.add(name, function)?;
    }
    for (name, definition) in [
        define(c"__enter__", simple(enter), ffi::METH_NOARGS, c""),
        define(c"__exit__", PyMethodDefPointer { PyCFunctionFast: exit }, ffi::METH_FASTCALL, c""),
    ] {
        // SAFETY: the definition is leaked, and its flags fit its function.
        let method = unsafe {
            Bound::from_owned_ptr_or_err(
                py,
                ffi::PyDescr_NewMethod(class.as_type_ptr(), definition),
            )?
        };
        class.setattr(name, method)?;
    }
    Ok(())
}

/// The `Scope` of each name, for work and for waits. An entry is never replaced or removed.
static CACHES: [PyOnceLock<Py<PyDict>>; 2] = [const { PyOnceLock::new() }; 2];

/// Cached scopes by the address of their key, which spares a literal name the dictionary.
static BY_ADDRESS: [[AtomicPtr<PyObject>; 512]; 2] =
    [const { [const { AtomicPtr::new(std::ptr::null_mut()) }; _] }; _];

/// # Safety
/// `object` must be a `Scope` that stays alive for `'a`, and the thread must be attached.
#[inline(always)]
unsafe fn as_scope<'a>(object: *mut PyObject) -> &'a Scope {
    // SAFETY: the caller's promise is the same, and a `Scope` is frozen.
    unsafe {
        std::hint::assert_unchecked(!object.is_null());
        let scope = Borrowed::from_ptr(Python::assume_attached(), object).cast_unchecked::<Scope>();
        &*std::ptr::from_ref(scope.get())
    }
}

#[inline(always)]
fn slot_for(name: *mut PyObject, is_wait: bool) -> &'static AtomicPtr<PyObject> {
    let slots = &BY_ADDRESS[usize::from(is_wait)];
    &slots[name.addr() / 16 % slots.len()]
}

unsafe extern "C" fn find_scope<const IS_WAIT: bool>(
    _module: *mut PyObject,
    name: *mut PyObject,
) -> *mut PyObject {
    let recent = slot_for(name, IS_WAIT).load(Acquire);
    // SAFETY: Python calls this from an attached thread, with a live argument. Each entry is a `Scope`.
    // It stays alive and so does its key, since the cache never lets go of one.
    unsafe {
        if recent.is_null() || as_scope(recent).name_address != name.addr() {
            return look_up_scope(name, IS_WAIT);
        }
        ffi::Py_NewRef(recent)
    }
}

#[inline(never)]
unsafe extern "C" fn look_up_scope(name: *mut PyObject, is_wait: bool) -> *mut PyObject {
    // SAFETY: the same as in `find_scope`, which is the only caller.
    unsafe {
        if let Some(cache) = CACHES[usize::from(is_wait)].get(Python::assume_attached()) {
            let known = ffi::PyDict_GetItemWithError(cache.as_ptr(), name);
            if !known.is_null() {
                if as_scope(known).name_address == name.addr() {
                    slot_for(name, is_wait).store(known, Release);
                }
                return ffi::Py_NewRef(known);
            }
            // A name that cannot be hashed is no string, which `new_scope` reports.
            ffi::PyErr_Clear();
        }
        with_python(|py| new_scope(&Bound::from_borrowed_ptr(py, name), is_wait))
    }
}

#[cold]
fn new_scope<'py>(name: &Bound<'py, PyAny>, is_wait: bool) -> PyResult<Bound<'py, PyAny>> {
    let py = name.py();
    if !name.is_instance_of::<PyString>() {
        let found = name.get_type().name()?;
        return Err(PyTypeError::new_err(format!("a scope's name must be a str, not {found}")));
    }
    let mut scope = Scope::new(&name.extract::<Text<'_>>()?, is_wait);
    scope.name_address = name.as_ptr().addr();
    let scope = Bound::new(py, scope)?.into_any();
    let cache = CACHES[usize::from(is_wait)].get_or_init(py, || PyDict::new(py).unbind()).bind(py);
    if cache.len() < MAX_CACHED {
        cache.call_method1("setdefault", (name, scope))
    } else {
        Ok(scope)
    }
}

unsafe extern "C" fn enter(object: *mut PyObject, _: *mut PyObject) -> *mut PyObject {
    // SAFETY: Python calls this from an attached thread, and has checked that the object is a `Scope`.
    unsafe {
        let (py, scope) = (Python::assume_attached(), as_scope(object));
        if may_be_in_generator(py) {
            return enter_in_generator(scope);
        }
        scope.enter(py);
        scope.value(py).into_ptr()
    }
}

unsafe extern "C" fn exit(
    object: *mut PyObject,
    _arguments: *mut *mut PyObject,
    _count: ffi::Py_ssize_t,
) -> *mut PyObject {
    // SAFETY: Python calls this from an attached thread, and has checked that the object is a `Scope`.
    unsafe {
        let (py, scope) = (Python::assume_attached(), as_scope(object));
        if may_be_in_generator(py) {
            return exit_in_generator(scope);
        }
        scope.exit(py);
        py.None().into_ptr()
    }
}

/// The thread must be attached, as for the next function. Both stay out of line, so that other blocks
/// save few registers.
#[cold]
#[inline(never)]
unsafe extern "C" fn enter_in_generator(scope: &Scope) -> *mut PyObject {
    // SAFETY: the caller's promise is the same.
    unsafe { with_python(|py| scope.enter_in_generator(py).map(|()| scope.value(py))) }
}

#[cold]
#[inline(never)]
unsafe extern "C" fn exit_in_generator(scope: &Scope) -> *mut PyObject {
    // SAFETY: the caller's promise is the same.
    unsafe { with_python(|py| scope.exit_in_generator(py).map(|()| py.None().into_bound(py))) }
}
