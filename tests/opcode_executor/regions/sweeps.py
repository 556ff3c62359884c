"""Random loops over elements, of the kind that native code runs a stretch at a time."""

import random

import numpy as np

HEADER = """
def f(a, b, c, p, k, maybe):
    n, s, t = len(a), {start}, {other}
    for {targets} in {items}:
"""
ITEMS = {"i, p": "enumerate(b)", "p, i": "zip(c[::-1], range(1, n - 1))"}
CHARS = [*["ddd", "lll"] * 3, "fff", "iii", "dld", "BBB", "fdh", "d?d", "?l?", "DDD", "LLL", "bih"]
VIEWS = ["x[:n]", "x[1 : n + 1]", "x[2 : n + 2]", "x[: 2 * n : 2]", "x[n - 1 :: -1]", "x[n:][:n]"]
BOUNDS = ["n", "1, n - 1", "2, n - 2", "2, n - 2", "n - 3, 1, -1", "2, n - 2, 3"]
PLACES = [*["i"] * 6, "i - 1", "i - 1", "i - 2", "(i + 1) % n", "i % k", "k", "-i", "n - 1 - i"]
OF_TWO = [*["({} + {})", "({} - {})", "({} * {})"] * 3, "min({}, {})", "max({}, {})", "({} / {})"]
OF_ONE = ["abs({})", "-{}", "({} // 3)", "({} % 4)", "np.sqrt({})", "({} + 1)", "np.tanh({})"]


class Sweep:
    def __init__(self, seed):
        self.random = random.Random(seed)
        pick = self.pick
        starts = {"start": pick(["0", "0.0", "a[0]", "2**63 - 99"]), "other": pick(["0", "b[1]"])}
        lines = self.block(2, ())
        targets, items = pick([*ITEMS.items(), *(("i", f"range({x})") for x in BOUNDS)])
        self.source = HEADER.format(targets=targets, items=items, **starts)
        self.source += "".join(f"        {line}\n" for line in lines) + "    return s, t\n"
        namespace = {"np": np}
        exec(compile(self.source, "<sweep>", "exec"), namespace)
        self.function = namespace["f"]

    def pick(self, choices):
        return self.random.choice(choices)

    def element(self, counters):
        shifted = [f"i + {x} - 1" for x in counters] * 8
        return f"{self.pick('aabc')}[{self.pick([*PLACES, *shifted])}]"

    def number(self, depth, counters):
        roll = self.random.random()
        if depth and roll < 0.5:
            return self.pick(OF_TWO).format(*(self.number(depth - 1, counters) for _ in "ab"))
        if depth and roll < 0.6:
            return self.pick(OF_ONE).format(self.number(depth - 1, counters))
        if depth and roll < 0.67:
            yes, no = (self.number(depth - 1, counters) for _ in "ab")
            return f"({yes} if {self.test(counters)} else {no})"
        return self.pick([self.element(counters)] * 8 + ["s", "p", "i", "2", *counters])

    def test(self, counters):
        one, other = (self.number(0, counters) for _ in "ab")
        simple = [f"{one} > {other}", f"{one} != 0", f"{one} == {other}", "i > 3", f"{one} > 1"]
        return self.pick([*simple * 2, f"{simple[0]} or {simple[1]}", f"{simple[4]} and i % 2"])

    def block(self, depth, counters):
        count = self.pick([1, 1, 2])
        return [line for _ in range(count) for line in self.statement(depth, counters)]

    def statement(self, depth, counters):
        roll, value = self.random.random(), self.number(2, counters)
        if depth and roll < 0.45:
            lines = [f"if {self.test(counters)}:", *_indent(self.block(depth - 1, counters))]
            if roll < 0.05:
                return [*lines, "    continue"]
            if roll < 0.07:
                return ["if i == k:", "    break"]
            return lines + ["else:", *_indent(self.block(depth - 1, counters))] * (roll < 0.3)
        if depth and roll < 0.55:
            name = f"j{len(counters)}"
            body = self.block(depth - 1, (*counters, name))
            return [f"for {name} in range({self.pick([2, 3])}):", *_indent(body)]
        store = f"{self.pick('ac')}[i] = {value}"
        others = [f"{self.element(counters)} {self.pick(['=', '+='])} {value}", f"s += {value}"]
        others += ["s += 1", f"t = {value}", f"t = max(t, {value})", f"s -= {value}"]
        if roll > 0.97:
            return ["if maybe is not None:", "    s += maybe[i]", "maybe = b if a[i] > 0 else None"]
        return [self.pick([store] * 4 + others)]

    def calls(self):
        """The second has a few values that overflow or are not numbers."""
        rng = np.random.default_rng(self.random.getrandbits(32))
        chars, size = self.pick(CHARS), 600
        p, k, is_shared = self.pick([2, 0.5, -1]), self.pick([5, 40, 599]), rng.random() < 0.3
        views = [self.pick(VIEWS) for _ in "ac"]
        calls = []
        for odd in (0, 2):
            a, b, c = (_array(rng, char, size, odd) for char in chars)
            if is_shared:
                names = {"x": _array(rng, chars[0], 2 * size, odd), "n": size}
                a, c = (eval(view, names) for view in views)
            calls.append((a, b, c, p, k, None))
        return calls


def _indent(lines):
    return [f"    {line}" for line in lines]


def _array(rng, char, size, odd):
    array = (rng.integers(-2, 6, size) * (0.75 if char in "df" else 1)).astype(char)
    if char == "?":
        return array
    if char in "dfD":
        extremes = [np.finfo(char).max, np.finfo(char).min, np.inf, np.nan]
    else:
        extremes = [np.iinfo(char).max, np.iinfo(char).min, np.iinfo(char).max // 3]
    array[rng.integers(0, size, odd)] = rng.choice(np.array(extremes, char), odd)
    return array
