import signal

import pytest


def test_an_import_loads_and_patches_nothing_and_finish_undoes_start(folder):
    folder.write(
        "main.py",
        """
        import os, sys
        before = set(sys.modules)
        import timertree
        added = {name for name in set(sys.modules) - before if "timertree" not in name}
        assert added <= {"__future__", "types", "_types", "contextvars", "_contextvars"}, added
        assert len(os.listdir("/proc/self/task")) == 1

        import concurrent.futures.process as futures, multiprocessing, signal, subprocess

        def state():
            with open("/proc/self/status") as status:
                caught = [int(line.split()[1], 16) & 0x7FFFFFFF for line in status if "SigCgt" in line]
            return (
                multiprocessing.Process.start, subprocess.Popen.__init__, os.fork, list(sys.meta_path),
                futures.ProcessPoolExecutor.__init__, dict(os.environ), caught,
                signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM),
            )

        before = state()
        assert not hasattr(multiprocessing.Process.start, "__wrapped__")
        for _ in range(2):
            recording = timertree.start()
            assert state() != before
            assert recording.finish() is recording.finish()
            assert state() == before
        """,
    )
    folder.python("main.py")


def test_the_table_is_printed_only_if_no_output_is_named(folder):
    assert "└ work " in folder.run("timertree.start(); work()", is_quiet=False).stderr
    assert "└ work " in folder.run("with timertree.start(): work()", is_quiet=False).stderr
    folder.environment["TIMERTREE_OUT"] = "t.json"
    folder.run("with timertree.start(): work()")
    assert folder.counts() == {"work": 1}


def test_a_second_recording_is_inert(folder):
    folder.run("""
        with timertree.start("t.json"):
            with timertree.start("second.json"):
                work()
            work()
    """)
    assert (folder.outputs(), folder.counts()) == (["t.json"], {"work": 2})


def test_the_variables_switch_off_and_mute(folder):
    main = 'with timertree.start("t.json"), timertree.scope("kept"): work()'
    folder.environment["TIMERTREE_MUTE"] = "work"
    folder.run(main)
    assert folder.counts() == {"kept": 1}
    folder.environment["TIMERTREE"] = "off"
    folder.run(main)
    assert folder.counts() == {}


def test_an_output_that_cannot_be_written_is_named(folder):
    folder.write("file", "")
    main = """
        try:
            timertree.start("file/t.txt", "t.json").finish()
        except timertree.Error as error:
            print(error)
    """
    assert "file/t.txt" in folder.run(main, is_quiet=False).stdout
    assert folder.outputs() == ["t.json"]


@pytest.mark.parametrize(
    "start", ['with timertree.start("t.json"):', 'if timertree.start("t.json"):']
)
def test_ctrl_c_raises_and_the_outputs_are_written(folder, start):
    definitions = """
        def serve():
            try:
                repeat(3)
                open("ready", "w").close()
                time.sleep(600)
            except KeyboardInterrupt:
                work()

        # Python misses a signal that comes just before a sleep begins, until that sleep is over.
        def wait_until_asleep(process):
            while True:
                with open(f"/proc/{process.pid}/stat") as stat:
                    if stat.read().rpartition(")")[2].split()[0] == "S":
                        return
                time.sleep(0.005)
    """
    main = f"""
        os.setpgid(0, 0)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        {start}
            process = multiprocessing.Process(target=serve)
            process.start()
            try:
                wait_for_file("ready")
                wait_until_asleep(process)
                os.killpg(os.getpid(), signal.SIGINT)
                time.sleep(600)
            finally:
                process.join()
                work()
    """
    result = folder.run(main, definitions, "fork", status=-signal.SIGINT, is_quiet=False)
    assert result.stderr.endswith("KeyboardInterrupt\n") and "timertree:" not in result.stderr
    assert folder.counts() == {"work": 1, "workers": 1, "workers/work": 4}
    assert folder.profile().metadata("recording_state") == "interrupted"


def test_sigterm_writes_the_outputs_and_then_ends_the_process(folder):
    main = """
        timertree.start("t.json")
        work()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(600)
    """
    folder.run(main, status=-signal.SIGTERM)
    assert folder.counts() == {"work": 1}
    assert folder.profile().metadata("recording_state") == "interrupted"


@pytest.mark.parametrize("is_earlier", [True, False])
def test_the_programs_own_handler_runs_in_parent_and_workers(folder, is_earlier):
    definitions = """
        def handler(*_):
            work()
            sys.exit(7)

        def terminate_self():
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(600)
    """
    steps = ["signal.signal(signal.SIGTERM, handler)", 'timertree.start("t.json")']
    main = f"""
        {"; ".join(steps if is_earlier else steps[::-1])}
        process = multiprocessing.Process(target=terminate_self)
        process.start(), process.join()
        assert process.exitcode == 7
        terminate_self()
    """
    folder.run(main, definitions, "fork", status=7)
    assert folder.counts() == {"work": 1, "workers": 1, "workers/work": 1}


@pytest.mark.parametrize("call", ["timertree.flush()", "recording.finish()"])
def test_a_wait_for_a_worker_lets_other_threads_run(folder, call):
    # The stopped worker answers only once the timer's thread has had the GIL.
    main = f"""
        recording = timertree.start("t.json")
        process = multiprocessing.Process(target=serve, daemon=True)
        process.start()
        wait_for_file("ready")
        os.kill(process.pid, signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        threading.Timer(0.1, os.kill, (process.pid, signal.SIGCONT)).start()
        began = time.monotonic()
        {call}
        assert time.monotonic() - began < 20
    """
    definitions = """
        def serve():
            work()
            open("ready", "w").close()
            time.sleep(600)
    """
    folder.run(main, definitions, "fork")
    assert folder.counts()["workers/work"] == 1
