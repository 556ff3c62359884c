"""What a tensor function would do if the sizes that it tests were not what it guessed.

A guess is a *check* if the function raises at once when it fails. A program that relies on checks
alone is right wherever the function has a result. Any other guess is a choice.
"""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from .builder import Builder
from .shapes import infer
from .steps import Compute, Step, Value

_MAX_EXPLORED = 24
_OF_CHECKS = (ValueError, IndexError, AssertionError)


class Outcome(NamedTuple):
    has_chosen: bool
    others: list[Any]  # the results that other choices gave, which are good for their types only


def guesses_in(steps: list[Step]) -> list[Value]:
    return [step.output for step in steps if type(step) is Compute and step.function == "expect"]


class Manner(NamedTuple):
    """How to guess, other than by the examples of the unknown sizes."""

    has_goodwill: bool = False
    reversed_guesses: frozenset[int] = frozenset()


def _tried(builder: Builder, call: Callable[[], Any], manner: Manner) -> Any:
    before = builder.has_goodwill, builder.reversed_guesses
    builder.has_goodwill, builder.reversed_guesses, builder.guesses = *manner, 0
    try:
        return call()
    finally:
        builder.has_goodwill, builder.reversed_guesses = before


def guessing(builder: Builder, call: Callable[[], Any]) -> tuple[Any, Manner]:
    """If the examples of unknown sizes fail its checks, guess that the real sizes will pass.

    It first takes sizes to be equal where that is tested, and then reverses each failing guess.
    """
    steps, start, manner, errors = builder.steps, len(builder.steps), Manner(), list[ValueError]()
    while True:
        try:
            return _tried(builder, call, manner), manner
        except ValueError as error:
            errors.append(error)
            last = len(guesses_in(steps[start:])) - 1
            if last < 0 or last in manner.reversed_guesses or len(errors) > _MAX_EXPLORED:
                raise errors[0] from None
        del steps[start:]
        more = {last} if manner.has_goodwill else set()
        manner = Manner(True, manner.reversed_guesses | more)


def explore(builder: Builder, call: Callable[[], Any], count: int, manner: Manner) -> Outcome:
    """Make the call again for each of its `count` guesses, with that one reversed."""
    has_chosen, others = count > _MAX_EXPLORED, []
    refusals = builder.data_refusals, builder.refusal
    for position in range(min(count, _MAX_EXPLORED)):
        other = manner._replace(reversed_guesses=manner.reversed_guesses ^ {position})
        try:
            with builder.reopened(steps := list[Step]()):
                others.append(_tried(builder, call, other))
            has_chosen = True
        except Exception as error:
            # An operation's rule, or a later guess, has only the examples to go by.
            codes = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
            is_sure = len(guesses_in(steps)) == position + 1 and infer.__code__ not in codes
            has_chosen |= not (is_sure and isinstance(error, _OF_CHECKS))
        finally:
            builder.data_refusals, builder.refusal = refusals
    return Outcome(has_chosen, others)
