"""Hierarchical timers across threads and processes, cheap enough to leave on.

    @timertree.timed
    def step(): ...

    with timertree.start("timers.json", "timers.html"):
        with timertree.scope("train"):
            step()

Importing the package patches nothing. `start` does, so that worker processes report by themselves,
and the end of the recording undoes it.
"""

# An import must stay quick. So no module of the package imports `typing`, `functools` or
# `multiprocessing` at its top, except those that are only imported on request.

from timertree._error import Error
from timertree._generator_field import find_generator_field as _find_generator_field
from timertree._native import (
    Finding,
    Gauge,
    Node,
    Profile,
    Scope,
    Workers,
    __version__,
    add_counter,
    capture,
    flush,
    mark,
    merge,
    reset,
    scope,
    sent,
    set_enabled,
    set_gauge,
    set_metadata,
    snapshot,
    take,
    wait,
    wait_for,
)
from timertree._recording import Recording, start
from timertree._timed import timed
from timertree._workers import workers

__all__ = [
    "Error",
    "Finding",
    "Gauge",
    "Node",
    "Profile",
    "Recording",
    "Scope",
    "Workers",
    "__version__",
    "add_counter",
    "capture",
    "flush",
    "mark",
    "merge",
    "reset",
    "scope",
    "sent",
    "set_enabled",
    "set_gauge",
    "set_metadata",
    "snapshot",
    "start",
    "take",
    "timed",
    "wait",
    "wait_for",
    "workers",
]

_find_generator_field()

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timertree import mlagents as mlagents
else:

    def __getattr__(name: str) -> object:
        if name == "mlagents":
            import importlib

            return importlib.import_module("timertree.mlagents")
        raise AttributeError(f"module 'timertree' has no attribute {name!r}")


del TYPE_CHECKING
