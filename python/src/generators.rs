//! What a timed generator function, coroutine function or async generator function returns.
//!
//! Each wrapper times the stretches in which the real object runs, and passes all else on to it. It
//! adds no frame to a traceback, and gives the real object's class as its `__class__`, for `inspect`.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit, intern};
use timertree::__private::CallSite;

use crate::spans::{self, Span};
use crate::{ffi, threads};

type Object<'py> = Bound<'py, PyAny>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Generator,
    /// A generator that `types.coroutine` has made awaitable.
    AwaitableGenerator,
    Coroutine,
    AsyncGenerator,
}

impl Kind {
    /// What a function with these `co_flags` returns. It is `None` for an ordinary function.
    pub fn of_code(flags: u32) -> Option<Self> {
        let kinds = [
            (0x100, Self::AwaitableGenerator),
            (0x20, Self::Generator),
            (0x80, Self::Coroutine),
            (0x200, Self::AsyncGenerator),
        ];
        kinds.into_iter().find(|(flag, _)| flags & flag != 0).map(|(_, kind)| kind)
    }
}

/// Times `inner`, which a function of that kind has just returned.
pub fn wrap<'py>(inner: Object<'py>, kind: Kind, site: &'static CallSite) -> PyResult<Object<'py>> {
    let (py, span) = (inner.py(), Span::new(site, kind != Kind::Generator, None));
    let (has_begun, frame) = (AtomicBool::new(false), AtomicUsize::new(0));
    let call = Call { generator: inner.clone().unbind(), span, kind, has_begun, frame };
    let proxy = PyClassInitializer::from(Proxy { inner: inner.unbind(), call: Py::new(py, call)? });
    if kind == Kind::AsyncGenerator {
        return Ok(Bound::new(py, proxy.add_subclass(AsyncGenerator))?.into_any());
    }
    let resumable = proxy.add_subclass(Resumable);
    Ok(match kind {
        Kind::Coroutine => Bound::new(py, resumable.add_subclass(Coroutine))?.into_any(),
        Kind::Generator => Bound::new(py, resumable.add_subclass(Generator))?.into_any(),
        _ => Bound::new(py, resumable.add_subclass(Generator).add_subclass(Awaitable))?.into_any(),
    })
}

/// One call of a timed function. When it is dropped, the generator is closed, and then the call counts.
#[pyclass(frozen, module = "timertree")]
struct Call {
    generator: Py<PyAny>,
    span: Arc<Span>,
    kind: Kind,
    has_begun: AtomicBool,
    /// The generator's frame, once that has opened a block.
    frame: AtomicUsize,
}

thread_local! {
    /// The calls that are running on this thread, outermost first.
    static RUNNING: RefCell<Vec<Py<Call>>> = const { RefCell::new(Vec::new()) };
}

/// If `frame` is that of the innermost running call, lets that call suspend and resume the frame's
/// blocks, which then need no hook.
pub fn adopt_frame(frame: &Object<'_>) -> bool {
    let py = frame.py();
    let innermost = RUNNING.try_with(|calls| calls.borrow().last().map(|call| call.clone_ref(py)));
    let is_owner = |call: &Py<Call>| call.get().own_frame(py).is_some_and(|own| own.is(frame));
    let owner = innermost.ok().flatten().filter(is_owner);
    owner.inspect(|call| call.get().frame.store(frame.as_ptr().addr(), Relaxed)).is_some()
}

#[pymethods]
impl Call {
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.generator)
    }
}

impl Call {
    /// It is `None` once the generator has ended.
    fn own_frame<'py>(&self, py: Python<'py>) -> Option<Object<'py>> {
        let attribute = match self.kind {
            Kind::Generator | Kind::AwaitableGenerator => intern!(py, "gi_frame"),
            Kind::Coroutine => intern!(py, "cr_frame"),
            Kind::AsyncGenerator => intern!(py, "ag_frame"),
        };
        self.generator.bind(py).getattr(attribute).ok().filter(|frame| !frame.is_none())
    }

    fn adopted_frame(&self) -> Option<usize> {
        Some(self.frame.load(Relaxed)).filter(|&frame| frame != 0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Send,
    Throw,
    Close,
}

/// Stands for `inner`: a generator, or an object that drives one.
#[pyclass(frozen, subclass, weakref, module = "timertree")]
struct Proxy {
    inner: Py<PyAny>,
    call: Py<Call>,
}

#[pymethods]
impl Proxy {
    #[getter]
    fn __class__<'py>(&self, py: Python<'py>) -> Bound<'py, PyType> {
        self.inner.bind(py).get_type()
    }

    fn __getattr__<'py>(&self, name: &Bound<'py, PyString>) -> PyResult<Object<'py>> {
        self.inner.bind(name.py()).getattr(name)
    }

    fn __setattr__(&self, name: &Bound<'_, PyString>, value: Object<'_>) -> PyResult<()> {
        self.inner.bind(name.py()).setattr(name, value)
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        self.inner.bind(py).repr()
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.inner)?;
        visit.call(&self.call)
    }
}

