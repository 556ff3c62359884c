"""Switches translation on for a whole process, and for those that `multiprocessing` starts."""

from __future__ import annotations

from typing import Any

from .._flags import get_flags
from . import heat


def start(as_paddle: bool, samples: bool = True) -> None:
    if as_paddle:
        import sot

        sot.install_as_paddle()
    flags = get_flags()
    if samples and not flags["FLAGS_sot_disable"]:
        always = flags["FLAGS_sot_always_translate"]
        heat.start_sampling(heat.assess_eagerly if always else heat.assess)
    if samples or as_paddle:
        _pass_on_to_spawned_processes(as_paddle, samples)


class _Start:
    """Unpickling it calls `start`."""

    def __init__(self, *arguments: bool) -> None:
        self.arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return start, self.arguments


def _pass_on_to_spawned_processes(*arguments: bool) -> None:
    """A forked child has it already. Any other unpickles this before it imports the script."""
    from multiprocessing import spawn

    prepare = spawn.get_preparation_data
    spawn.get_preparation_data = lambda name: prepare(name) | {"sot": _Start(*arguments)}
