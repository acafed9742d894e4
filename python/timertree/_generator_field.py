"""Finds the field of a thread's state that tells whether a generator is running.

`src/ffi/thread_state.rs` says what it is for.
"""

from __future__ import annotations

from timertree import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def find_generator_field() -> None:
    """Looks, from inside a generator, for the words of the state that point into that generator."""

    def probe() -> Iterator[list[int]]:
        # Only the object's fixed part is searched, because the generator's frame may follow it.
        yield _native.fields_pointing_into(generator, type(generator).__basicsize__)

    generator = probe()
    fields = next(generator)
    # In some versions the fixed part takes in the start of the frame, and the pointer to the current
    # frame comes earlier in the state than the wanted one.
    if fields:
        _native.set_generator_field(fields[-1])
