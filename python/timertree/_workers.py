"""Making the processes that a program starts report to it, with no code in them.

A `multiprocessing` process carries a `_Bootstrap` with it, which starts a recording in the child.
The environment alone would not do, since a fork server keeps the one that it was started with. A
`subprocess` gets only the variables, and reports if it calls `start`.
"""

from __future__ import annotations

import os
import sys
from contextvars import ContextVar

from timertree import _native
from timertree._error import warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import TracebackType
    from typing import Any

    from timertree._patches import Patches
    from timertree._recording import Recording

    Method = Callable[..., Any]
    Setup = tuple[Callable[..., None], tuple[Any, ...]]

# `multiprocessing`, and the libraries that are copies of it.
_PROCESS_MODULES = ("multiprocessing.process", "multiprocess.process", "billiard.process")

# The functions that pools run in their workers. The first argument is the pool's queue of tasks.
_POOL_LOOPS = ("worker", "_process_worker")
_POOL_MODULES = ("pool", "process", "process_executor")

# Where `env` stands among the arguments of `subprocess.Popen`.
_ENV_POSITION = 10

_groups: ContextVar[tuple[str, ...]] = ContextVar("timertree.workers", default=())

# The process that is recording. The child of a `fork` inherits the patches, but they do nothing there.
_recording_pid: int | None = None

# The calls that a spawned worker repeats before it loads its work. A forked one has their effects.
setups: list[Setup] = []


class workers:
    """Names the group of the processes that are started inside this `with` block.

    A pool that is made inside keeps the name for the workers that it starts later.
    """

    __module__ = "timertree"

    def __init__(self, group: str, /) -> None:
        if not isinstance(group, str):
            raise TypeError(f"a group's name must be a str, not {type(group).__name__}")
        self._group = group

    def __enter__(self) -> None:
        _groups.set((*_groups.get(), self._group))

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        _groups.set(_groups.get()[:-1])


def patch(patches: Patches) -> None:
    global _recording_pid
    _recording_pid = os.getpid()
    for name in _PROCESS_MODULES:
        patches.when_imported(
            name, lambda it: patches.wrap(it.BaseProcess, "start", _start_process)
        )
    patches.when_imported(
        "concurrent.futures.process",
        lambda it: patches.wrap(it.ProcessPoolExecutor, "__init__", _make_executor),
    )
    patches.when_imported(
        "subprocess", lambda it: patches.wrap(it.Popen, "__init__", _open_process)
    )


def stop() -> None:
    global _recording_pid
    _recording_pid = None


def is_importing_main() -> bool:
    """Whether this is a spawned child that runs the main script again, and so its `start` too."""
    modules = (sys.modules.get(name) for name in _PROCESS_MODULES)
    return any(getattr(it.current_process(), "_inheriting", False) for it in modules if it)


def _location(default_group: str) -> _native.Location:
    return _native.Location((default_group, *_groups.get())[-1])


class _PoolLocations:
    """Where each pool's workers belong, by its queue of tasks.

    A pool may start a worker long after it was made, and from a thread of its own.
    """

    _pid: int | None = None
    _by_queue: Any = None

    @classmethod
    def of(cls, queue: object) -> _native.Location:
        if cls._pid != os.getpid():
            import weakref

            cls._pid, cls._by_queue = os.getpid(), weakref.WeakKeyDictionary()
        location: _native.Location = cls._by_queue.setdefault(queue, _location("workers"))
        return location


def _bootstrap_for(process: Any) -> _Bootstrap:
    target, arguments = getattr(process, "_target", None), getattr(process, "_args", ())
    name, module = getattr(target, "__name__", ""), str(getattr(target, "__module__", ""))
    is_loop = name in _POOL_LOOPS and module.rpartition(".")[2] in _POOL_MODULES
    if is_loop and arguments and hasattr(arguments[0], "_reader"):
        return _Bootstrap(process, _PoolLocations.of(arguments[0]), is_server=True)
    if name == "_run_server":
        # A manager only waits for requests, so it must not be compared with real workers.
        return _Bootstrap(process, _native.Location("managers"), is_server=True)
    return _Bootstrap(process, _location("workers"), is_server=process.daemon)


