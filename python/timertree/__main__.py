"""`python -m timertree`: records a program and its workers, with no edit to it."""

from __future__ import annotations

import argparse
import atexit
import os

import timertree
from timertree import _native, _targets
from timertree._error import warn
from timertree._program import Program

_EXAMPLES = """examples:
  python -m timertree -o timers.html train.py --epochs 3
  python -m timertree --time sim.Env.step --wait queue.Queue.get -m sim.train
  python -m timertree --mlagents -o timers.html -m mlagents.trainers.learn config.yaml"""


def _dotted_name(text: str) -> str:
    name = text.replace(":", ".")
    if not all(part.isidentifier() for part in name.split(".")):
        raise argparse.ArgumentTypeError(f"{text!r} is not a name such as pkg.mod.Class.method")
    return name


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m timertree",
        usage="%(prog)s [options] (script.py | -m module) [arguments ...]",
        description="Record a Python program and its worker processes.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-o", "--output", action="append", default=[], metavar="FILE",
        help="write this file, in the format of its extension; the default is a table")  # fmt: skip
    add("--time", action="append", default=[], metavar="NAME", type=_dotted_name,
        help="time this function, method, class or module")  # fmt: skip
    add("--wait", action="append", default=[], metavar="NAME", type=_dotted_name,
        help="like --time, for time that is spent blocked")  # fmt: skip
    add("--mlagents", action="store_true", help="stand in for the timers of ML-Agents")
    add("--version", action="version", version=f"timertree {timertree.__version__}")
    add("-m", dest="is_module", action="store_true", help="run a module, as python -m does")
    add("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    arguments = options.program[1:] if options.program[:1] == ["--"] else options.program
    if not arguments:
        parser.error("name a script, or a module after -m")
    try:
        program = Program(arguments, options.is_module)
        timertree.start(*options.output)
        if options.mlagents:
            timertree.mlagents.install()
    except (timertree.Error, ImportError, OSError, ValueError) as error:
        _native.plan_end(is_interrupted=True, is_quiet=True)
        parser.error(str(error))
    names = dict.fromkeys(options.time, False) | dict.fromkeys(options.wait, True)
    spellings = {name: program.spellings(name) for name in names}
    atexit.register(_report_unmatched, spellings, os.getpid())
    # A class's methods get its kind unless they are timed already, so longer names go first.
    for name in sorted(names, key=len, reverse=True):
        for spelling in spellings[name]:
            _targets.time_by_name(spelling, names[name])
    has_own_targets = any(it[-1].startswith("__main__") for it in spellings.values())
    program.run(announces_definitions=has_own_targets)


def _report_unmatched(spellings: dict[str, list[str]], pid: int) -> None:
    problems = {
        name: [_targets.targets[it].problem for it in spellings[name]] for name in spellings
    }
    unmatched = {name: found[-1] for name, found in problems.items() if None not in found}
    if not unmatched or os.getpid() != pid:
        return
    # A module that only workers import shows in their reports.
    timertree.flush()
    recorded = [f".{row['name']}." for row in timertree.snapshot().rows()]
    for name, problem in unmatched.items():
        if not any(f".{name}." in scope for scope in recorded):
            warn(f"{name} matches nothing: {problem}")


if __name__ == "__main__":
    main()
