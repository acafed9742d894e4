"""The `timertree` command, which the extension module holds."""

import signal
import sys

from timertree import _native


def main() -> int:
    # Python would only note Ctrl-C, and act on it once the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["timertree", *sys.argv[1:]])
