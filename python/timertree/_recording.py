"""Starting and ending the recording of this process."""

from __future__ import annotations

import os
import sys

from timertree import _fork_warning, _native, _timed, _workers
from timertree._patches import Patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType

    from timertree._native import Profile

# The recording that is open. In the child of a `fork`, this is the parent's until it is ended.
_open: Recording | None = None


class Recording:
    """What `start` returns. The recording ends at `finish`, at the end of a `with`, or at exit."""

    __module__ = "timertree"

    def __init__(self) -> None:
        # The process in which the recording is open. It is `None` for one that is inert or over.
        self._pid: int | None = None
        self._patches = Patches()
        # Set for a recording that the user did not ask for, which gives way to one that they did.
        self._is_implicit = False
        self._profile: Profile | None = None

    def finish(self) -> Profile:
        """Collects from the workers, writes the outputs, and returns all that was recorded.

        It raises `Error` if an output cannot be written; the others are still written. Once the
        recording has ended, it returns the same profile again.
        """
        if self._close():
            self._profile = _native.finish()
        return self._profile or _native.snapshot()

    def __enter__(self) -> Recording:  # noqa: PYI034 (`Self` needs Python 3.11)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._close():
            is_interrupted = error is not None and not isinstance(error, SystemExit)
            self._profile = _native.end(is_interrupted)

    def _close(self) -> bool:
        """Undoes the patches. Returns whether the recording was open in this process."""
        global _open
        pid, self._pid = self._pid, None
        if _open is self:
            _open = None
            _workers.stop()
            self._patches.undo()
        return pid == os.getpid()


def start(
    *outputs: str | os.PathLike[str],
    save_every: float | None = None,
    flush_every: float | None = None,
    max_overhead: float | None = None,
    timeline_size: int | None = None,
    threads: bool = True,
) -> Recording:
    """Starts the recording. From now on, worker processes report to this one by themselves.

    Each output is written in the format of its extension. With none, the table goes to standard
    error at the end. In a worker, and while a recording is open, the result is inert.

    `save_every` and `flush_every` are the seconds between saves of the JSON outputs, and between a
    worker's reports. `max_overhead` is a budget for the cost of timing, in percent. `timeline_size`
    is the bytes that each thread keeps for a timeline. `threads=False` starts no background thread.
    """
    paths = [os.fsdecode(output) for output in outputs]
    return begin(
        _native.Settings(paths, save_every, flush_every, max_overhead, timeline_size, threads)
    )


def begin(settings: _native.Settings) -> Recording:
    global _open
    if _open is not None and _open._pid != os.getpid():
        _open._close()
    elif _open is not None and _open._is_implicit:
        _open.finish()
    recording = Recording()
    if _open is not None or _workers.is_importing_main():
        return recording
    _native.start(settings)
    _open, recording._pid = recording, os.getpid()
    _timed.publish_packages()
    _name_program()
    _workers.patch(recording._patches)
    _fork_warning.patch(recording._patches)

    import atexit

    atexit.unregister(_plan_end)
    atexit.register(_plan_end)
    return recording


def _name_program() -> None:
    """Without this, every profile would be named after the interpreter."""
    script = os.path.basename((getattr(sys, "argv", None) or [""])[0])
    if script.isprintable() and script not in ("", "-", "-c", "-m", "__main__.py"):
        _native.set_metadata("program", script)


def start_implicitly() -> None:
    """Makes sure that workers report, without printing a table at the end."""
    if _open is None or _open._pid != os.getpid():
        start()._is_implicit = True


def _plan_end() -> None:
    """Says how the recording is to end, which it does only after all other exit functions."""
    if _open is not None:
        # Python keeps the exception that ended the program. A prompt keeps any that it has shown.
        has_failed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
        _native.plan_end(is_interrupted=has_failed, is_quiet=_open._is_implicit)
