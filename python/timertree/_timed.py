"""The decorator `timed`, for each kind of thing that it can stand on."""

from __future__ import annotations

import sys
from types import FunctionType

from timertree import _native
from timertree._function import is_timed, wrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from functools import cached_property
    from typing import Any, Protocol, TypeVar, overload

    Target = TypeVar(
        "Target",
        bound=Callable[..., Any] | classmethod[Any, ..., Any] | property | cached_property[Any],
    )

    class Decorator(Protocol):
        def __call__(self, target: Target, /) -> Target: ...


# These modules put functions in users' classes, and some know them again by their identity.
_CLASS_MACHINERY = ("abc", "enum", "typing", "typing_extensions")
_COMPILER_MADE = ("__annotate__", "__annotate_func__")

_NOTHING: Any = object()

# The top-level packages of the timed functions. Views shorten only the names that lie in these.
_packages: set[str] = set()

if TYPE_CHECKING:

    @overload
    def timed(target: Target, /, *, name: str | None = None, wait: bool = False) -> Target: ...
    @overload
    def timed(*, name: str | None = None, wait: bool = False) -> Decorator: ...


def timed(target: Any = _NOTHING, /, *, name: str | None = None, wait: bool = False) -> Any:
    """Times each call of a function, method, property, generator or coroutine.

    The default name is `module.qualname`. `wait` says that the time is spent blocked, not working.

    On a class it times every method and property that the class itself defines, except those that
    are timed already. `name` then stands for the class.
    """
    if name is not None and not isinstance(name, str):
        raise TypeError(f"name must be a str, not {type(name).__name__}")
    if not isinstance(wait, bool):
        raise TypeError(f"wait must be True or False, not {type(wait).__name__}")
    if target is _NOTHING:
        return lambda target: timed(target, name=name, wait=wait)
    if isinstance(target, type):
        for attribute, member in timed_members(target, name, wait).items():
            setattr(target, attribute, member)
        return target
    result = map_functions(target, lambda function: wrap_named(function, name, wait))
    if result is None:
        hint = "; give a name as timed(name=...)" if isinstance(target, str) else ""
        found = type(target).__name__
        raise TypeError(f"timed takes a function, a property or a class, not {found}{hint}")
    return result


def wrap_named(function: Callable[..., Any], name: str | None, wait: bool) -> Any:
    return wrap(function, _default_name(function) if name is None else name, wait)


def map_functions(target: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of `target` in which `change` has replaced each function, or `None` if it has none."""
    if isinstance(target, (staticmethod, classmethod)):
        inner = map_functions(target.__func__, change)
        return None if inner is None else type(target)(inner)
    if isinstance(target, property):
        for part, replace in [("fget", "getter"), ("fset", "setter"), ("fdel", "deleter")]:
            if getattr(target, part) is not None:
                target = getattr(target, replace)(change(getattr(target, part)))
        return target
    functools = sys.modules.get("functools")
    if functools and isinstance(target, functools.cached_property):
        cached = type(target)(change(target.func))
        cached.attrname = target.attrname
        return cached
    return change(target) if callable(target) else None


def timed_members(cls: type, name: str | None, wait: bool) -> dict[str, Any]:
    """The timed form of each method and property of `cls`, by the name of its attribute."""
    prefix = _default_name(cls) if name is None else name
    members = {}
    for attribute, member in list(vars(cls).items()):
        has_changed = False

        def change(function: Any, attribute: str = attribute) -> Any:
            nonlocal has_changed
            if not is_method(function) or is_timed(function) or attribute in _COMPILER_MADE:
                return function
            has_changed = True
            return wrap(function, f"{prefix}.{attribute}", wait)

        member = map_functions(member, change)
        if has_changed:
            members[attribute] = member
    return members


def is_method(function: object) -> bool:
    """Whether this is a function of the user's, perhaps inside a decorator such as `lru_cache`."""
    is_decorated = hasattr(type(function), "__get__") and hasattr(function, "__wrapped__")
    is_function = isinstance(function, FunctionType) or is_decorated
    return is_function and getattr(function, "__module__", None) not in _CLASS_MACHINERY


def _default_name(target: Any) -> str:
    while not hasattr(target, "__qualname__"):
        is_partial = callable(getattr(target, "func", None)) and hasattr(target, "keywords")
        target = target.func if is_partial else type(target)
    module = getattr(target, "__module__", None)
    if not isinstance(module, str):
        return str(target.__qualname__)
    # A spawned worker imports the main script under another name.
    module = "__main__" if module == "__mp_main__" else module
    note_package(module)
    return f"{module}.{target.__qualname__}"


def note_package(dotted_name: str) -> None:
    package = dotted_name.partition(".")[0]
    if package not in _packages:
        _packages.add(package)
        publish_packages()


def publish_packages() -> None:
    if _packages:
        _native.set_metadata("python_packages", " ".join(sorted(_packages)))
