import abc
import copy
import dataclasses
import enum
import functools
import gc
import inspect
import pickle
import threading
import traceback
import typing
import weakref

import cloudpickle
import pytest

import timertree
from timertree import scope, timed


@timed
def add(a: int, b: int = 2, *, c: int = 3) -> int:
    """Adds."""
    return a + b + c


@timed
class Counter:
    def bump(self):
        return 1


def test_calls_nest_and_have_their_module_in_the_name():
    def run():
        with scope("outer"), timertree.wait("blocked"):
            return [add(1, c=n) for n in range(3)]

    result, profile = timertree.capture(run)
    assert result == [3, 4, 5]
    node = profile.find("outer", "blocked", "add")
    assert (node.name, node.count) == ("test_functions.add", 3)
    assert profile.find(["outer", "blocked"]).is_wait and not profile.find("outer").is_wait
    assert "└ add " in str(profile)


def test_names_that_are_made_at_run_time_stay_apart(counts):
    def run():
        for number in [*range(1500)] * 3:
            with scope(f"shard {number}"), timertree.wait("shard 0"):
                pass

    recorded = counts(run)
    assert len(recorded) == 3000 and set(recorded.values()) == {3}


def test_a_name_and_a_wait_can_be_given():
    _, profile = timertree.capture(timed(name="nap", wait=True)(lambda: None))
    assert profile.find("nap").is_wait


def test_a_function_keeps_what_inspect_asks_about():
    assert (add.__name__, add.__qualname__, add.__doc__) == ("add", "add", "Adds.")
    assert add.__module__ == __name__ and inspect.isfunction(add) and inspect.isroutine(add)
    assert str(inspect.signature(add)) == "(a: int, b: int = 2, *, c: int = 3) -> int"
    assert inspect.getfullargspec(add).args == ["a", "b"]
    assert typing.get_type_hints(add) == dict.fromkeys(["a", "b", "c", "return"], int)
    assert inspect.getsource(add).startswith("@timed\ndef add")
    assert inspect.ismethod(Counter().bump) and str(inspect.signature(Counter().bump)) == "()"
    assert not inspect.iscoroutinefunction(add) and not inspect.isgeneratorfunction(add)
    assert copy.deepcopy(add) is add and weakref.ref(add)() is add


def test_attributes_can_be_set_and_defaults_take_effect():
    function = timed(lambda value=1: value)
    function.label, function.__defaults__ = "x", (2,)
    assert (function.label, function()) == ("x", 2)


def test_an_exception_passes_with_no_frame_added(counts):
    @timed
    def fail():
        with scope("block"):
            raise KeyError(7)

    def run():
        with pytest.raises(KeyError) as caught:
            fail()
        assert [frame.name for frame in traceback.extract_tb(caught.tb)] == ["run", "fail"]
        add(1)

    assert counts(run) == {"fail": 1, "fail/block": 1, "test_functions.add": 1}


def test_recursion_is_counted_and_its_limit_is_an_ordinary_error(counts):
    @timed
    def down(depth):
        return depth and down(depth - 1)

    assert sum(counts(lambda: down(50)).values()) == 51
    with pytest.raises(RecursionError):
        down(10**9)


def test_recursion_under_a_raised_limit_does_not_overflow_the_stack(folder):
    folder.run("""
        @timertree.timed
        def down():
            down()

        sys.setrecursionlimit(10**7)
        try:
            down()
        except RecursionError:
            pass
    """)


@pytest.mark.parametrize("is_outermost", [True, False])
def test_each_kind_of_method_works_in_either_order(counts, is_outermost):
    def both(kind):
        return lambda it: timed(kind(it)) if is_outermost else kind(timed(it))

    class Box:
        @both(classmethod)
        def make(cls):
            return cls

        @both(staticmethod)
        def double(value):
            return 2 * value

        @both(property)
        def size(self):
            return 3

        @both(functools.cached_property)
        def once(self):
            return 4

        @both(functools.cache)
        def cached(self):
            return 5

    def run():
        box = Box()
        assert (Box.make(), box.make(), Box.double(1), box.double(2)) == (Box, Box, 2, 4)
        assert (box.size, box.once, box.once, box.cached()) == (3, 4, 4, 5)

    expected = {"Box.make": 2, "Box.double": 2, "Box.size": 1, "Box.once": 1, "Box.cached": 1}
    assert counts(run) == expected