impl Proxy {
    /// Lets the generator go on until it yields or ends, and times that.
    fn step<'py>(&self, step: Step, arguments: &Bound<'py, PyTuple>) -> PyResult<Object<'py>> {
        let (py, call) = (arguments.py(), self.call.get());
        let method = self.inner.bind(py).getattr(match step {
            Step::Send => intern!(py, "send"),
            Step::Throw => intern!(py, "throw"),
            Step::Close => intern!(py, "close"),
        })?;
        threads::name_once(py);
        let never_runs = step == Step::Close && !call.has_begun.load(Relaxed);
        if never_runs || !call.span.resume(step != Step::Send) {
            let result = ffi::call(&method, arguments, None);
            if never_runs && call.own_frame(py).is_none() {
                call.span.finish();
            }
            return result;
        }
        call.has_begun.store(true, Relaxed);
        call.adopted_frame().inspect(|&frame| spans::resume_blocks(frame, false));
        let _ = RUNNING.try_with(|calls| calls.borrow_mut().push(self.call.clone_ref(py)));
        let result = ffi::call(&method, arguments, None);
        drop(RUNNING.try_with(|calls| calls.borrow_mut().pop()));
        call.adopted_frame().inspect(|&frame| spans::suspend_blocks(frame));
        // An error does not always mean the end: an async generator's items come as `StopIteration`.
        if (result.is_err() || step == Step::Close) && call.own_frame(py).is_none() {
            call.span.finish();
        } else {
            call.span.suspend();
        }
        result
    }

    /// Wraps an awaitable that drives the same generator.
    fn awaitable<'py>(&self, inner: Object<'py>) -> PyResult<Bound<'py, Awaitable>> {
        let py = inner.py();
        let proxy = Self { inner: inner.unbind(), call: self.call.clone_ref(py) };
        let generator =
            PyClassInitializer::from(proxy).add_subclass(Resumable).add_subclass(Generator);
        Bound::new(py, generator.add_subclass(Awaitable))
    }
}

fn proxy<'a, T>(object: &'a Bound<'_, T>) -> PyResult<&'a Proxy> {
    Ok(object.as_any().cast::<Proxy>()?.get())
}

/// The methods that generators and coroutines share.
#[pyclass(frozen, subclass, extends = Proxy, module = "timertree")]
struct Resumable;

#[pymethods]
impl Resumable {
    fn send<'py>(this: &Bound<'py, Self>, value: Object<'py>) -> PyResult<Object<'py>> {
        proxy(this)?.step(Step::Send, &PyTuple::new(this.py(), [value])?)
    }

    #[pyo3(signature = (*exception))]
    fn throw<'py>(
        this: &Bound<'py, Self>,
        exception: Bound<'py, PyTuple>,
    ) -> PyResult<Object<'py>> {
        proxy(this)?.step(Step::Throw, &single(exception)?)
    }

    fn close<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        proxy(this)?.step(Step::Close, &PyTuple::empty(this.py()))
    }
}

/// Python itself may pass on an exception as class, value and traceback, a form that a real generator
/// warns of since 3.12. This gives the exception alone.
fn single(arguments: Bound<'_, PyTuple>) -> PyResult<Bound<'_, PyTuple>> {
    match arguments.extract::<(Object<'_>, Object<'_>, Object<'_>)>() {
        Ok((class, value, traceback)) if value.get_type().is(&class) => {
            if !traceback.is_none() {
                value.setattr("__traceback__", traceback)?;
            }
            PyTuple::new(arguments.py(), [value])
        }
        _ => Ok(arguments),
    }
}

#[pyclass(frozen, subclass, extends = Resumable, module = "timertree", name = "TimedGenerator")]
struct Generator;

#[pymethods]
impl Generator {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        Resumable::send(this.as_super(), this.py().None().into_bound(this.py()))
    }
}

#[pyclass(frozen, extends = Generator, module = "timertree", name = "TimedAwaitable")]
struct Awaitable;

#[pymethods]
impl Awaitable {
    fn __await__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }
}

#[pyclass(frozen, extends = Resumable, module = "timertree", name = "TimedCoroutine")]
struct Coroutine;

#[pymethods]
impl Coroutine {
    fn __await__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, Awaitable>> {
        let proxy = proxy(this)?;
        proxy.awaitable(proxy.inner.bind(this.py()).clone())
    }
}

#[pyclass(frozen, extends = Proxy, module = "timertree", name = "TimedAsyncGenerator")]
struct AsyncGenerator;

impl AsyncGenerator {
    fn awaitable<'py>(
        this: &Bound<'py, Self>,
        method: &str,
        arguments: Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, Awaitable>> {
        let proxy = proxy(this)?;
        proxy.awaitable(proxy.inner.bind(this.py()).call_method1(method, arguments)?)
    }
}

#[pymethods]
impl AsyncGenerator {
    fn __aiter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __anext__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, Awaitable>> {
        Self::awaitable(this, "__anext__", PyTuple::empty(this.py()))
    }

    fn asend<'py>(this: &Bound<'py, Self>, value: Object<'py>) -> PyResult<Bound<'py, Awaitable>> {
        Self::awaitable(this, "asend", PyTuple::new(this.py(), [value])?)
    }

    #[pyo3(signature = (*exception))]
    fn athrow<'py>(
        this: &Bound<'py, Self>,
        exception: Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, Awaitable>> {
        Self::awaitable(this, "athrow", exception)
    }

    fn aclose<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, Awaitable>> {
        Self::awaitable(this, "aclose", PyTuple::empty(this.py()))
    }
}
