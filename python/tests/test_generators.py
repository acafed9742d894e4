import asyncio
import contextlib
import cProfile
import inspect
import sys
import threading
import time
import traceback
import types

import pytest

import timertree
from timertree import scope, timed

work = timed(lambda: None, name="work")

# A block in a generator is suspended in one way if the generator is timed, and in another if not.
either_way = pytest.mark.parametrize("is_timed", [True, False])


def maybe_timed(is_timed):
    return timed(name="f") if is_timed else lambda function: function


def inside(is_timed, calls, counts):
    return {"f": calls, **{f"f/{path}": n for path, n in counts.items()}} if is_timed else counts


def test_a_generator_counts_once_and_leaves_its_consumer_out():
    @timed(name="items")
    def items():
        for number in range(3):
            work()
            time.sleep(0.002)
            yield number

    def run():
        for _ in items():
            with scope("consume"):
                time.sleep(0.002)

    _, profile = timertree.capture(run)
    node, consume = profile.find("items"), profile.find("consume")
    assert (node.count, profile.find("items", "work").count, consume.count) == (1, 3, 3)
    assert node.total >= 0.0055 and node.elapsed >= 0.95 * (node.total + consume.total)


def test_a_generator_keeps_its_protocol():
    @timed
    def echo():
        try:
            value = yield 1
            yield value
        except KeyError:
            yield "caught"
        return "result"

    def outer():
        yield (yield from echo())

    generator = echo()
    assert inspect.isgeneratorfunction(echo) and inspect.isgenerator(generator)
    assert inspect.getgeneratorstate(generator) == "GEN_CREATED"
    assert (next(generator), generator.send(5), generator.throw(KeyError())) == (1, 5, "caught")
    with pytest.raises(ValueError) as caught:
        generator.throw(ValueError())
    assert [frame.name for frame in traceback.extract_tb(caught.tb)][1:] == ["echo"]
    assert list(outer()) == [1, None, "result"]
    delegating = outer()
    assert (next(delegating), delegating.throw(KeyError())) == (1, "caught")
    delegating.close()
    with pytest.raises(TypeError):
        echo(1)


@either_way
def test_a_block_across_yield_does_not_swallow_the_consumer(counts, is_timed):
    @maybe_timed(is_timed)
    def items():
        with scope("a"), scope("b"):
            for _ in range(3):
                work()
                yield

    def run():
        for _ in zip(items(), items(), strict=True):
            work()

    assert counts(run) == {"work": 3, **inside(is_timed, 2, {"a": 2, "a/b": 2, "a/b/work": 6})}


@either_way
def test_an_abandoned_generator_counts_where_it_ran(counts, is_timed):
    @maybe_timed(is_timed)
    def items():
        with scope("a"):
            yield

    def run():
        generator = items()
        next(generator)
        with scope("elsewhere"):
            del generator
        work()

    counted = {path: count for path, count in counts(run).items() if count}
    assert counted == {"work": 1, "elsewhere": 1, **inside(is_timed, 1, {"a": 1})}


@either_way
def test_a_generator_may_go_on_in_another_thread(counts, is_timed):
    @maybe_timed(is_timed)
    def items():
        with scope("a"):
            yield
            yield

    def run():
        generator = items()
        next(generator)
        thread = threading.Thread(target=list, args=(generator,))
        thread.start()
        thread.join()
        work()

    assert counts(run)["work"] == 1
    assert sys.getprofile() is None


@either_way
def test_tasks_never_nest_in_each_other(counts, is_timed):
    @maybe_timed(is_timed)
    async def task(name):
        with scope(name):
            for _ in range(3):
                await asyncio.sleep(0)
                work()

    async def main():
        await asyncio.gather(task("a"), task("b"), task("a"))

    expected = inside(is_timed, 3, {"a": 2, "a/work": 6, "b": 1, "b/work": 3})
    assert counts(lambda: asyncio.run(main())) == expected
    assert sys.getprofile() is None