def _make_executor(real_init: Method) -> Method:
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        real_init(self, *args, **kwargs)
        if _recording_pid == os.getpid():
            _PoolLocations.of(self._call_queue)

    return __init__


def _start_process(real_start: Method) -> Method:
    def start(self: Any) -> Any:
        is_new = getattr(self, "_popen", None) is None and "_bootstrap" not in vars(self)
        if _recording_pid != os.getpid() or not is_new:
            return real_start(self)
        bootstrap = _bootstrap_for(self)
        # It comes first, so that a spawned child unpickles it before the function and its arguments.
        self.__dict__ = {"_bootstrap": bootstrap, **vars(self)}
        try:
            return real_start(self)
        finally:
            vars(self).pop("_bootstrap", None)

    return start


class _Bootstrap:
    """Stands for a process's method `_bootstrap`, which is all that the child runs.

    That method also waits for the child's own threads, which `run` does not.
    """

    def __init__(self, process: Any, location: _native.Location, is_server: bool) -> None:
        """A server runs until it is told to end. It is no fault if that is before it has reported,
        or long after the recording."""
        self.process, self.is_server, self.setups = process, is_server, list(setups)
        self.variables = location.worker_env(is_expected=not is_server)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for function, arguments in self.setups:
            try:
                function(*arguments)
            except Exception as error:  # noqa: BLE001 (the worker must run, timed or not)
                warn(f"a worker cannot set up its timers: {error!r}")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        vars(self.process).pop("_bootstrap", None)
        _groups.set(())
        _apply(self.variables, os.environ)
        # A forked child leaves by `os._exit`, which runs no exit function.
        with _start_in_child(_native.Settings.of_worker(self.is_server)):
            status = self.process._bootstrap(*args, **kwargs)
            _run_exit_functions(self.process)
            return status


def _start_in_child(settings: _native.Settings) -> Recording:
    import signal

    from timertree._recording import begin

    if not hasattr(signal, "pthread_sigmask"):
        return begin(settings)
    # A worker that is ended between its greeting and its handler would count as lost.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    try:
        return begin(settings)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _run_exit_functions(process: Any) -> None:
    """Since Python 3.12.4 a child runs these next, and one of them waits for its own processes."""
    base = getattr(sys.modules.get("multiprocessing.process"), "BaseProcess", None)
    if (
        base
        and isinstance(process, base)
        and "_exit_function" not in base._bootstrap.__code__.co_names
    ):
        import atexit

        atexit._run_exitfuncs()


def _apply(variables: list[tuple[str, str]], environment: Any) -> None:
    for name, value in variables:
        if value:
            environment[name] = value
        else:
            environment.pop(name, None)


def _open_process(real_init: Method) -> Method:
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        if _recording_pid == os.getpid():
            if len(args) > _ENV_POSITION:
                environment = _child_environment(args[_ENV_POSITION])
                args = (*args[:_ENV_POSITION], environment, *args[_ENV_POSITION + 1 :])
            else:
                kwargs["env"] = _child_environment(kwargs.get("env"))
        real_init(self, *args, **kwargs)

    return __init__


def _child_environment(given: Any) -> Any:
    try:
        pairs = _native.environment() if given is None else given.items()
        environment = {os.fsdecode(name): value for name, value in pairs}
    except (AttributeError, TypeError):
        # `Popen` has its own error for this.
        return given
    # An empty value is the way to keep a child out of the recording.
    if environment.get("TIMERTREE_PARENT") in ("", b""):
        return given
    _apply(_location("subprocesses").worker_env(is_expected=False), environment)
    return environment
