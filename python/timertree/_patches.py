"""Changing other modules, now or when they are imported, in a way that can be undone."""

from __future__ import annotations

import sys
from types import FunctionType, ModuleType

from timertree._function import is_timed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from importlib.machinery import ModuleSpec
    from typing import Any

    Callback = Callable[[Any], None]


class Patches:
    """A set of changes. It imports nothing: it waits on `sys.meta_path` for the program to."""

    def __init__(self) -> None:
        self._replaced: list[tuple[Any, str, Any, Any]] = []
        self._waiting: dict[str, list[Callback]] = {}

    def wrap(self, owner: Any, name: str, wrapper: Callable[[Any], Any]) -> None:
        """Replaces a function by what `wrapper` makes of it, under the same name and signature."""
        original = getattr(owner, name)
        new = wrapper(original)
        for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
            setattr(new, attribute, getattr(original, attribute))
        new.__wrapped__ = original
        setattr(owner, name, new)
        self._replaced.append((owner, name, original, new))

    def when_imported(self, module: str, callback: Callback) -> None:
        """Calls `callback` with the module, as soon as that is imported."""
        if sys.modules.get(module) is not None:
            callback(sys.modules[module])
            return
        self._waiting.setdefault(module, []).append(callback)
        if self not in sys.meta_path:
            sys.meta_path = [self, *sys.meta_path]

    def undo(self) -> None:
        """A wrapper that others have wrapped since stays, so each must know when to do nothing."""
        self._waiting.clear()
        # Another thread may be walking the list, so it is replaced and not changed.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        while self._replaced:
            owner, name, original, new = self._replaced.pop()
            if getattr(owner, name) is new:
                setattr(owner, name, original)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        finders = list(sys.meta_path)
        if name not in self._waiting or self not in finders:
            return None
        for finder in finders[finders.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader, self)  # type: ignore[assignment]
                return spec
        return None

    def imported(self, name: str, module: object) -> None:
        for callback in self._waiting.pop(name, []):
            callback(module)


class _Loader:
    """Stands for the real loader until the module runs."""

    def __init__(self, loader: Any, patches: Patches) -> None:
        self._loader, self._patches = loader, patches

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        name = module.__spec__.name
        module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._patches.imported(name, sys.modules.get(name, module))


def rebind(replacements: list[tuple[object, object]]) -> None:
    """Gives the new value to each module that has taken an old one, as with `from a import b`."""
    new_by_id = {id(old): new for old, new in replacements}
    for namespace in {id(namespace): namespace for namespace in _namespaces()}.values():
        if not str(namespace.get("__name__")).startswith("timertree."):
            for name, value in list(namespace.items()):
                if id(value) in new_by_id:
                    namespace[name] = new_by_id[id(value)]


def _namespaces() -> Iterator[dict[str, Any]]:
    for module in list(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            # `vars` would make a lazy module load.
            yield object.__getattribute__(module, "__dict__")
    yield from _main_namespaces()


def _main_namespaces() -> Iterator[dict[str, Any]]:
    """The main script's globals. In a spawned worker, `__main__` holds only a copy of them."""
    copy = vars(sys.modules["__main__"])
    yield copy
    for value in list(copy.values()):
        for member in list(vars(value).values()) if issubclass(type(value), type) else [value]:
            function = member._timing[0] if is_timed(member) else member
            if type(function) is FunctionType and function.__module__ == "__mp_main__":
                yield function.__globals__
