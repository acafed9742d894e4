"""What makes a timed function pass for the function that it wraps.

The call itself is in `src/ffi/function.rs`, whose type derives from `FunctionProxy`.
"""

from __future__ import annotations

import sys
from types import FunctionType, MethodType

from timertree import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_COPIED = ("__module__", "__name__", "__qualname__", "__doc__")

# These are set on the real function, where they have their effect.
_PASSED_ON = ("__annotate__", "__annotations__", "__code__", "__defaults__", "__kwdefaults__")

# Python makes class methods of these by itself, but only if they are real functions.
_IMPLICIT_CLASS_METHODS = ("__init_subclass__", "__class_getitem__")


class FunctionProxy:
    """`_timing` holds the real function, the name of its scope, and whether it is a wait."""

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # `inspect` asks with `isinstance`, which trusts this answer. So does cloudpickle, which would
        # then rebuild a plain function from the code, and lose the timer.
        caller = sys._getframe().f_back
        is_pickler = caller is not None and caller.f_code.co_name == "reducer_override"
        is_function = not is_pickler and isinstance(self._timing[0], FunctionType)
        return FunctionType if is_function else type(self)

    def __getattr__(self, name: str) -> Any:
        if name == "_timing":
            raise AttributeError(name)
        return getattr(self._timing[0], name)

    def __setattr__(self, name: str, value: object) -> None:
        if name in _PASSED_ON:
            setattr(self._timing[0], name, value)
        else:
            object.__setattr__(self, name, value)

    def __set_name__(self, owner: type, name: str) -> None:
        function = self._timing[0]
        if name in _IMPLICIT_CLASS_METHODS:
            setattr(owner, name, classmethod(self))  # type: ignore[arg-type]
        elif hasattr(type(function), "__set_name__"):
            function.__set_name__(owner, name)

    def __repr__(self) -> str:
        return repr(self._timing[0])

    def __copy__(self) -> FunctionProxy:
        return self

    def __deepcopy__(self, memo: object) -> FunctionProxy:
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Goes by name where a plain function would, and otherwise carries the real function."""
        # cloudpickle sends more by value than pickle does: all of `__main__`, for one.
        caller = sys._getframe().f_back
        decide = caller and caller.f_globals.get("_should_pickle_by_reference")
        if _is_found_by_name(self) and (not decide or decide(self)):
            return str(self.__qualname__)
        state = {name: value for name, value in vars(self).items() if name != "_timing"}
        return wrap, self._timing, state


def _is_found_by_name(proxy: FunctionProxy) -> bool:
    found: object = sys.modules.get(proxy.__module__)
    for part in getattr(proxy, "__qualname__", "").split("."):
        found = getattr(found, part, None)
    return found is proxy


def _is_partial(function: object) -> bool:
    return isinstance(function, getattr(sys.modules.get("functools"), "partial", ()))


def _code_flags(function: Any) -> int:
    """The flags that say whether a call makes a generator or a coroutine."""
    while isinstance(function, MethodType) or _is_partial(function):
        function = function.__func__ if isinstance(function, MethodType) else function.func
    return function.__code__.co_flags if isinstance(function, FunctionType) else 0


def _becomes_method(function: object) -> bool:
    if _is_partial(function):
        return sys.version_info >= (3, 14)
    return hasattr(type(function), "__get__") and not isinstance(function, MethodType)


def wrap(function: Callable[..., Any], name: str, is_wait: bool) -> Any:
    """Times `function` as `name`. Saved pickles name this function, so it must stay."""
    flags, binds = _code_flags(function), _becomes_method(function)
    proxy = _native.timed_callable(function, name, is_wait, flags, binds)
    attributes = vars(proxy)
    if isinstance(function, FunctionType):
        attributes.update(vars(function))
    attributes.update({key: getattr(function, key) for key in _COPIED if hasattr(function, key)})
    attributes.update(__wrapped__=function, _timing=(function, name, is_wait))
    return proxy


def is_timed(function: object) -> bool:
    return issubclass(type(function), FunctionProxy)
