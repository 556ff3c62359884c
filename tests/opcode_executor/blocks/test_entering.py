"""Constructors, properties and `__getitem__` are inlined with frames that Python can take over."""

import sys

import pytest

from tests.support import compare

from .support import in_blocks, optimised, procedures, python_steps


class Cell:
    def __init__(self, size, log):
        self.parts = []
        for i in range(size % 5):
            self.parts.append(i * 0.5)
        log.append(sys.intern(str(size)))
        self.share = 1 / (size - 41)

    @property
    def total(self):
        total = 0.0
        for part in self.parts:
            total += part
        return total + 1 / (len(self.parts) + self.share + 0.5)

    def __getitem__(self, index):
        while index >= len(self.parts) > 0:
            index -= len(self.parts)
        return self.parts[index] if self.parts else None


def make_cells(n):
    log, found = [], []
    for i in range(n):
        cell = Cell(i, log)
        found.append((cell.total, cell[i], cell.parts))
    return log, found


def test_loops_and_calls_of_python_within_them_cost_only_themselves():
    optimised(make_cells, (38,), steps=2)
    assert not any("Cell(" in step or "cell" in step for step in python_steps())


def test_an_error_in_a_constructor_is_raised_from_its_frame():
    def f(n):
        caught = []
        for i in range(n):
            try:
                caught.append(Cell(i, []).share)
            except ZeroDivisionError as error:
                caught.append(error.__traceback__.tb_next.tb_frame.f_code.co_name)
        return caught

    with in_blocks():
        compare(f, (60,))
    assert procedures()


def test_python_finishes_a_constructor_and_the_caller_gets_the_instance():
    class Odd:
        def __init__(self, i):
            self.first = i
            with open(__file__) if i % 20 == 19 else memoryview(b""):
                self.second = -i

    def f(n):
        return [vars(Odd(i)) for i in range(n)]

    with in_blocks():
        compare(f, (60,))
    assert procedures()


@pytest.mark.parametrize("result", [None, 3])
def test_a_constructor_that_may_return_something(result):
    class Talkative:
        def __init__(self, i):
            self.i = i
            return result if i > 30 else None

    def f(n):
        return [Talkative(i).i for i in range(n)]

    with in_blocks():
        compare(f, (60,))
    assert procedures()


def test_an_attribute_error_in_a_property_still_reaches_getattr():
    class Lazy:
        def __init__(self, i):
            self.i = i

        @property
        def value(self):
            return self.i if self.i % 7 else self.i.missing

        def __getattr__(self, name):
            return name

    def f(n):
        return [Lazy(i).value for i in range(n)]

    with in_blocks():
        compare(f, (60,))
    assert procedures()


def test_a_large_function_is_inlined_once_and_then_called_with_its_defaults():
    lines = "\n".join(f"    x = x * scale + {i} if x > {i} else x - shift" for i in range(14))
    scope = {}
    exec(f"def large(x, scale=0.5, shift=2.0):\n{lines}\n    return x", scope)
    large = scope["large"]

    def f(n):
        return [large(i / 3) + large(shift=0.25, x=i / 5) + large(i / 7, 0.1) for i in range(n)]

    with in_blocks():
        compare(f, (60,))
    copies = [sum(n for x, n in each.copies.items() if x.name == "large") for each in procedures()]
    assert sorted(copies) == [0, 1] and not python_steps()
