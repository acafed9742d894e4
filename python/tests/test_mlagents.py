"""These need only the timers of ML-Agents. `test_real_programs.py` runs its whole trainer."""

import importlib.util
import json

import pytest

pytestmark = pytest.mark.skipif(
    importlib.util.find_spec("mlagents_envs") is None, reason="needs mlagents-envs"
)

# It uses the timers as the trainer does: workers send their tree and reset it at every step.
TRAINER = """
    import json, multiprocessing, sys
    from mlagents_envs.timers import *

    class Env:
        @timed
        def step(self):
            with hierarchical_timer("communicator.exchange"):
                pass

    def worker(connection):
        for _ in range(5):
            Env().step()
            connection.send(get_timer_root())
            reset_timers()

    def main():
        context = multiprocessing.get_context(sys.argv[1])
        pipes = [context.Pipe() for _ in range(2)]
        processes = [context.Process(target=worker, args=(pipe[1],)) for pipe in pipes]
        [process.start() for process in processes]
        for _ in range(5):
            with hierarchical_timer("merge") as node:
                for pipe in pipes:
                    node.merge(pipe[0].recv(), root_name="worker_root", is_parallel=True)
        [process.join() for process in processes]
        set_gauge("reward", 2.5), set_gauge("reward", float("nan")), add_metadata("version", "1")
        with open("timers.json", "w") as file:
            json.dump(get_timer_tree(), file)

    if __name__ == "__main__":
        main()
"""
STEP = "workers/Env.step"
COUNTS = {"merge": 5, "workers": 2, STEP: 10, f"{STEP}/communicator.exchange": 10}


def test_an_unedited_trainer_gets_exact_counts_and_writes_its_own_file(folder, method):
    folder.write("learn.py", TRAINER)
    folder.python("-m", "timertree", "--mlagents", "-o", "t.json", "learn.py", method)
    assert folder.counts() == folder.counts("timers.json") == COUNTS
    assert folder.profile().find("workers", "Env.step", "communicator.exchange").is_wait
    tree = json.loads((folder.path / "timers.json").read_text())
    assert tree["gauges"]["reward"]["count"] == 1 and tree["children"]["merge"]["count"] == 5
    assert {"version", "timer_format_version", "command_line_arguments"} <= set(tree["metadata"])


@pytest.mark.parametrize("start", ["", 'timertree.start("t.json")'])
def test_install_works_after_the_import_with_or_without_a_recording(folder, start):
    folder.write("learn.py", TRAINER)
    folder.write(
        "main.py", f"import learn, timertree\ntimertree.mlagents.install()\n{start}\nlearn.main()"
    )
    folder.python("main.py", "fork")
    assert folder.counts("timers.json") == COUNTS
    assert ("t.json" in folder.outputs()) == bool(start)


def test_every_public_name_stays_and_an_own_stack_works_as_before(folder):
    folder.run("""
        from mlagents_envs import timers
        names = [name for name, it in vars(timers).items() if getattr(it, "__module__", "") == timers.__name__]
        names = [name for name in names if not name.startswith("_")] + ["TIMER_FORMAT_VERSION"]
        timertree.mlagents.install()
        assert all(getattr(timers, name) is getattr(timertree.mlagents, name) for name in names)

        stack = timers.TimerStack()
        with timers.hierarchical_timer("own", stack), timers.hierarchical_timer("shared"):
            timers.set_gauge("gauge", 1, stack)
        assert list(timers.get_timer_tree(stack)["children"]) == ["own"]
        root = timers.get_timer_root()
        assert isinstance(root, timers.TimerNode) and list(root.children) == ["shared"]
        timers.merge_gauges(stack.gauges)
        assert timertree.snapshot().gauge("gauge").value == 1
    """)