def test_a_class_times_its_own_methods_once(counts):
    class Base(abc.ABC):
        def inherited(self):
            pass

        @timed
        def __init_subclass__(cls):
            cls.is_registered = True

        @timed
        @abc.abstractmethod
        def step(self): ...

    @timed
    @dataclasses.dataclass
    class Env(Base):
        size: int
        factory = dict

        def step(self):
            super().inherited()

        @timed(name="own name")
        def named(self):
            pass

        @property
        def area(self):
            return self.size

        @area.setter
        def area(self, value):
            self.size = value

    def run():
        env = Env(1)
        env.step(), env.named(), env.factory()
        env.area += 1

    assert counts(run) == {"Env.__init__": 1, "Env.step": 1, "own name": 1, "Env.area": 2}
    assert Env.is_registered and Base.__abstractmethods__ == {"step"}


def test_enums_and_protocols_can_be_timed(counts):
    @timed(name="Light")
    class Colour(enum.Enum):
        RED = 1

        def shine(self):
            return self.value

    @timed
    class Shape(typing.Protocol):
        def sides(self):
            return 0

    class Square(Shape):
        pass

    assert counts(lambda: (Colour(1).shine(), Square().sides())) == {
        "Light.shine": 1,
        "Shape.sides": 1,
    }


def test_other_callables_do_not_become_methods(counts):
    class Holder:
        length = timed(len)
        bound = timed("a b".split, name="split")

    parse = timed(functools.partial(int, base=2))

    def run():
        assert (Holder().length("abc"), Holder().bound(), parse("11")) == (3, ["a", "b"], 3)

    assert counts(run) == {"builtins.len": 1, "split": 1, "builtins.int": 1}


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickle_goes_by_name(protocol):
    assert pickle.loads(pickle.dumps(add, protocol)) is add
    assert pickle.loads(pickle.dumps(Counter().bump, protocol))() == 1
    assert pickle.loads(pickle.dumps(timed(abs), protocol))(-1) == 1
    assert pickle.loads(pickle.dumps(scope("s"), protocol)) is scope("s")


def test_cloudpickle_carries_a_closure_with_its_timer(counts):
    offset = 5

    @timed(name="closure")
    def down(depth):
        return down(depth - 1) if depth else offset

    loaded = pickle.loads(cloudpickle.dumps(down))
    assert loaded(2) == 5 and sum(counts(lambda: loaded(2)).values()) == 3
    assert pickle.loads(cloudpickle.dumps(add)) is add


def test_cloudpickle_carries_the_functions_and_classes_of_a_script(folder):
    definitions = """
        @timertree.timed
        class Env:
            def step(self):
                work()
    """
    main = """
        import cloudpickle, pathlib
        pathlib.Path("saved").write_bytes(cloudpickle.dumps((work, Env())))
    """
    folder.run(main, definitions)
    folder.write(
        "other.py",
        """
        import pathlib, pickle, timertree
        work, env = pickle.loads(pathlib.Path("saved").read_bytes())
        with timertree.start("t.json"):
            work(), env.step()
        """,
    )
    folder.python("other.py")
    assert folder.counts() == {"work": 1, "Env.step": 1, "Env.step/work": 1}


def test_a_function_in_a_cycle_is_collected():
    def make():
        @timed
        def again():
            return again

        return weakref.ref(again)

    reference = make()
    gc.collect()
    assert reference() is None


def test_threads_keep_their_names_and_exact_counts(folder):
    folder.run("""
        with timertree.start("t.json"):
            threads = [threading.Thread(target=repeat, args=(20_000,), name=name)
                       for name in ["loader-1", "loader-2", None, None]]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
    """)
    profile = folder.profile()
    assert [profile.find(group, "work").count for group in ["loader", "repeat"]] == [40_000] * 2
    assert list(profile.find("loader").workers.shares) == ["loader-1", "loader-2"]
    assert list(profile.find("repeat").workers.shares) == ["Thread-1 (repeat)", "Thread-2 (repeat)"]


