"""Runs the scripts of ml_agents.rs through the timers of ML-Agents, on a fake clock."""

import copy
import itertools
import json
import sys

from mlagents_envs import timers


class Clock:
    nanos = 0
    stamps = itertools.count()

    def perf_counter(self):
        return self.nanos / 1e9

    def time(self):
        return next(self.stamps)


def run(steps, stack, reports):
    for kind, *arguments in steps:
        if kind == "scope":
            with timers.hierarchical_timer(arguments[0], stack):
                run(arguments[1], stack, reports)
        elif kind == "gauge":
            timers.set_gauge(*arguments, stack)
        elif kind == "pass":
            timers.time.nanos += arguments[0]
        elif reports:
            root, gauges = copy.deepcopy(reports[arguments[0]])
            stack.stack[-1].merge(root, root_name="workers", is_parallel=True)
            timers.merge_gauges(gauges, stack)


def record(steps, reports):
    stack = timers.TimerStack()
    run(steps, stack, reports)
    return stack


def tree(case):
    timers.time = Clock()
    workers = (record(steps, []) for steps in case["workers"])
    reports = [(stack.get_root(), stack.gauges) for stack in workers]
    return timers.get_timer_tree(record(case["parent"], reports))


json.dump([tree(case) for case in json.load(sys.stdin)], sys.stdout)
