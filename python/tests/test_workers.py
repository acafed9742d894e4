import pytest


def assert_healthy(folder):
    assert folder.outputs() == ["t.json"]
    profile = folder.profile()
    assert not [row for row in profile.rows() if row["lost"]]
    assert not [finding for finding in profile.findings() if "expected" in finding.text]


def test_processes_report_in_their_own_groups(folder, method):
    main = """
        # A fork server that runs already has no variable of ours.
        early = multiprocessing.Process(target=repeat, args=(1000,))
        early.start(), early.join()
        with timertree.start("t.json"), timertree.scope("train"):
            work()
            processes = [multiprocessing.Process(target=repeat, args=(n,)) for n in (10, 20)]
            with timertree.workers("env"):
                processes[0].start(), processes[1].start()
            processes.append(Parent())
            processes[2].start()
            [process.join() for process in processes]
            assert [process.exitcode for process in processes] == [0, 0, 3]
    """
    definitions = """
        class Parent(multiprocessing.Process):
            def run(self):
                # Neither of these is waited for here.
                multiprocessing.Process(target=repeat, args=(7,)).start()
                threading.Timer(0.05, work).start()
                with timertree.start("ignored.json"):
                    work()
                sys.exit(3)
    """
    folder.run(main, definitions, method)
    counts = folder.counts()
    assert (counts["train/work"], counts["train/env"], counts["train/env/work"]) == (1, 2, 30)
    assert (counts["train/workers/work"], counts["train/workers/workers/work"]) == (1, 7)
    assert counts["train/workers/Thread/work"] == 1
    assert list(folder.profile().find("train", "env").workers.shares) == ["env#0", "env#1"]
    assert_healthy(folder)


def test_pools_give_exact_counts_however_they_end(folder, method):
    main = """
        from concurrent.futures import ProcessPoolExecutor
        import warnings
        with timertree.start("t.json"):
            with timertree.workers("terminated"), multiprocessing.Pool(2) as pool:
                pool.map(work, range(50))
            # From here on pools fork beside their own threads, of which Python rightly warns.
            warnings.filterwarnings("ignore", ".*multi-threaded")
            with timertree.scope("setup"), timertree.workers("renewed"):
                pool = multiprocessing.Pool(1, maxtasksperchild=2)
            pool.map(work, range(5), chunksize=1)
            pool.close(), pool.join()
            with timertree.workers("executor"):
                executor = ProcessPoolExecutor(2)
            with executor, timertree.scope("later"):
                assert list(executor.map(work, range(30))) == list(range(30))
    """
    folder.run(main, method=method)
    counts = {path: n for path, n in folder.counts().items() if path.endswith("work")}
    assert counts == {"terminated/work": 50, "setup/renewed/work": 5, "executor/work": 30}
    assert_healthy(folder)


def test_a_pool_may_outlive_the_recording(folder, method):
    main = """
        recording = timertree.start("t.json")
        pool = multiprocessing.Pool(1)
        pool.map(work, range(40))
        began = time.monotonic()
        assert recording.finish().find("workers", "work").count == 40
        assert time.monotonic() - began < 15, "finish waited for an idle worker"
        assert pool.map(work, [1]) == [1]
        pool.close(), pool.join()

        # These workers may not even have started when the recording ends.
        with timertree.start("t.json"):
            pool = multiprocessing.Pool(2)
        assert pool.map(work, [1, 2]) == [1, 2]
        pool.close(), pool.join()
    """
    folder.run(main, method=method)
    assert_healthy(folder)


def test_a_recording_without_with_ends_at_exit_after_its_processes(folder, method):
    definitions = """
        # A spawned child runs this line too.
        timertree.start("t.json")

        def serve():
            repeat(5)
            open("ready", "w").close()
            time.sleep(600)

        def late():
            time.sleep(0.1)
            repeat(3)
    """
    main = """
        multiprocessing.Process(target=serve, daemon=True).start()
        multiprocessing.Process(target=late).start()
        wait_for_file("ready")
    """
    folder.run(main, definitions, method)
    assert folder.counts() == {"workers": 2, "workers/work": 8}
    assert_healthy(folder)


