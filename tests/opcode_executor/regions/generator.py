"""Random programs of loops, and inputs for them. The same seed gives the same program."""

import math
import random

import numpy as np

HEADER = """
def helper(u, v):
    if u > v:
        return u - v
    return v * 2

def bump(array, at, by=1):
    array[at] += by
    return array[at - 1]

def f(a, b, m, order, p, q, n):
    s, t, i, h, w = {start}, {other}, 0, 7, a.copy()
    global g
    g, log = 1, []
"""
FOOTER = "    return s, t, i, h, w, g, log\n"
FLOATS, INTS = "dddfD", "llliBLh?"
OF_ONE = [
    *("abs({})", "-{}", "float({})", "int({})", "math.sqrt(abs({}))", "math.sin({})", "{} ** 2"),
    *("np.sqrt({})", "np.exp({})", "np.tanh({})", "np.abs({})", "math.floor({})", "round({})"),
    *("np.float32({})", "np.int32({})", "math.exp({})", "np.log({})", "{}.real", "np.floor({})"),
    *("math.isnan({})", "(not {})", "abs({}) ** 0.5", "np.cos({})", "np.uint8({})", "np.sign({})"),
    *("np.round({})", "np.clip({}, -1, q)"),
]
OF_TWO = [
    *["({} + {})", "({} - {})", "({} * {})"] * 5,
    *("({} / {})", "({} // {})", "({} % {})", "min({}, {})", "max({}, {})", "helper({}, {})"),
    *("np.maximum({}, {})", "({} < {})", "({} == {})", "({} or {})", "math.atan2({}, {})"),
    *("np.hypot({}, {})", "complex({}, {})", "np.power({}, {})", "divmod({}, {})[1]"),
]
ON_BITS = ["({} & {})", "({} | {})", "({} ^ {})", "({} + {})", "({} * {})", "({} - {})"]
OF_VECTOR = [
    *("{}.sum()", "np.sum({})", "{}.max()", "np.min({})", "{}.mean()", "np.argmax({})"),
    *("np.linalg.norm({})", "({} > 0).any()", "np.all({})", "len({})", "{}.std()"),
    *("np.var({}, ddof=1)", "np.diff({}).sum()", "np.maximum.reduce({})"),
]
ON_VECTORS = [
    *["({} + {})", "({} - {})", "({} * {})"] * 4,
    *("({} / {})", "np.minimum({}, {})", "np.where({0} > {1}, {0}, {1})", "({} >= {})"),
]
ON_VECTOR = ["-{}", "np.abs({})", "np.sqrt({})", "np.exp({})", "{} ** 2", "{} ** 3", "{}.copy()"]
ON_VECTOR += ["{}.astype(np.float32)", "np.cumsum({})", "np.zeros_like({})", "{}[::-1]"]
ON_VECTOR += [
    "np.round({})",
    "np.clip({}, 0, p)",
    "np.roll({}, q)",
    "np.concatenate(({0}, {0}))[::2]",
]


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.counters, self.depth, self.serial = [], 0, 0
        self.uses_windows = self.random.random() < 0.6
        start, other = (self.pick("0", "0.0", "1", "p", "a[0]", "0.5") for _ in range(2))
        lines = [*self.loop(), *(self.loop() if self.random.random() < 0.2 else ())]
        body = "".join(f"    {line}\n" for line in lines)
        self.source = HEADER.format(start=start, other=other) + body + FOOTER
        scope = {"np": np, "math": math}
        exec(compile(self.source, f"<loop {seed}>", "exec"), scope)
        self.function = scope["f"]

    def pick(self, *choices):
        return self.random.choice(choices)

    def index(self):
        counter = self.pick(*self.counters[-2:])
        rare = (f"{counter} + 1", f"2 * {counter}") if self.random.random() < 0.1 else ()
        usual = f"{counter} - 1", f"-{counter}", f"order[{counter}]", f"n - 1 - {counter}", "0"
        return self.pick(*[counter] * 6, *usual, f"({counter} * 3 + h) % n", *rare)

    def element(self):
        name = self.pick("a", "b", "w", "m")
        return f"m[{self.index()}, {self.index()}]" if name == "m" else f"{name}[{self.index()}]"

    def number(self, depth=2):
        roll = self.random.random()
        if depth == 0 or roll < 0.25:
            plain = "s", "t", "p", "q", "g", "2", "0.5", "-1.5", "3", self.pick(*self.counters)
            return self.element() if self.random.random() < 0.5 else self.pick(*plain)
        if roll < 0.4:
            return self.pick(*OF_ONE).format(f"({self.number(depth - 1)})")
        if roll < 0.55 and self.uses_windows:
            cut = self.cut()
            if self.random.random() < 0.4:
                product = self.pick("({} @ {})", "np.dot({}, {})")
                return product.format(self.vector(cut, 0), self.vector(cut, depth - 1))
            return self.pick(*OF_VECTOR).format(f"({self.vector(cut, depth - 1)})")
        return self.pick(*OF_TWO).format(self.number(depth - 1), self.number(depth - 1))

    def integer(self, depth=2):
        if depth == 0 or self.random.random() < 0.2:
            large = self.pick("31", "1099511628211", "0xBF58476D1CE4E5B9", "-5")
            return self.pick("h", "h", "q", self.pick(*self.counters), "int(order[0])", large)
        if self.random.random() < 0.3:
            return f"({self.integer(depth - 1)} {self.pick('<< 13', '>> 7', '// 3', '% 1000003')})"
        return self.pick(*ON_BITS).format(self.integer(depth - 1), self.integer(depth - 1))

    def cut(self):
        counter = self.pick(*self.counters)
        return self.pick(":", ":", f":{counter} + 1", f"{counter}:", f":{counter}", "1:-1", "::2")

    def window(self, cut):
        return self.pick(
            *(f"{name}[{cut}]" for name in "abw"),
            f"m[{self.index()}, {cut}]",
            f"m[{cut}, {self.index()}]",
        )

    def vector(self, cut, depth=2):
        roll = self.random.random()
        if depth == 0 or roll < 0.2:
            return self.window(cut) if roll < 0.9 else f"a[order[{cut}]]"
        if roll < 0.35:
            return self.pick(*ON_VECTOR).format(f"({self.vector(cut, depth - 1)})")
        if roll < 0.45:
            other = self.vector(cut, 0)
            choices = f"(m[{cut}, {cut}] @ {other})", f"np.dot(m[{cut}, {cut}], {other})"
            axis = self.pick(0, 1)
            return self.pick(*choices, f"(m[{cut}, {cut}] * {other}).sum(axis={axis})")
        operands = [self.vector(cut, depth - 1), self.pick(self.vector(cut, 0), self.number(0))]
        self.random.shuffle(operands)
        return self.pick(*ON_VECTORS).format(*operands)

    def assignment(self):
        operator, roll = self.pick("=", "=", "+=", "-=", "*="), self.random.random()
        if roll < 0.35 and self.uses_windows:
            cut = self.cut()
            return self.pick(
                *[f"{self.window(cut)} {operator} {self.vector(cut)}"] * 4,
                f"{self.window(cut)} {operator} {self.number(1)}",
                f"w {operator} {self.vector(':')}",
                f"m[{cut}, {cut}] -= np.outer({self.window(cut)}, {self.window(cut)})",
                "a, w = w, a",
                f"w = {self.vector(':')}",
                f"t {operator} {self.vector(':', 1)}",
                f"w[w > {self.number(0)}] = {self.number(0)}",
                f"m[m > 1] {operator} m[m > 1] * {self.number(0)}",
                f"m[{cut}, {cut}] = np.add.outer({self.window(cut)}, {self.window(cut)})",
                f"log.append({self.pick('w', 'a', self.vector(cut, 1), self.number(0))})",
            )
        if roll < 0.45:
            mask = self.pick("& 0xFFFFFFFFFFFFFFFF", "% 2**64", "& 0xFFFF", "% 1000003")
            return self.pick(*[f"h = {self.integer()} {mask}"] * 4, "h = h * 31 + 1")
        if roll < 0.5:
            first, second = self.element(), self.element()
            return self.pick(
                f"{first}, {second} = {second}, {first}", f"t = bump(b, {self.index()})"
            )
        target = self.element() if roll < 0.75 else self.pick("s", "s", "t", "g")
        return f"{target} {operator} {self.number()}"

    def statement(self):
        roll = self.random.random()
        if roll < 0.15 and self.depth < 3:
            return self.loop()
        if roll > 0.35:
            return [self.assignment()]
        test = f"{self.number(1)} {self.pick('<', '>', '!=')} {self.number(0)}"
        if roll < 0.2:
            return [f"if {test}:", f"    {self.pick('break', 'continue', 'continue')}"]
        otherwise = ["else:", f"    {self.assignment()}"] * (roll < 0.27)
        return [f"if {test}:", f"    {self.assignment()}", *otherwise]

    def loop(self):
        self.serial += 1
        name = "i" if not self.counters else f"j{self.serial}"
        end = self.pick("n", *self.counters[-1:])
        head = self.pick(
            *[[f"for {name} in range({end}):"]] * 4,
            [f"for {name} in range(1, {end} - 1):"],
            [f"for {name} in range({end} - 1, -1, -2):"],
            [f"for {name} in reversed(range({end})):"],
            [f"for {name}, t in enumerate(b):"],
            [f"for {name}, t in zip(order, a):"],
            [f"{name} = -1", f"while {name} < {end} - 1:", f"    {name} += 1"],
        )
        self.counters.append(name)
        self.depth += 1
        count = self.random.randint(1, 3)
        body = [f"    {line}" for _ in range(count) for line in self.statement()]
        self.depth -= 1
        self.counters.pop()
        return head + body

    def calls(self):
        """Two sizes of one kind of input. The second is there to make the counts vary."""
        rng = np.random.default_rng(self.random.getrandbits(32))
        chars = [self.pick(*FLOATS[:-1] * 3, *FLOATS, *INTS) for _ in range(3)]
        chars = chars[:1] * 3 if self.random.random() < 0.6 else chars
        layout, is_rough = self.pick(*"CCCFS"), self.random.random() < 0.15
        scalar = self.pick(float, float, np.float64, np.float32, int)

        def array(char, *shape):
            values = rng.uniform(0.1, 2, shape) * rng.choice([1, 1, -1], shape)
            if char not in FLOATS:
                return rng.integers(1, 9, shape).astype(char)
            if is_rough:
                values.flat[rng.integers(0, values.size, 2)] = rng.choice(
                    [0, np.inf, np.nan, 1e38], 2
                )
            return (values + 1j * values[::-1].round(1) if char == "D" else values).astype(char)

        def arguments(n):
            a, b, m = array(chars[0], n), array(chars[1], 2 * n), array(chars[2], n, n)
            b = b[::2] if layout == "S" else b[:n]
            m = np.asfortranarray(m) if layout == "F" else m
            return a, b, m, rng.permutation(n), scalar(1.25), 3, n

        with np.errstate(all="ignore"):
            return [arguments(n) for n in (9, 12)]
