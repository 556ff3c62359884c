"""Small random programs with control flow, effects and breaks do what they do in Python."""

import collections
import contextlib
import os
import random
import types

import numpy as np
import pytest

from tests.support import compare

TEMPLATE = """
def helper(x, n, items, table, box):
    y, k = x, 1
    def inner(v):
        nonlocal k
        k += 1
        return v + k
{helper}
    return y

def f(x, n, items, alias, table, box):
    global counter
    counter, y, k = n, x * 2, 0
    inner = lambda v: v * n
{body}
    return y, k, counter, alias[-1]
"""
INTS = [
    *("n", "k", "2", "len(items)", "box.k", "table['k']", "table.get(k % 2, 3)", "items[0]"),
    *("items[-1]", "len(table)", "({int} + {int})", "{int} % 3", "-{int}", "6 // {int}"),
    *("int(y[0]) % 5", "({int} if {test} else {int})", "max({int}, {int})", "items[{int} % 4]"),
    *("sum(j + {int} for j in range(2))", "len(f'{{k}}')", "(print(k) or {int})", "inner({int})"),
]
ARRAYS = [
    *("x", "y", "box.y", "({array} + {array})", "({array} * {int})", "{array}[::-1]"),
    *("inner({array})", "[{array} - j for j in range(2)][{int} % 2]", "({array} / {int})"),
]
TESTS = [
    *("{int} > {int}", "{array}.sum() > 9", "{int} in items", "not {int}", "y is x"),
    *("({test} and {test})", "({test} or {test})", "'z' in table"),
]
SIMPLE = [
    *("y = {array}", "k = {int}", "k += {int}", "y += {array}", "x[{int} % 5] = {int}"),
    *("box.k = {int}", "box.y = {array}", "items.append({int})", "items[{int} % 2] = {int}"),
    *("table['k'] += {int}", "table[{int} % 2] = {int}", "table['z'] = items.pop()"),
    *("table.pop('z', None)", "print({int}, items)", "k, box.k = {int}, k", "assert {test}"),
    *("if {test}: return y", "items = items[:]", "table = dict(table)"),
    *("if {test}: raise KeyError({int})", "if {test}: raise IndexError from ValueError({int})"),
    *("print({array}, f'{{y}}')", "y.tobytes()", "y = x[[{int}, 0, 1, 2]]", "k = table[{int}]"),
    *("table = OrderedDict(table)", "y = y + sum(counted(items, {int}))", "x /= {array}"),
]
ONLY_IN_F = ["counter += {int}", "y = y + helper({array}, {int}, alias, table, box)"] * 2
COMPOUND = [
    ("if {test}:", "else:"),
    ("for _ in range({int} % 4):", "else:"),
    ("for k, _ in zip(items, range(3)):",),
    ("for _ in enumerate(table):",),
    ("for _ in range(2):",),
    ("try:", "except (ZeroDivisionError, IndexError, AssertionError):"),
    ("try:", "finally:"),
    ("with Logged(items):",),
    ("with managed(items):",),
    ("with np.errstate(divide='raise', invalid='ignore'):",),
    ("with np.errstate(all='ignore'):",),
    ("try:", "except (LookupError, ArithmeticError) as error:", "else:", "finally:"),
    ("for k in counted(items, {int}):",),
]


class Logged:
    def __init__(self, items):
        self.items = items

    def __enter__(self):
        self.items.append(7)

    def __exit__(self, kind, error, traceback):
        self.items.append(8)
        return kind is IndexError


@contextlib.contextmanager
def managed(items):
    try:
        yield items.append(3)
    except (KeyError, FloatingPointError) as error:
        items.append(len(repr(error)))
    finally:
        items.append(4)


def counted(items, step):
    with Logged(items):
        for k in range(2):
            yield items[k * step]


class Writer:
    def __init__(self, seed):
        self.choose = random.Random(seed).choice

    def fill(self, template, depth=0):
        for name, options in (("{int}", INTS), ("{array}", ARRAYS), ("{test}", TESTS)):
            while name in template:
                choice = self.choose(options if depth < 2 else options[:3])
                template = template.replace(name, self.fill(choice, depth + 1), 1)
        return template

    def block(self, simple, depth=1):
        lines, indent = [], "    " * depth
        for _ in range(self.choose([2, 3, 4] if depth == 1 else [1, 2])):
            if depth > 2 or self.choose([True, False]):
                lines.append(indent + self.fill(self.choose(simple)))
                continue
            for header in self.choose(COMPOUND):
                jumps = ["if {test}: break", "if {test}: continue"] * header.startswith("for")
                # Leaving a `finally` early is a syntax warning.
                inside = ["k += 1", "print(k)"] if header == "finally:" else simple + jumps
                inside = inside + ["raise", "print(repr(error))"] * 9 * ("as error" in header)
                lines += [indent + self.fill(header), self.block(inside, depth + 1)]
        return "\n".join(lines)

    def program(self):
        text = TEMPLATE.format(helper=self.block(SIMPLE), body=self.block(SIMPLE + ONLY_IN_F))
        return text.replace("{{k}}", "{k}").replace("{{y}}", "{y}")


def arguments(n, aliased):
    x, items = np.arange(4.0) + n, [n, 1, 2][: n + 2]
    box = types.SimpleNamespace(k=n % 3, y=x if aliased else -x)
    return x, n, items, items if aliased else [5, 6], {"k": 1}, box


@pytest.mark.parametrize("seed", range(int(os.environ.get("SOT_TEST_PROGRAMS", 60))))
def test_generated_program(seed):
    source, scope = Writer(seed).program(), {**globals(), "OrderedDict": collections.OrderedDict}
    print(source)
    exec(source, scope)
    compare(scope["f"], *(arguments(n, aliased) for n in (1, 0, 2, 3) for aliased in (False, True)))
