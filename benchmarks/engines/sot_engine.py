"""sot, which gets every program unmodified."""

from typing import Any

import sot

from .engine import Engine, Function


class Sot(Engine):
    exact = True

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        sot.set_num_threads(threads)

    def compile(self, function: Function, arguments: tuple[Any, ...]) -> Function:
        return sot.symbolic_translate(function)

    def counters(self) -> dict[str, int]:
        return dict(sot.stats())


ENGINE = Sot
