"""Runs a script or a module as `python` would."""

from __future__ import annotations

import builtins
import contextlib
import importlib.machinery
import importlib.util
import opcode
import os
import sys
import types
from collections.abc import Sequence
from typing import Any

_LOOPS = {code for name, code in opcode.opmap.items() if "BACKWARD" in name}


class CannotRun(Exception):
    """There is no such program. `status` is what `python` would exit with."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class Program:
    """Making one takes over `__main__`, which `load` fills and `run` runs."""

    def __init__(self, target: str, is_module: bool, arguments: Sequence[str]) -> None:
        self.target, self.is_module = target, is_module
        self.module = types.ModuleType("__main__")
        self.scope = vars(self.module)
        self.scope["__builtins__"] = builtins
        if sys.version_info < (3, 14):
            self.scope["__annotations__"] = {}
        self._launcher = sys.modules["__main__"]  # it is still running, so it must stay alive
        for name in ("__main__", "__mp_main__"):
            if name in sys.modules:
                sys.modules[name] = self.module
        sys.argv[:] = ["-m" if is_module else target, *arguments]

    def load(self) -> types.CodeType:
        if not sys.flags.safe_path:
            del sys.path[0]
        path = os.path.join(os.getcwd(), self.target)
        if not self.is_module and _holds_modules(path):
            sys.path.insert(0, path)
            if spec := importlib.machinery.PathFinder.find_spec("__main__", [path]):
                return self._load_spec(spec)
            raise CannotRun(f"can't find '__main__' module in {path!r}")
        if not sys.flags.safe_path:
            folder = os.getcwd() if self.is_module else os.path.dirname(os.path.realpath(path))
            sys.path.insert(0, folder)
        if not self.is_module:
            return self._load_file(path)
        code = self._load_spec(_find_module(self.target))
        sys.argv[0] = self.scope["__file__"]
        return code

    def _load_file(self, path: str) -> types.CodeType:
        try:
            with open(path, "rb") as file:
                source = file.read()
        except OSError as error:
            reason = f"[Errno {error.errno}] {error.strerror}"
            raise CannotRun(f"can't open file {path!r}: {reason}", 2) from None
        self._set_file(path, None)
        if path.endswith(".pyc"):
            self.scope["__loader__"] = importlib.machinery.SourcelessFileLoader("__main__", path)
            return self.scope["__loader__"].get_code("__main__")  # type: ignore[no-any-return]
        self.scope["__loader__"] = importlib.machinery.SourceFileLoader("__main__", path)
        return compile_script(source, path, self.scope)

    def _load_spec(self, spec: importlib.machinery.ModuleSpec) -> types.CodeType:
        loader: Any = spec.loader
        self.scope.update(__spec__=spec, __loader__=loader, __package__=spec.parent)
        self._set_file(spec.origin, spec.cached)
        if source := hasattr(loader, "get_source") and loader.get_source(spec.name):
            return compile_script(source, spec.origin or spec.name, self.scope)
        if code := hasattr(loader, "get_code") and loader.get_code(spec.name):
            return code  # type: ignore[no-any-return]
        raise CannotRun(f"No code object available for {spec.name}")

    def _set_file(self, path: str | None, cached: str | None) -> None:
        self.scope["__file__"] = path
        if sys.version_info < (3, 15):
            self.scope["__cached__"] = cached

    def run(self, code: types.CodeType) -> None:
        exec(code, self.scope)


def has_loop(code: types.CodeType) -> bool:
    return not _LOOPS.isdisjoint(code.co_code[::2])


def compile_script(source: bytes | str, filename: str, scope: dict[str, Any]) -> types.CodeType:
    code = compile(source, filename, "exec", dont_inherit=True)
    if not has_loop(code):
        return code
    from .module_loops import with_loops_as_functions

    return with_loops_as_functions(code, source, scope)


def _holds_modules(path: str) -> bool:
    """Whether it is a folder or a zip file."""
    for hook in sys.path_hooks:
        with contextlib.suppress(ImportError):
            return bool(hook(path))
    return False


def _find_module(name: str) -> importlib.machinery.ModuleSpec:
    if name.startswith("paddle.") and sys.modules.get("paddle") is sys.modules["sot"]:
        name = name.replace("paddle", "sot", 1)
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError) as error:
        raise CannotRun(f"cannot find the module {name!r}: {error}") from None
    if spec is None:
        raise CannotRun(f"No module named {name}")
    return spec if spec.submodule_search_locations is None else _find_module(f"{name}.__main__")


def hide_our_frames() -> None:
    """Have the exception that is on its way out shown with only the program's own frames.

    Python still reports it, so the exit status and death by Ctrl-C are its own.
    """
    from .module_loops import is_loop_call

    shown_by, folder = sys.excepthook, os.path.dirname(__file__)

    def show(kind: type[BaseException], error: BaseException, entry: Any) -> None:
        sys.excepthook = shown_by
        while entry and not entry.tb_frame.f_code.co_filename.startswith(folder):
            entry = entry.tb_next
        while entry and (
            entry.tb_frame.f_code.co_filename.startswith(folder) or is_loop_call(entry)
        ):
            entry = entry.tb_next
        shown_by(kind, error.with_traceback(entry), entry)

    sys.excepthook = show
