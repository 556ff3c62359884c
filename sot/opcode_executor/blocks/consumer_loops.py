"""What `sum` and its kind do with each item, as Python text for `folding.py` to put in a loop."""

from __future__ import annotations

import sys
from textwrap import indent
from typing import Any, NamedTuple


class Consumer(NamedTuple):
    """`options` are its other parameters, and `step` takes in one `item`."""

    options: tuple[str, ...]
    before: str
    step: str
    after: str


def _suite(*statements: str) -> str:
    return indent("\n".join(statements), "    ")


def _is_word(name: str) -> str:
    return f"-0x8000000000000000 <= {name} <= 0x7FFFFFFFFFFFFFFF"


def _add_carefully(total: str, error: str, term: str) -> str:
    """Neumaier's summation, which collects the rounding errors apart."""
    return f"""term = {term}
rounded = {total} + term
{error} += ({total} - rounded) + term if abs({total}) >= abs(term) else (term - rounded) + {total}
{total} = rounded"""


def _settle(total: str, error: str) -> str:
    return f"if {error} and isfinite({error}): {total} = {total} + {error}"


# `sum` never gives back a float that it began with, which shows for a NaN.
_COPY_START = "if type(total) is float: total = total * 1.0"
_SUM_3_11 = Consumer(("total",), _COPY_START, "total = total + item", "return total")

# From 3.12 `sum` goes through phases, and never back: 0 for ints, 1 for floats, and last for all
# else. An item that does not belong to its phase is added as Python adds, and ends the phase.
_START = f"""{_COPY_START}
error = 0.0
if type(total) is int and {_is_word("total")}: phase = 0"""
_STAYS_INT = f"""phase == 0 and (type(item) is int or type(item) is bool) and {_is_word("item")} \\
    and {_is_word("total")}"""
_END_FLOATS = f"if phase == 1:\n{_suite(_settle('total', 'error'))}"
_SUM_3_12 = Consumer(
    ("total",),
    f"phase = 1 if type(total) is float else 2\n{_START}",
    f"""if phase == 1 and type(item) is float:
{_suite(_add_carefully("total", "error", "item"))}
elif phase == 1 and isinstance(item, int) and {_is_word("item")}:
    total = total + int.__float__(item)
else:
{_suite(_END_FLOATS, "total = total + item", f"if not ({_STAYS_INT}):")}
        phase = 1 if phase == 0 and type(total) is float else 2""",
    f"{_END_FLOATS}\nreturn total",
)

# From 3.14 ints are added carefully too, and phase 2 is for complex numbers.
_AS_FLOAT = "int.__float__(item) if isinstance(item, int) else float.__float__(item)"
_BEGIN_PARTS = "if phase == 2: total, imaginary, error, drift = total.real, total.imag, 0.0, 0.0"
_END_PARTS = f"""if phase == 1 or phase == 2:
{_suite(_settle("total", "error"))}
if phase == 2:
{_suite(_settle("imaginary", "drift"), "total = complex(total, imaginary)")}"""
_SUM_3_14 = Consumer(
    ("total",),
    f"""phase = 1 if type(total) is float else 2 if type(total) is complex else 3
{_START}
{_BEGIN_PARTS}""",
    f"""if phase == 1 and type(item) is float:
{_suite(_add_carefully("total", "error", "item"))}
elif (phase == 1 and isinstance(item, int)) or (phase == 2 and isinstance(item, (int, float))):
{_suite(_add_carefully("total", "error", _AS_FLOAT))}
elif phase == 2 and type(item) is complex:
{_suite(_add_carefully("total", "error", "item.real"))}
{_suite(_add_carefully("imaginary", "drift", "item.imag"))}
else:
{_suite(_END_PARTS, "total = total + item", f"if not ({_STAYS_INT}):")}
        is_complex = phase < 2 and type(total) is complex
        phase = 1 if phase == 0 and type(total) is float else 2 if is_complex else 3
        {_BEGIN_PARTS}""",
    f"{_END_PARTS}\nreturn total",
)
_SUM = {11: _SUM_3_11, 12: _SUM_3_12, 13: _SUM_3_12}.get(sys.version_info.minor, _SUM_3_14)


def _extreme(name: str, symbol: str, keywords: tuple[str, ...]) -> Consumer:
    rank = "key(item)" if "key" in keywords else "item"
    step = (
        f"rank = {rank}\nif is_first or rank {symbol} top: is_first, best, top = False, item, rank"
        "\nrank = None"
    )
    if_empty = "default" if "default" in keywords else f"{name}(())"
    before = "is_first, best, top = True, None, None"
    return Consumer(keywords, before, step, f"return {if_empty} if is_first else best")


def _sorted(keywords: tuple[str, ...]) -> Consumer:
    order = "reverse" if "reverse" in keywords else False
    after = f"return sort_by(items, ranks, {order})"
    return Consumer(keywords, "items, ranks = list(items), []", "ranks.append(key(item))", after)


def find_keyed(function: Any, keywords: tuple[str, ...]) -> Consumer | None:
    """For a call that has one positional argument, and a `key` among its keywords."""
    if function is sorted and {"key", "reverse"} >= {*keywords}:
        return _sorted(keywords)
    return find_consumer(function, 0, keywords)


def find_consumer(function: Any, count: int, keywords: tuple[str, ...]) -> Consumer | None:
    """For a call that has `count` positional arguments after the generator."""
    if function is sum and count < 2 and not keywords:
        return _SUM
    if (function is min or function is max) and not count and {"key", "default"} >= {*keywords}:
        return _extreme(function.__name__, "<" if function is min else ">", keywords)
    if count or keywords:
        return None
    if function is any or function is all:
        test = "if item" if function is any else "if not item"
        return Consumer((), "", f"{test}: return {function is any}", f"return {function is all}")
    if function is list or function is tuple:
        result = "found" if function is list else "tuple(found)"
        return Consumer((), "found = []", "found.append(item)", f"return {result}")
    return None
