"""Stands in for the timers of Unity ML-Agents, `mlagents_envs.timers`.

`install` changes that module in place. Its functions then record in timertree, unless they are given
a `TimerStack` of the caller's own. Its classes and other names stay, and can be had from here too.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import queue
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

from timertree import _native, _recording, _timed, _workers
from timertree._patches import Patches, rebind

_Function = TypeVar("_Function", bound=Callable[..., Any])

# The timers of ML-Agents inside which it only waits for Unity.
_WAITS = ("communicator.exchange",)

_REPLACED = (
    "hierarchical_timer",
    "timed",
    "set_gauge",
    "merge_gauges",
    "add_metadata",
    "get_timer_tree",
    "get_timer_root",
)

_timers: Any = importlib.import_module("mlagents_envs.timers")
_original = {name: getattr(_timers, name) for name in _REPLACED}
_patches = Patches()


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module 'timertree.mlagents' has no attribute {name!r}")
    return getattr(_timers, name)


def install() -> None:
    """Makes ML-Agents record in timertree, here and in its workers, for the rest of the process.

    Call it before the environments start. If no recording is open, it starts one that writes no
    files, and which a later `timertree.start` replaces.
    """
    _stand_in()
    _recording.start_implicitly()
    _native.set_metadata("timer_format_version", _timers.TIMER_FORMAT_VERSION)
    _native.set_metadata("python_version", sys.version)
    arguments = " ".join(sys.argv).encode(errors="backslashreplace").decode()
    _native.set_metadata("command_line_arguments", arguments)


def _stand_in() -> None:
    if (_stand_in, ()) in _workers.setups:
        return
    _workers.setups.append((_stand_in, ()))
    rebind([(_original[name], globals()[name]) for name in _REPLACED])
    _patches.when_imported("mlagents.trainers.subprocess_env_manager", _mark_messages)
    _patches.when_imported("mlagents.trainers.trainer.rl_trainer", _mark_sleep)


class _IgnoredNode:
    """What `with hierarchical_timer(...) as node` gives. Workers and threads report by themselves."""

    def merge(self, other: object, root_name: str | None = None, is_parallel: bool = True) -> None:
        pass


@functools.lru_cache(maxsize=4096)
def _scope(name: str) -> _native.Scope:
    return _native.scope_with_value(name, name in _WAITS, _IgnoredNode())


def hierarchical_timer(name: str, timer_stack: Any = None) -> Any:
    """Times a `with` block."""
    if timer_stack is None:
        return _scope(name)
    return _original["hierarchical_timer"](name, timer_stack)


def timed(func: _Function) -> _Function:
    """Times a function under its qualified name, without its module, as ML-Agents does."""
    return _timed.timed(func, name=func.__qualname__)


def set_gauge(name: str, value: float, timer_stack: Any = None) -> None:
    if timer_stack is None:
        _native.set_gauge(name, value)
    else:
        timer_stack.set_gauge(name, value)


def merge_gauges(gauges: dict[str, Any], timer_stack: Any = None) -> None:
    """Without a stack, each gauge gives its lowest, highest and last value."""
    if timer_stack is not None:
        _original["merge_gauges"](gauges, timer_stack)
        return
    for name, gauge in gauges.items():
        for value in (gauge.min_value, gauge.max_value):
            if value != gauge.value:
                _native.set_gauge(name, value)
        _native.set_gauge(name, gauge.value)


def add_metadata(key: str, value: object, timer_stack: Any = None) -> None:
    if timer_stack is None:
        _native.set_metadata(key, str(value))
    else:
        timer_stack.add_metadata(key, value)


def get_timer_tree(timer_stack: Any = None) -> dict[str, Any]:
    """The whole profile, with all threads and workers, as the content of a `timers.json`."""
    if timer_stack is not None:
        return dict(timer_stack.get_timing_tree())
    _native.flush()
    return dict(json.loads(_native.snapshot()._text("json")))


def get_timer_root(timer_stack: Any = None) -> Any:
    """The root `TimerNode`. It is empty when it is pickled, as a worker does at every step."""
    return _LazyRoot() if timer_stack is None else timer_stack.get_root()


class _LazyRoot(_timers.TimerNode):  # type: ignore[misc]
    """Takes its snapshot only when it is read."""

    def __init__(self) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        if name not in _timers.TimerNode.__slots__:
            raise AttributeError(name)
        super().__init__()
        pending: list[tuple[Any, _native.Node]] = [(self, _native.snapshot().root)]
        while pending:
            copy, node = pending.pop()
            copy.total, copy.count, copy.is_parallel = node.total, node.count, node.is_parallel
            pending += [(copy.get_child(child.name), child) for child in node.children]
        return getattr(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _timers.TimerNode, ()


def _sending(send: Callable[..., Any], name: str, key: int) -> Callable[..., Any]:
    def marked(*args: Any, **kwargs: Any) -> Any:
        _native.sent(name, key)
        return send(*args, **kwargs)

    return marked


def _receiving(receive: Callable[[], Any], name: str, key: int) -> Callable[[], Any]:
    waiting = _native.wait_for(name, key)

    def marked() -> Any:
        with waiting:
            return receive()

    return marked


class _StepReceiver:
    """Stands for `step_queue.get_nowait`, which the trainer calls in a loop until a step comes."""

    def __init__(self, get_nowait: Callable[[], Any]) -> None:
        self._get_nowait, self._waiting = get_nowait, _native.wait_for("wait_for_step", 0)
        # Set while the trainer has nothing else to do. The whole loop is then one wait.
        self.is_needed = False

    def __call__(self) -> Any:
        if not self.is_needed:
            response = self._get_nowait()
            with self._waiting:
                return response
        self.is_needed = False
        with self._waiting:
            while True:
                with contextlib.suppress(queue.Empty):
                    return self._get_nowait()


def _mark_messages(module: Any) -> None:
    """Marks both ends of each channel between the trainer and its workers."""
    manager = module.SubprocessEnvManager
    real_worker, real_create, real_queue = (
        module.worker,
        manager.create_worker,
        manager._queue_steps,
    )

    @functools.wraps(real_worker)
    def worker(connection: Any, steps: Any, factory: Any, number: int, *args: Any) -> Any:
        connection.recv = _receiving(connection.recv, "wait_for_command", number)
        connection.send = _sending(connection.send, "wait_for_reply", number)
        steps.put = _sending(steps.put, "wait_for_step", 0)
        return real_worker(connection, steps, factory, number, *args)

    @functools.wraps(real_create)
    def create_worker(worker_id: int, step_queue: Any, *args: Any, **kwargs: Any) -> Any:
        with _workers.workers("env"):
            created = real_create(worker_id, step_queue, *args, **kwargs)
        created.conn.send = _sending(created.conn.send, "wait_for_command", worker_id)
        created.conn.recv = _receiving(created.conn.recv, "wait_for_reply", worker_id)
        if not isinstance(step_queue.get_nowait, _StepReceiver):
            step_queue.get_nowait = _StepReceiver(step_queue.get_nowait)
        return created

    @functools.wraps(real_queue)
    def queue_steps(self: Any) -> None:
        real_queue(self)
        if isinstance(self.step_queue.get_nowait, _StepReceiver):
            self.step_queue.get_nowait.is_needed = True

    module.worker = worker
    manager.create_worker, manager._queue_steps = staticmethod(create_worker), queue_steps


class _TimeModule:
    """The module `time` for a trainer's thread, which sleeps while it has no trajectories."""

    sleep = _timed.timed(time.sleep, name="wait_for_trajectory", wait=True)

    def __getattr__(self, name: str) -> Any:
        return getattr(time, name)


def _mark_sleep(module: Any) -> None:
    module.time = _TimeModule()