def test_a_block_that_another_thread_leaves_does_no_harm(counts):
    def run():
        with scope("outer"):
            thread = threading.Thread(target=scope("outer").__exit__, args=(None, None, None))
            thread.start()
            thread.join()
            add(1)

    assert counts(run) == {"outer": 1, "outer/test_functions.add": 1}


def test_daemon_threads_in_timed_code_let_the_program_end(folder):
    definitions = """
        @timertree.timed
        def spin():
            while True:
                time.sleep(0)

        @timertree.timed
        def items():
            yield spin.__wrapped__()
    """
    main = """
        timertree.start("t.json")
        for target in [spin, lambda: next(items()), lambda: timertree.capture(spin.__wrapped__)]:
            threading.Thread(target=target, daemon=True).start()
        time.sleep(0.05)
    """
    folder.run(main, definitions)
    assert folder.profile().metadata("recording_state") == "finished"


def test_a_lone_surrogate_in_any_name_is_replaced(folder):
    folder.run("""
        name = os.fsdecode(b"caf\\xe9")
        with timertree.start("t.json"):
            with timertree.scope(name), timertree.wait_for(name + " reply", 0):
                timertree.timed(name=name + " call")(len)("")
            with timertree.workers(name + " pool"):
                worker = multiprocessing.get_context("spawn").Process(target=work)
                worker.start()
            thread = threading.Thread(target=work, name=name + " thread")
            thread.start()
            [it.join() for it in (worker, thread)]
            timertree.set_gauge(name, 1)
            timertree.add_counter(name, 2)
            timertree.set_metadata(name, name)
            timertree.sent(name, 0)
            timertree.mark(name)
    """)
    paths = ["_", "_/_ reply", "_/_ reply/_ call", "_ pool", "_ pool/work", "_ thread"]
    paths.append("_ thread/work")
    assert folder.counts() == {path.replace("_", "caf\ufffd"): 1 for path in paths}
    profile, name = folder.profile(), "caf\udce9"
    assert (profile.gauge(name).value, profile.counter(name)) == (1, 2)
    assert profile.metadata(name) == profile.find(name).name == "caf\ufffd"


WRONG_TYPES = [
    lambda: timed(3),
    lambda: timed("name"),
    lambda: timed(None),
    lambda: timed(name=3),
    lambda: timed(wait="yes"),
    lambda: scope(None),
    lambda: scope([]),
    lambda: timertree.wait(),
    lambda: timertree.workers(1),
    lambda: timertree.set_gauge("g", "1"),
    lambda: timertree.add_counter("c", 1.5),
    lambda: timertree.set_metadata("k", None),
    lambda: timertree.merge("g", {}),
    lambda: timertree.capture(1),
    lambda: timertree.start(1),
    lambda: timertree.snapshot().find(1),
    lambda: timertree.Profile.parallel("g", [1]),
    lambda: timertree.Node(),
    lambda: type(add)(),
]
WRONG_VALUES = [
    lambda: timertree.add_counter("c", -1),
    lambda: timertree.sent("s", 2**64),
    lambda: timertree.wait_for("s", -1),
    lambda: timertree.start("timers.jsno"),
    lambda: timertree.start(save_every=0),
    lambda: timertree.start(flush_every=float("nan")),
    lambda: timertree.start(max_overhead=-1),
    lambda: timertree.start(save_every=10**400),
    lambda: timertree.snapshot().root.quantile(-(10**400)),
    lambda: timertree.snapshot().save("timers"),
    lambda: timertree.snapshot().root.quantile(2),
]


@pytest.mark.parametrize("call", WRONG_TYPES + WRONG_VALUES)
def test_a_wrong_argument_is_an_ordinary_error(call):
    with pytest.raises(TypeError if call in WRONG_TYPES else ValueError):
        call()
