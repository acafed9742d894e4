"""`python -m timertree`."""

import pytest

LIBRARY = """
    class Base:
        def reset(self): pass

    class Env(Base):
        def step(self): return load()
        def render(self): pass

        @property
        def size(self): return 1

    def load(_=None): pass

    def block(): pass

    LIMIT = 3
"""


@pytest.fixture(autouse=True)
def library(folder):
    folder.write("sim/__init__.py", "")
    folder.write("sim/env.py", LIBRARY)


def record(folder, *arguments, **options):
    return folder.python("-m", "timertree", "-o", "t.json", *arguments, **options)


def test_named_code_is_timed_in_the_program_and_its_workers(folder, method):
    folder.write(
        "train.py",
        f"""
        import multiprocessing
        from sim.env import Env, block, load

        def episode(_):
            env = Env()
            env.reset(), env.step(), env.render(), env.size, block()

        if __name__ == "__main__":
            episode(0)
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                pool.map(episode, range(3))
                pool.map(load, range(5))
        """,
    )
    names = [
        "sim.env.Env.step",
        "sim.env.Env.reset",
        "sim.env:Env.size",
        "sim.env.load",
        "train.episode",
    ]
    record(folder, *(f"--time={name}" for name in names), "--wait", "sim.env.block", "train.py")
    inner = ["Env.step", "Env.step/sim.env.load", "Env.reset", "Env.size", "block"]
    episode = ["episode", *(f"episode/sim.env.{path}" for path in inner)]
    counts = folder.counts()
    del counts["workers"]
    in_workers = {f"workers/{path}": 3 for path in episode}
    assert counts == {**dict.fromkeys(episode, 1), **in_workers, "workers/sim.env.load": 5}
    assert folder.profile().find("workers", "episode", "block").is_wait


def test_a_class_and_a_module_time_all_that_they_define(folder):
    folder.write("sim/run.py", "from . import env\nenv.Env().step(), env.Env().reset()")
    record(folder, "--time", "sim.env.Env", "-m", "sim.run")
    assert folder.counts() == {"sim.env.Env.step": 1}
    record(folder, "--time", "sim.env", "--wait", "sim.env.Env.step", "-m", "sim.run")
    assert set(folder.counts()) == {
        "sim.env.Env.step",
        "sim.env.Env.step/sim.env.load",
        "sim.env.Base.reset",
    }
    assert folder.profile().find("Env.step").is_wait


def test_an_inherited_method_is_shortened_and_the_script_names_the_profile(folder):
    folder.write("train.py", "import sim.env\nsim.env.Env().reset(), sim.env.Base().reset()")
    record(folder, "--time", "sim.env.Env.reset", "train.py")
    assert folder.counts() == {"sim.env.Env.reset": 1}
    assert "└ Env.reset " in str(folder.profile())
    assert folder.profile().metadata("program") == "train.py"


def test_a_name_that_matches_nothing_is_reported(folder):
    folder.write("train.py", "import sim.env")
    names = ["sim.env.Env.stpe", "sim.env.LIMIT", "absent.f", "builtins.dict.get", "sim.env.load"]
    result = record(folder, *(f"--time={name}" for name in names), "train.py", is_quiet=False)
    lines = result.stderr.splitlines()
    assert lines[:3] == [
        "timertree: sim.env.Env.stpe matches nothing: sim.env.Env has no stpe",
        "timertree: sim.env.LIMIT matches nothing: it is no function, class or module",
        "timertree: absent.f matches nothing: the program did not import absent",
    ]
    assert len(lines) == 4 and "builtins.dict.get matches nothing: it cannot be" in lines[3]


def test_a_module_that_only_a_worker_imports_is_a_match(folder):
    folder.write(
        "train.py",
        """
        import multiprocessing
        def job():
            import sim.env
            sim.env.load()
        multiprocessing.get_context("fork").Process(target=job).start()
        """,
    )
    record(folder, "--time", "sim.env.load", "train.py")
    assert folder.counts() == {"workers": 1, "workers/sim.env.load": 1}


@pytest.mark.parametrize("program", [["sim/show.py"], ["-m", "sim.show"], ["app"]])
def test_the_program_sees_what_it_would_under_plain_python(folder, program):
    text = """
        "The docstring."
        import os, sys
        print(__name__, __doc__, __package__, __file__, sys.argv, sys.path[0], sys.modules[__name__].os)
        sys.exit(5)
    """
    folder.write("sim/show.py", text)
    folder.write("app/__main__.py", text)
    arguments = [*program, "-o", "x", "--time", "--", "-h"]
    assert record(folder, *arguments, status=5).stdout == folder.python(*arguments, status=5).stdout


@pytest.mark.parametrize("text", ["def f():\n    raise KeyError(1)\nf()", "def ("])
def test_a_failing_program_shows_its_own_traceback_and_is_saved(folder, text):
    folder.write("bad.py", text)
    options = {"status": 1, "is_quiet": False}
    assert record(folder, "bad.py", **options).stderr == folder.python("bad.py", **options).stderr
    assert folder.profile().metadata("recording_state") == "interrupted"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a script"),
        (["missing.py"], "missing.py"),
        (["-o", "t.jsno", "sim/env.py"], "t.jsno"),
        (["--time", "a b", "sim/env.py"], "is not a name"),
    ],
)
def test_a_wrong_command_line_is_explained(folder, arguments, message):
    assert message in record(folder, *arguments, status=2, is_quiet=False).stderr
    assert folder.outputs() == []