@either_way
def test_a_cancelled_task_cleans_up_under_its_own_scopes(counts, is_timed):
    async def inner():
        with scope("inner"):
            try:
                await asyncio.Event().wait()
            finally:
                work()
                await asyncio.sleep(0)
                work()

    @maybe_timed(is_timed)
    async def outer():
        with scope("outer"):
            await inner()

    async def main():
        task = asyncio.create_task(outer())
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.sleep(0)
        work()
        with pytest.raises(asyncio.CancelledError):
            await task

    expected = inside(is_timed, 1, {"outer": 1, "outer/inner": 1, "outer/inner/work": 2})
    assert counts(lambda: asyncio.run(main())) == {"work": 1, **expected}


def test_a_coroutine_keeps_its_protocol_and_its_elapsed_time():
    @timed(name="inner")
    async def inner(value):
        await asyncio.sleep(0.01)
        return value

    @timed(name="legacy")
    @types.coroutine
    def legacy():
        yield

    @timed(name="outer")
    async def outer():
        await legacy()
        return await inner(1) + await asyncio.wait_for(inner(2), 60)

    coroutine = outer()
    assert inspect.iscoroutinefunction(outer) and inspect.iscoroutine(coroutine)
    assert asyncio.iscoroutine(coroutine) and inspect.isawaitable(coroutine)
    result, profile = timertree.capture(asyncio.run, coroutine)
    assert result == 3 and profile.find("outer", "legacy").count == 1
    assert profile.find("outer").elapsed >= 0.019
    with pytest.warns(RuntimeWarning, match="never awaited"):
        outer()


@either_way
def test_an_async_generator_leaves_its_consumer_out(counts, is_timed):
    @maybe_timed(is_timed)
    async def items():
        with scope("a"):
            for number in range(5):
                await asyncio.sleep(0)
                work()
                yield number

    async def consume():
        async with contextlib.aclosing(items()) as generator:
            assert inspect.isasyncgen(generator)
            async for number in generator:
                work()
                if number == 2:
                    break

    async def main():
        await asyncio.gather(consume(), consume())

    assert inspect.isasyncgenfunction(items)
    expected = {"work": 6, **inside(is_timed, 2, {"a": 2, "a/work": 6})}
    assert counts(lambda: asyncio.run(main())) == expected


def test_a_context_manager_opens_a_scope_for_its_user(counts):
    @contextlib.contextmanager
    def phase(name):
        with scope(name):
            yield

    @contextlib.asynccontextmanager
    async def async_phase(name):
        with scope(name):
            await asyncio.sleep(0)
            yield

    async def task():
        with phase("a"), contextlib.ExitStack() as stack:
            stack.enter_context(scope("b"))
            async with async_phase("c"):
                await asyncio.sleep(0)
                work()

    async def main():
        await asyncio.gather(task(), task())

    def run():
        with phase("plain"):
            work()
        asyncio.run(main())

    expected = {"plain": 1, "plain/work": 1, "a": 2, "a/b": 2, "a/b/c": 2, "a/b/c/work": 2}
    assert counts(run) == expected


def test_a_timed_generator_keeps_its_blocks_even_as_a_context_manager(counts):
    @contextlib.contextmanager
    @timed(name="manager")
    def manager():
        with scope("a"):
            yield
            work()

    def run():
        with manager():
            work()

    assert counts(run) == {"manager": 1, "manager/a": 1, "manager/a/work": 1, "work": 1}


def test_blocks_are_suspended_while_a_profiler_runs(counts):
    def items():
        with scope("a"):
            yield

    def run():
        with cProfile.Profile():
            for _ in items():
                work()

    assert counts(run) == {"a": 1, "work": 1}


def test_wait_for_works_across_await():
    async def receive(messages):
        with timertree.wait_for("message", 0):
            await messages.get()

    async def main():
        messages = asyncio.Queue()
        task = asyncio.create_task(receive(messages))
        await asyncio.sleep(0)
        work()
        timertree.sent("message", 0)
        messages.put_nowait(None)
        await task

    _, profile = timertree.capture(asyncio.run, main())
    assert [(node.name, node.count, node.is_wait) for node in profile.root.children] == [
        ("message", 1, True),
        ("work", 1, False),
    ]
