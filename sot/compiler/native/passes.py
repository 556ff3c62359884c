"""A loop's call of a pass. It is direct where that is safe, and otherwise the pass is served."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._cfast.machine.machine import LARGE_PASS_ELEMENTS
from ..regions.language import Register
from ..regions.services import Elements, Pass
from . import text
from .kernels import Function

_STAGING = "run->blocks[63]"


def _numbers(registers: Iterable[Register]) -> str:
    return f"(i64[]){{{', '.join(map(text.name, registers))}}}"


def _address(array: Elements) -> str:
    return f"(char *){text.name(array.address)} + {text.name(array.offset)}"


def _is_safe_to_write(work: Pass, target: Elements, function: Function) -> Iterator[str]:
    def spelt(array: Elements) -> str:
        return f"{_address(array)}, {_numbers(array.strides)}, {array.dtype.itemsize}"

    for source in work.loads:
        if source != target and not source.is_cell:
            sizes = f"{len(work.shape)}, {_numbers(work.shape)}"
            yield f"are_apart({sizes}, {spelt(target)}, {spelt(source)})"
    if function.saved_bytes:
        yield f"{_STAGING}.capacity >= size * {function.saved_bytes}"
    elif work.can_warn:
        yield "!run->errors_may_raise"


def call(work: Pass, name: str, function: Function, otherwise: str) -> str:
    written = work.target or work.result
    data = [*map(_address, (*work.loads, written))]
    data += [f"(char *){text.name(work.addresses[x])}" for x in function.borrowed]
    numbers = _numbers((*work.shape, *(x for each in (*work.loads, written) for x in each.strides)))
    arguments = f"(char *[]){{{', '.join(data)}, {_STAGING}.data}}, {numbers}"
    tests = [
        f"size > 0 && size <= {LARGE_PASS_ELEMENTS}",
        *(_is_safe_to_write(work, work.target, function) if work.target else ()),
        f"{name}({arguments}, 0, {text.name(work.shape[0])}, run)",
    ]
    size, test = " * ".join(map(text.name, work.shape)), "\n    && ".join(tests)
    return (
        f"{{ const i64 size = {size};\n"
        f"if (__builtin_expect({test}, 1)) fuel -= 2 + size / 4;\nelse {{ {otherwise} }} }}"
    )
