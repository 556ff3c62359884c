"""A traced program with the methods by which Paddle's export scripts ask what its inputs are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from ..program.steps import Input, Program


class _Feed(NamedTuple):
    """In Paddle each input is an operation."""

    input: Input

    def name(self) -> str:
        return "pd_op.data"

    def attrs(self) -> dict[str, Any]:
        return {"name": self.input.name}


class _Block(NamedTuple):
    ops: list[_Feed]

    def var(self, name: str) -> Input:
        for each in self.ops:
            if each.input.name == name:
                return each.input
        raise ValueError(f"the program has no input {name!r}")


class MainProgram(Program):
    __slots__ = ()

    def clone(self, for_test: bool = False) -> Self:
        """A program never changes, so it is its own copy."""
        return self

    def _prune(self, targets: Sequence[Any]) -> Self:
        """Every input stays: `jit.save` traces anew, and Python may look up one that is unused."""
        return self

    def global_block(self) -> _Block:
        """Of Paddle's operations it lists only the inputs."""
        return _Block([_Feed(each) for each in self.inputs])
