"""`--time` and `--wait`: timing code by its name, once the program has imported it."""

from __future__ import annotations

import sys
from types import FunctionType, ModuleType

from timertree import _workers
from timertree._function import is_timed, wrap
from timertree._patches import Patches, rebind
from timertree._timed import is_method, map_functions, note_package, timed_members, wrap_named

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_patches = Patches()

targets: dict[str, Target] = {}


def time_by_name(name: str, is_wait: bool) -> None:
    """Times a function, a method, a class or a module, here and in workers."""
    if name in targets:
        return
    _workers.setups.append((time_by_name, (name, is_wait)))
    target = targets[name] = Target(name, is_wait)
    parts = name.split(".")
    # The name does not say where the module ends and the class begins, so each prefix gets a try.
    for length in range(1, len(parts) + 1):
        _patches.when_imported(".".join(parts[:length]), lambda _: target.try_to_time())


def note_definition() -> None:
    """The main script calls this after each of its definitions, since its import never ends."""
    for name, target in targets.items():
        if name.partition(".")[0] == "__main__":
            target.problem = f"{name} was not defined"
            target.try_to_time()


class Target:
    def __init__(self, name: str, is_wait: bool) -> None:
        self.name, self.is_wait = name, is_wait
        self._replaced: list[tuple[object, object]] = []
        # Why the target is not timed. It is `None` once it is.
        self.problem: str | None = f"the program did not import {name.partition('.')[0]}"

    def try_to_time(self) -> None:
        if self.problem is None:
            return
        parts = self.name.split(".")
        owner: Any = None
        found: Any = sys.modules.get(parts[0])
        if found is None:
            return
        for length, part in enumerate(parts[1:], start=2):
            # A package may hide a module behind a function of the same name.
            owner, module = found, sys.modules.get(".".join(parts[:length]))
            found = _member(owner, part)
            if found is None or (module is not None and length < len(parts)):
                found = module
            if found is None:
                self.problem = f"{'.'.join(parts[: length - 1])} has no {part}"
                return
        try:
            self.problem = self._time(owner, parts[-1], found)
        except (AttributeError, TypeError) as error:
            self.problem = f"it cannot be replaced: {error}"
        if self._replaced:
            rebind(self._replaced)
            self._replaced = []

    def _time(self, owner: Any, attribute: str, found: Any) -> str | None:
        """Returns the problem, if there is one."""
        if isinstance(found, ModuleType):
            members = {
                name: member
                for name, member in vars(found).items()
                if isinstance(member, (type, FunctionType)) and member.__module__ == found.__name__
            }
            problems = [self._time(found, name, member) for name, member in members.items()]
            return None if None in problems else "it defines no function or class"
        if isinstance(found, type):
            members = timed_members(found, None, self.is_wait)
            for name, member in members.items():
                setattr(found, name, member)
            has_methods = members or any(map(is_method, vars(found).values()))
            return None if has_methods else "it has no methods that are written in Python"
        # An inherited method is timed for this class alone, and named after it.
        is_inherited = isinstance(owner, type) and attribute not in vars(owner)
        given = self.name if self.name.endswith(f".{attribute}") else f"{self.name}.{attribute}"
        timed = map_functions(found, lambda function: self._wrap(function, given, is_inherited))
        if timed is None:
            return "it is no function, class or module"
        setattr(owner, attribute, timed)
        if isinstance(owner, ModuleType) and timed is not found:
            self._replaced.append((found, timed))
        return None

    def _wrap(self, function: Any, given_name: str, is_inherited: bool) -> Any:
        if not is_timed(function):
            note_package(given_name)
            # A decorator that does not copy names leaves one such as `retry.<locals>.wrapper`.
            has_own_name = not is_inherited and "<" not in getattr(function, "__qualname__", "<")
            return wrap_named(function, None if has_own_name else given_name, self.is_wait)
        inner, old_name, was_wait = function._timing
        return wrap(inner, old_name, True) if self.is_wait and not was_wait else function


def _member(owner: Any, name: str) -> Any:
    """Unlike `getattr`, this gives a property or a class method as it is stored."""
    if isinstance(owner, type):
        return next((vars(cls)[name] for cls in owner.__mro__ if name in vars(cls)), None)
    return getattr(owner, "__dict__", {}).get(name)
