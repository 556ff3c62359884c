"""sot, which gets every program unmodified."""

from collections import Counter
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

    def settle(self) -> None:
        from sot.compiler.native import unit  # loading the tracer must count in the first call

        unit.wait()

    def counters(self) -> dict[str, int]:
        from sot.opcode_executor.cache.sites import all_caches

        translations = (x for c in all_caches() for site in c.sites() for x in site.translations)
        loops = Counter(x.loop.unit.origin or "tier_1" for x in translations if x.loop)
        return {**sot.stats(), **{f"loops_{origin}": count for origin, count in loops.items()}}


ENGINE = Sot