def test_a_worker_that_raises_reports_and_one_that_is_killed_is_lost(folder):
    definitions = """
        def fail():
            work()
            raise KeyError("in the worker")

        def die():
            work()
            timertree.flush()
            os.kill(os.getpid(), signal.SIGKILL)
    """
    main = """
        with timertree.start("t.json"):
            for target in (fail, die):
                process = multiprocessing.Process(target=target)
                process.start(), process.join()
                print(process.exitcode)
    """
    result = folder.run(main, definitions, "fork", is_quiet=False)
    assert result.stdout.split() == ["1", "-9"] and "KeyError: 'in the worker'" in result.stderr
    assert folder.counts()["workers/work"] == 2
    assert folder.profile().find("workers").workers.lost == 1


def test_a_subprocess_reports_if_it_calls_start_and_others_leave_no_trace(folder):
    main = """
        child = [sys.executable, "-c", "import main; main.timertree.start('own.json'); main.repeat(4)"]
        with timertree.start("t.json"):
            with timertree.scope("tools"):
                subprocess.run(["true"], check=True)
            subprocess.run(child, check=True)
            with timertree.workers("env"):
                subprocess.run(child, check=True, env=dict(os.environ))
            assert not os.path.exists("own.json")
            subprocess.run(child, check=True, env={**os.environ, "TIMERTREE_PARENT": ""})
    """
    folder.run(main)
    expected = {"subprocesses": 1, "subprocesses/main.work": 4, "env": 1, "env/main.work": 4}
    assert folder.counts() == {"tools": 1, **expected}
    assert folder.counts("own.json") == {"main.work": 4}


def test_the_pools_of_joblib_report(folder):
    pytest.importorskip("joblib")
    folder.environment["PYTHONWARNINGS"] = "default"
    folder.run("""
        import joblib
        with timertree.start("t.json"), timertree.workers("jobs"):
            joblib.Parallel(2)(joblib.delayed(work)(n) for n in range(25))
    """)
    assert folder.counts()["jobs/work"] == 25
    assert_healthy(folder)


def test_reset_and_the_switch_reach_workers(folder):
    main = """
        with timertree.start("t.json"), multiprocessing.Pool(1) as pool:
            pool.map(work, range(9))
            timertree.reset()
            pool.map(work, range(4))
            timertree.set_enabled(False)
            timertree.flush()
            assert timertree.snapshot().find("workers", "work").count == 4
            pool.map(work, range(100))
    """
    folder.run(main, method="fork")
    assert folder.counts()["workers/work"] == 4


def test_workers_report_without_threads(folder, method):
    main = """
        with timertree.start("t.json", threads=False):
            assert len(os.listdir("/proc/self/task")) == 1
            with multiprocessing.Pool(2) as pool:
                pool.map(work, range(20))
    """
    folder.run(main, method=method)
    assert folder.counts()["workers/work"] == 20


def test_a_plain_fork_leaves_the_outputs_to_the_parent(folder):
    folder.run("""
        with timertree.start("t.json"):
            work()
            if (child := os.fork()) == 0:
                repeat(5)
                sys.exit()
            assert os.waitpid(child, 0)[1] == 0
    """)
    assert (folder.outputs(), folder.counts()) == (["t.json"], {"work": 1})


def test_a_fork_beside_the_programs_own_thread_still_warns(folder):
    folder.run("""
        import warnings
        timertree.start("t.json")
        threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            if os.fork() == 0:
                os._exit(0)
        assert len(caught) == (sys.version_info >= (3, 12))
    """)


def test_an_extension_shows_under_its_python_caller(folder, method):
    pytest.importorskip("timertree_example")
    definitions = """
        import timertree_example

        @timertree.timed
        def search(limit):
            return timertree_example.count_primes(limit)
    """
    main = """
        assert timertree_example.count_primes(10) == 4
        timertree.reset()
        with timertree.start("t.json"), multiprocessing.Pool(2) as pool:
            search(100)
            pool.map(search, [50] * 4)
    """
    folder.run(main, definitions, method)
    profile = folder.profile()
    assert profile.find("search", "count_primes", "is_prime").count == 100
    assert profile.find("workers", "search", "count_primes", "is_prime").count == 200
