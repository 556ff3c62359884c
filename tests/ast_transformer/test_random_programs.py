"""Generated programs with nested control flow on tensors are the same eager and in both modes."""

import os
import random

import pytest

import sot
from sot.testing import assert_same_as_plain

from .support import regions
from .test_source import load

SEEDS = range(*map(int, os.environ.get("SOT_PROGRAM_SEEDS", "0:12").split(":")))
TENSORS = "a", "b", "c"


class Writer:
    """Every loop has a bounded number of turns, and every tensor has three elements."""

    def __init__(self, seed):
        self.random, self.names, self.counters = random.Random(seed), 0, []

    def fill(self, *forms):
        choice = self.random.choice
        fields = {name: choice(TENSORS) for name in "xyz"}
        fields |= {"i": choice(["k", *self.counters]), "e": choice(range(3))}
        return choice(forms).format(f=round(self.random.uniform(-1, 1), 2), **fields)

    def test(self, depth=0):
        kind = self.random.random() + depth * 0.2
        if kind < 0.3:
            operator = self.random.choice(["and", "or", "and not"])
            return f"({self.test(depth + 1)} {operator} {self.test(depth + 1)})"
        return self.fill(
            "{x}.sum() > {f}",
            "{x}[{e}] < {y}[{i} % 3]",
            "-0.5 < {x}[{e}] < {f}",
            "{i} % 2 == 0",
            "n > {e}",
        )

    def simple(self):
        return self.fill(
            "{x} = ({y} * {z} + {f}).tanh()",
            "{x} = {y} * {f} - {z}",
            "{x} = {y}.sin() * {z}[{i} % 3] + {i}",
            "{x}, {y} = {y}, {z} * 0.5",
            "{x} = {y} * {z}.mean() if TEST else {z}",
            "{x} = {y} + {f}; {x}[{e}] = {z}[{i} % 3]",
            "{x} = {y} + 1; view = {x}[1:]; view[0] = {f}",
            "k = k + {e}",
            "kept.append({x} * {f})",
            "{x} = {y} + kept[-1]",
            "kept.insert({i} % 2, {y}); {x} = kept.pop() * {f}",
            "kept[{i} % len(kept)] = {x} * {f}",
            "{x} = sot.stack([item * {f} for item in kept]).mean(0) + {y}",
            "k = (sot.shape({x})[0] * {i} // 2 - {e}).item()",
        ).replace("TEST", self.test(1))

    def block(self, depth, in_loop, size=None):
        lines = []
        for _ in range(size or self.random.randint(1, 2)):
            lines += self.statement(depth, in_loop)
        return ["    " + line for line in lines]

    def statement(self, depth, in_loop):
        kind = self.random.random()
        if depth >= 3 or kind < 0.3 + depth * 0.1:
            return [self.simple()]
        if kind < 0.65:
            jumps = [self.fill("return {x} * {f}, {y}, {i}"), *["break", "continue"] * 2 * in_loop]
            lines = [f"if {self.test()}:", *self.block(depth + 1, in_loop)]
            lines += ["    " + self.random.choice(jumps)] * (self.random.random() < 0.5)
            for head in (f"elif {self.test()}:", "else:"):
                if self.random.random() < 0.35:
                    lines += [head, *self.block(depth + 1, in_loop)]
            return lines
        self.names += 1
        name = f"i{self.names}"
        start = f"{name} = 0"
        lines = self.random.choice(
            [
                [f"for {name} in range(n):"],
                [f"for {name} in range(2):"],
                [f"for {name}, item in enumerate(c[:n] * 1):", "    a = a + item"],
                [start, f"while {name} < n:", f"    {name} += 1"],
                [start, f"while {name} < 3 and {self.test(1)}:", f"    {name} += 1"],
            ]
        )
        self.counters.append(name)
        lines += self.block(depth + 1, True)
        self.counters.pop()
        if self.random.random() < 0.2:
            lines += ["else:", *self.block(depth + 1, in_loop)]
        return lines

    def program(self):
        body = ["    c, k, kept = a * b, 0, [a]", "    for _ in range(n):", "        a = a * c"]
        body += self.block(0, False, 3)
        return "\n".join(
            ["import sot", "def f(a, b, n):", *body, "    return a + b + sum(kept), c, k\n"]
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_outputs_and_gradients_equal_eagers(seed, sot_mode, tmp_path):
    source = Writer(seed).program()
    print(source)
    converted = sot.jit.to_static(load(tmp_path / "generated.py", source.encode()).f)
    sot.seed(seed)
    for n in (2, 0, 3, 1):
        a, b = sot.randn([3]), sot.randn([3])
        a.stop_gradient = b.stop_gradient = False
        assert_same_as_plain(converted, a, b, sot.to_tensor(n))
    assert sot.stats()["graph_runs"]
    if sot_mode == "ast":
        assert converted.get_traced_count() == 1 and "while" in regions(converted)
