"""Switches translation on for a whole process, and for those that `multiprocessing` starts."""

from __future__ import annotations

import sys
from typing import Any

from .. import _events
from ..opcode_executor import collector
from .imports import when_imported


def start(as_paddle: bool, samples: bool = True) -> None:
    _events.program_knows_of_sot = False
    if as_paddle:
        import sot

        sot.install_as_paddle()
    if samples:
        when_imported("numpy", _start_sampling, used=("sot.",))
    if samples or as_paddle:
        when_imported("multiprocessing.spawn", lambda: _pass_on_to_spawned(as_paddle, samples))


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
