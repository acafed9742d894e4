"""Running a script or a module as `python` itself would."""

from __future__ import annotations

import ast
import builtins
import importlib.machinery
import os
import pkgutil
import runpy
import shutil
import sys
from types import CodeType, ModuleType
from typing import Any

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_ANNOUNCEMENT = "__import__('timertree._targets')._targets.note_definition()"


class Program:
    """Takes over `sys.argv`, `sys.path[0]` and `__main__`, so that spawned workers find the script."""

    def __init__(self, arguments: list[str], is_module: bool) -> None:
        self._module_name = arguments[0] if is_module else None
        self._path = arguments[0]
        if not is_module and not os.path.exists(self._path):
            # An installed command, such as `mlagents-learn`, is a script too.
            self._path = shutil.which(self._path) or self._path
            os.stat(self._path)
        self._is_file = not is_module and pkgutil.get_importer(self._path) is None
        sys.argv = [self._path, *arguments[1:]]
        if not is_module:
            path = os.path.realpath(self._path)
            has_first = not getattr(sys.flags, "safe_path", False)
            if has_first or not self._is_file:
                sys.path[:has_first] = [os.path.dirname(path) if self._is_file else path]
        self._main = sys.modules["__main__"] = ModuleType("__main__")
        vars(self._main)["__builtins__"] = builtins

    def spellings(self, name: str) -> list[str]:
        """The name, and what it is called in `__main__` if it may be the program's own."""
        own = self._module_name or os.path.splitext(os.path.basename(self._path))[0]
        if name == own or name.startswith(f"{own}."):
            return [name, "__main__" + name.removeprefix(own)]
        return [name]

    def run(self, announces_definitions: bool) -> None:
        try:
            exec(self._load(announces_definitions), vars(self._main))  # noqa: S102
        except Exception as error:  # noqa: BLE001 (it is printed as Python would print it)
            traceback = error.__traceback__
            while traceback and traceback.tb_frame.f_globals is globals():
                traceback = traceback.tb_next
            sys.last_value = error.with_traceback(traceback)
            sys.excepthook(type(error), error, traceback)
            sys.exit(1)

    def _load(self, announces_definitions: bool) -> CodeType:
        """Gives `__main__` its attributes, and returns its code."""
        loader: Any
        if self._is_file:
            path = os.path.abspath(self._path)
            loader = importlib.machinery.SourceFileLoader("__main__", path)
            vars(self._main).update(__file__=path, __loader__=loader, __cached__=None)
            source = loader.get_data(path)
        else:
            spec, code = self._find_module()
            path, loader = spec.origin, spec.loader
            vars(self._main).update(
                __file__=path, __loader__=loader, __package__=spec.parent, __spec__=spec
            )
            if self._module_name:
                sys.argv[0] = path
            source = loader.get_source(spec.name) if announces_definitions else None
            if source is None:
                return code
        if announces_definitions:
            source = ast.parse(source, path)
            _announce_definitions(source)
        compiled: CodeType = compile(source, path, "exec", dont_inherit=True)
        return compiled

    def _find_module(self) -> tuple[Any, CodeType]:
        # The public functions of `runpy` would put `__main__` back when the code returns, while the
        # program's threads and exit functions still need it. `pdb` uses these for the same reason.
        internals: Any = runpy
        try:
            if self._module_name:
                _, spec, code = internals._get_module_details(self._module_name, internals._Error)
            else:
                _, spec, code = internals._get_main_module_details(internals._Error)
        except internals._Error as error:
            sys.exit(f"{sys.executable}: {error}")
        return spec, code


def _announce_definitions(module: ast.Module) -> None:
    """Adds a call after each definition at the top level. Line numbers stay as they are."""
    body = []
    for statement in module.body:
        body.append(statement)
        if isinstance(statement, _DEFINITIONS):
            call = ast.parse(_ANNOUNCEMENT).body[0]
            for node in ast.walk(call):
                ast.copy_location(node, statement)
            body.append(call)
    module.body = body
