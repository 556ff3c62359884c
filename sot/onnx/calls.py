"""A program's calls of tensor functions that choose by a free size, as `expand` does.

The function is traced once for each way in which its tests can go. Where more than one way leads to
a result, the model gets a branch.
"""

from __future__ import annotations

import functools
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from ..program.numbers import Number
from ..program.shapes import infer
from ..tensor.core import Tensor
from .control import branch
from .graph import NotExportable
from .recorder import Recorder

_MAX_TRACES = 400


class _Undecided(BaseException):
    """The function has come to a test that has no answer yet."""

    def __init__(self, holds: Number, guess: bool) -> None:
        self.holds, self.guess = holds, guess


class _Tree(NamedTuple):
    """What follows from some answers. A `form` of None means that no way leads to a result."""

    form: Any  # the result's structure, with the dtype and rank of each tensor
    arms: dict[bool, _Tree]  # by the answer to the next test, if there is one
    is_error: bool = False  # the function itself raises here, and so the model may do anything


def _form(result: Any) -> Any:
    if isinstance(result, list | tuple):
        return [_form(item) for item in result]
    return (result._dtype, result.ndim) if isinstance(result, Tensor) else type(result)


def _plain(result: Any) -> Any:
    return tuple(map(_plain, result)) if isinstance(result, list | tuple) else result


class _Expansion:
    def __init__(self, g: Recorder, name: str, call: Callable[[], Any]) -> None:
        self.g, self.name, self.call, self.traces = g, name, call, 0
        self.error: Exception | None = None

    def run(self, answers: tuple[bool, ...]) -> Any:
        """A test that is made twice takes one answer."""
        g, left, given = self.g, list(answers), dict[str, bool]()

        def decide(holds: Number, guess: bool) -> bool:
            if (name := g.name(holds)) not in given:
                if not left:
                    raise _Undecided(holds, guess)
                given[name] = left.pop(0)
            return given[name]

        outer, before, g.decide = g.decide, dict(g.names), decide
        try:
            return _plain(self.call())
        except _Undecided:
            g.names.update(before)  # the writes so far are made again by the next trace
            raise
        finally:
            g.decide = outer

    def explore(self, answers: tuple[bool, ...]) -> _Tree:
        self.traces += 1
        if self.traces > _MAX_TRACES:
            raise NotExportable(f"{self.name} with so many free sizes")
        try:
            with self.g.apart({}, dict(self.g.names)):
                return _Tree(_form(self.run(answers)), {})
        except _Undecided as test:
            order = test.guess, not test.guess
        except (ValueError, IndexError, TypeError, ArithmeticError) as error:
            self.error = self.error or error
            # A primitive's rule has only examples of the sizes to go by.
            codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
            return _Tree(None, {}, infer.__code__ not in codes)
        arms = {answer: self.explore((*answers, answer)) for answer in order}
        form = next((arm.form for arm in arms.values() if arm.form is not None), None)
        return _Tree(form, arms, all(arm.is_error for arm in arms.values()))

    def record(self, tree: _Tree, answers: tuple[bool, ...]) -> list[Any]:
        g = self.g
        try:
            return [self.run(answers)]
        except _Undecided as test:
            holds = test.holds
        ways = {
            answer: functools.partial(self.record, arm, (*answers, answer))
            for answer, arm in tree.arms.items()
            if arm.form == tree.form
        }
        if len(ways) == 2:
            return branch(g, holds, [ways[True], ways[False]])
        ((answer, way),) = ways.items()
        if not tree.arms[not answer].is_error:
            g.fail_if(g("Not", holds) if answer else holds)
        return way()


def expanded(g: Recorder, name: str, function: Any, args: Any, kwargs: Any) -> Any:
    """Record the operations of the call, and give its result."""
    expansion = _Expansion(g, name, functools.partial(function, *args, **kwargs))
    if (tree := expansion.explore(())).form is None:
        raise NotExportable(f"this call of {name} ({expansion.error})")
    return expansion.record(tree, ())[0]
