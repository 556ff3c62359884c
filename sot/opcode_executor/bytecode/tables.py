"""Encodes the two tables of a code object, whose formats are the same in CPython 3.11 to 3.15.

Lengths and offsets are in code units of two bytes. `InternalDocs/` in CPython describes both.
"""

from __future__ import annotations

from collections.abc import Iterable

Location = tuple[int | None, int | None, int | None, int | None]  # as `co_positions` gives one

_STARTS_ENTRY, _CONTINUES = 0x80, 0x40
_FULL_LOCATION, _NO_LOCATION = 14, 15
_LONGEST_RUN = 8


def _six_bits_at_a_time(number: int) -> list[int]:
    """The lowest first."""
    return [number >> shift & 63 for shift in range(0, number.bit_length() or 1, 6)]


def _chained(groups: list[int]) -> list[int]:
    return [*(group | _CONTINUES for group in groups[:-1]), groups[-1]]


def encode_locations(first_line: int, runs: Iterable[tuple[int, Location]]) -> bytes:
    """`co_linetable`, for runs of so many code units that each have one location."""
    table, previous = bytearray(), first_line
    for length, (line, last_line, *columns) in runs:
        for left in range(length, 0, -_LONGEST_RUN):
            kind = _NO_LOCATION if line is None else _FULL_LOCATION
            table.append(_STARTS_ENTRY | kind << 3 | min(left, _LONGEST_RUN) - 1)
            if line is None:
                continue
            step, previous = line - previous, line
            fields = [abs(step) << 1 | (step < 0), (last_line or line) - line]
            for number in (*fields, *(0 if x is None else x + 1 for x in columns)):
                table.extend((number,) if number < 64 else _chained(_six_bits_at_a_time(number)))
    return bytes(table)


def encode_handlers(entries: Iterable[tuple[int, int, int, int, bool]]) -> bytes:
    """`co_exceptiontable`. An entry is a start, an end, a target, a stack depth, and whether the
    handler is given the place of the instruction that raised."""
    table = bytearray()
    for start, end, target, depth, gets_place in entries:
        first = len(table)
        for number in (start, end - start, target, depth << 1 | gets_place):
            table.extend(_chained(_six_bits_at_a_time(number)[::-1]))
        table[first] |= _STARTS_ENTRY
    return bytes(table)
