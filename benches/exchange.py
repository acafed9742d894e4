"""Prints the microseconds that ML-Agents takes to bring a worker's timers to its parent."""

import pickle
import sys
import time

from mlagents_envs import timers

FAMILY: int = 10


def spin(micros: int) -> None:
    end = time.perf_counter() + micros / 1e6
    while time.perf_counter() < end:
        pass


def record(names: list[str], micros: int) -> None:
    for first in range(0, len(names), FAMILY):
        with timers.hierarchical_timer(names[first]):
            for name in names[first + 1 : first + FAMILY]:
                with timers.hierarchical_timer(name):
                    if micros > 0:
                        spin(micros)


def main(nodes: int, micros: int, rounds: int) -> None:
    names = [f"node_{node}" for node in range(nodes)]
    parent = timers.TimerNode()
    spent = 0.0
    for _ in range(rounds):
        record(names, micros)
        start = time.perf_counter()
        message = pickle.dumps(timers.get_timer_root())
        timers.reset_timers()
        parent.merge(pickle.loads(message), root_name="workers", is_parallel=True)
        spent += time.perf_counter() - start
    assert parent.children["workers"].children["node_0"].count == rounds
    print(spent * 1e6 / rounds)


main(*map(int, sys.argv[1:]))
