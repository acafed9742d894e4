"""Keeps our background threads from causing the warning of Python 3.12 about `fork` with threads.

The warning is about locks that another thread holds. Our threads never run Python code, and the
library starts afresh in the child. A program that has threads of its own is still warned.
"""

from __future__ import annotations

import os
import sys

from timertree import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from timertree._patches import Patches


def patch(patches: Patches) -> None:
    if sys.version_info >= (3, 12):
        for name in ("fork", "forkpty"):
            if hasattr(os, name):
                patches.wrap(os, name, _quietly)


def _quietly(real_fork: Callable[[], Any]) -> Callable[[], Any]:
    import warnings

    def fork() -> Any:
        # With other Python threads the warning is deserved, and `catch_warnings` would be unsafe.
        if len(sys._current_frames()) > 1:
            return real_fork()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = real_fork()
        for warning in caught:
            if "multi-threaded" not in str(warning.message) or _has_foreign_threads():
                try:
                    warnings.warn(warning.message, stacklevel=2)
                except Warning:
                    # The child exists by now, so its id must be returned.
                    pass
        return result

    return fork


def _has_foreign_threads() -> bool:
    """This is asked after the fork, because some libraries end their threads just before one."""
    try:
        return len(os.listdir("/proc/self/task")) > 1 + _native.background_threads()
    except OSError:
        return False
