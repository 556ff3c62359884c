"""What a tensor function would do if the sizes that it tests were not what it guessed.

A guess is a *check* if the function raises at once when it fails. A program that relies on checks
alone is right wherever the function has a result. Any other guess is a choice.
"""

from __future__ import annotations

import contextlib
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .builder import Builder
from .shapes import infer
from .steps import Compute, Step, Value

_MAX_EXPLORED = 24


class Outcome(NamedTuple):
    has_chosen: bool
    others: list[Any]  # the results that other choices gave, which are good for their types only


def guesses_in(steps: list[Step]) -> list[Value]:
    return [step.output for step in steps if type(step) is Compute and step.function == "expect"]


@contextlib.contextmanager
def _goodwill(builder: Builder, is_on: bool) -> Iterator[None]:
    before, builder.has_goodwill = builder.has_goodwill, builder.has_goodwill or is_on
    try:
        yield
    finally:
        builder.has_goodwill = before


def guessing(builder: Builder, call: Callable[[], Any]) -> tuple[Any, bool]:
    """If the examples of unknown sizes fail its checks, guess that the real sizes will pass.

    Returns the result, and whether that was needed.
    """
    steps, start = builder.steps, len(builder.steps)
    try:
        return call(), False
    except ValueError:
        if builder.has_goodwill or not guesses_in(steps[start:]):
            raise
    del steps[start:]
    with _goodwill(builder, True):
        return call(), True


def explore(builder: Builder, call: Callable[[], Any], count: int, has_goodwill: bool) -> Outcome:
    """Make the call again for each of its `count` guesses, with that one reversed."""
    has_chosen, others = count > _MAX_EXPLORED, []
    refusals = builder.data_refusals, builder.refusal
    for position in range(min(count, _MAX_EXPLORED)):
        builder.guesses_to_keep, steps = position, list[Step]()
        try:
            with builder.reopened(steps), _goodwill(builder, has_goodwill):
                others.append(call())
            has_chosen = True
        except Exception as error:
            # An operation's rule, or a later guess, has only the examples to go by.
            codes = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
            is_sure = len(guesses_in(steps)) == position + 1 and infer.__code__ not in codes
            has_chosen |= not (
                is_sure and isinstance(error, ValueError | IndexError | AssertionError)
            )
        finally:
            builder.guesses_to_keep = -1
            builder.data_refusals, builder.refusal = refusals
    return Outcome(has_chosen, others)
