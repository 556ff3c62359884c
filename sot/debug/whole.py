"""Switches translation on for a whole process, and for those that `multiprocessing` starts."""

from __future__ import annotations

import opcode
import os
import sys
from types import CodeType
from typing import Any

from .. import _events
from ..opcode_executor import collector
from .imports import when_imported
from .program import has_loop

_SWITCHES = ("FLAGS_sot_disable", "FLAGS_sot_always_translate")


def start(as_paddle: bool, samples: bool = True) -> None:
    _events.program_knows_of_sot = False
    if as_paddle:
        import sot

        sot.install_as_paddle()
    if samples:
        when_imported("numpy", _start_sampling, used=("sot.",))
    if samples or as_paddle:
        when_imported("multiprocessing.spawn", lambda: _pass_on_to_spawned(as_paddle, samples))


def _shadows_a_module() -> bool:
    """Whether loading NumPy could run one of the program's own files by mistake."""
    try:
        names = {name.removesuffix(".py") for name in os.listdir(sys.path[0])}
    except OSError:
        return False
    return not names.isdisjoint({"numpy", *sys.stdlib_module_names})


def start_without_numpy(script: CodeType) -> None:
    """For a script that may never import it. The tracer then does, if there is work for it.

    A script that touches the environment may mean that for NumPy, which must not be loaded before.
    """
    codes = [script]
    for code in codes:
        inner = (getattr(constant, "__code__", constant) for constant in code.co_consts)
        codes += [each for each in inner if isinstance(each, CodeType)]
    touches_environment = any({"environ", "putenv"}.intersection(x.co_names) for x in codes)
    if touches_environment or "numpy" in script.co_names or os.environ.keys() & _SWITCHES:
        return
    if (any(map(has_loop, codes)) or _imports_more(script)) and not _shadows_a_module():
        with collector.paused():
            from . import heat

        heat.start_sampling()


def _imports_more(code: CodeType) -> bool:
    """Than the standard library."""
    if opcode.opmap["IMPORT_NAME"] not in code.co_code[::2]:
        return False
    import dis  # which a script that imports nothing need not wait for

    imported = (x.argval for x in dis.get_instructions(code) if x.opname == "IMPORT_NAME")
    return any(name.split(".")[0] not in sys.stdlib_module_names for name in imported)


def _start_sampling() -> None:
    with collector.paused():
        from .._flags import get_flags
        from . import heat

    flags = get_flags()
    if not flags["FLAGS_sot_disable"]:
        always = flags["FLAGS_sot_always_translate"]
        heat.start_sampling(heat.assess_eagerly if always else heat.assess)


class _Start:
    """Unpickling it calls `start`."""

    def __init__(self, *arguments: bool) -> None:
        self.arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return start, self.arguments


def _pass_on_to_spawned(*arguments: bool) -> None:
    """A forked child has it already. Any other unpickles this before it imports the script."""
    spawn: Any = sys.modules["multiprocessing.spawn"]
    prepare = spawn.get_preparation_data
    spawn.get_preparation_data = lambda name: prepare(name) | {"sot": _Start(*arguments)}
