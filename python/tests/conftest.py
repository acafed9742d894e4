import os
import subprocess
import sys
import textwrap

import pytest

import timertree

# Every program has these. `work` is the timed function whose calls are counted.
PRELUDE = """\
import multiprocessing, os, signal, subprocess, sys, threading, time
import timertree

@timertree.timed
def work(value=None):
    return value

def repeat(times):
    for _ in range(times):
        work()

def wait_for_file(name):
    while not os.path.exists(name):
        time.sleep(0.005)

"""


def counts_of(profile):
    """The count at each path, without modules and enclosing functions in the names."""
    counts, pending = {}, [("", child) for child in profile.root.children]
    while pending:
        above, node = pending.pop()
        name = node.name.rpartition("<locals>.")[2].removeprefix("__main__.")
        counts[above + name] = counts.get(above + name, 0) + node.count
        pending += [(f"{above}{name}/", child) for child in node.children]
    return counts


@pytest.fixture
def counts():
    """Calls a function, and returns the counts of what it recorded."""
    return lambda function: counts_of(timertree.capture(function)[1])


class Folder:
    """A place to run programs in. In them every warning is an error."""

    def __init__(self, path):
        self.path = path
        self.environment = {
            **{name: value for name, value in os.environ.items() if "TIMERTREE" not in name},
            "PYTHONWARNINGS": "error",
            # A loaded machine must not make a parent give up on a worker.
            "TIMERTREE_DEADLINE_MS": "30000",
        }

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text))

    def python(self, *arguments, status=0, is_quiet=True):
        command = [sys.executable, *arguments]
        options = {"cwd": self.path, "env": self.environment, "timeout": 120}
        result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert result.returncode == status, result.stderr
        assert not (is_quiet and result.stderr), result.stderr
        return result

    def run(self, main, definitions="", method=None, **options):
        """Runs `main` as the guarded part of a script."""
        main = textwrap.dedent(main)
        if method:
            main = f"multiprocessing.set_start_method({method!r})\n{main}"
        guarded = 'if __name__ == "__main__":\n' + textwrap.indent(main, "    ")
        self.write("main.py", f"{PRELUDE}{textwrap.dedent(definitions)}\n{guarded}")
        return self.python("main.py", **options)

    def profile(self, name="t.json"):
        return timertree.Profile.load(self.path / name)

    def counts(self, name="t.json"):
        return counts_of(self.profile(name))

    def outputs(self):
        return sorted(path.name for path in self.path.glob("*.json"))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture(params=["fork", "spawn", "forkserver"])
def method(request):
    return request.param
