"""The package's own exception, and its warnings."""

import sys


class Error(Exception):
    """A profile cannot be read or written. The message names the file and the cause."""

    __module__ = "timertree"


def warn(text: str) -> None:
    """Writes one line to standard error, as the library does. It never raises."""
    try:
        sys.stderr.write(f"timertree: {text}\n")
    except (AttributeError, OSError, ValueError):
        pass
