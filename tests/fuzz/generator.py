"""Random NumPy programs. A statement is kept if it runs on the first arguments.

Each array statement is followed by `tick(line)`, by which its runs in Python are counted.
"""

import functools
import re
import warnings

import numpy as np

from tests.fuzz.statements import CHOICES, COMPOUNDS, EXPRESSIONS, HELPER, JUMPS, WRITES
from tests.support import clone

_STATEMENTS = {f"{{new}} = {text}": weight for text, weight in EXPRESSIONS.items()} | WRITES
_FIELD = re.compile(r"\{(\w+)\}")
_HELPER = compile(HELPER, "<helper>", "exec")
MAX_GROWTH = 8  # of a result over the largest argument
_MAX_TRIES = 30
_compile = functools.lru_cache(maxsize=4096)(compile)


def new_scope(**names):
    scope = {"np": np, **names}
    exec(_HELPER, scope)
    return scope


def _pick(random, weights, count=1):
    return random.choices(list(weights), list(weights.values()), k=count)


class _Writer:
    def __init__(self, random, args):
        self.random, self.names = random, [f"a{number}" for number in range(len(args) - 2)]
        self.parameters = [*self.names, "x", "k"]
        self.scope = new_scope(log=[], rng=np.random)
        self.scope.update(zip(self.parameters, clone(args, {}), strict=True))
        self.limit = MAX_GROWTH * max(np.size(arg) for arg in args)
        self.lines = []
        # A few kinds of statement, often repeated, interact far more than a little of everything.
        self.kinds = _pick(random, _STATEMENTS, random.randint(3, 10))
        self.kinds += ["{new} = {a} * {operand}", *_pick(random, WRITES)]
        self.nesting = random.choice([0, 0, 0.2, 0.4])

    def name(self):
        """Recent values are likelier, which makes chains."""
        return self.random.choice(self.names[-3:] if self.random.random() < 0.6 else self.names)

    def expand(self, template, **fixed):
        def fill(match):
            if match[1] in fixed or match[1] == "a":
                return fixed.get(match[1]) or self.name()
            return _FIELD.sub(fill, self.random.choice(CHOICES[match[1]]))

        return _FIELD.sub(fill, template)

    def runs(self, statement, name):
        """Whether it runs, to a result of a moderate size. If not, the name is as before."""
        before = self.scope.get(name)
        try:
            exec(_compile(statement, "<statement>", "exec"), self.scope)
        except (TypeError, ValueError, LookupError, ArithmeticError, Warning):
            return False
        if np.size(self.scope.get(name)) > self.limit:
            self.scope[name] = before
            return False
        return True

    def statement(self, indent, may_fail):
        for _ in range(_MAX_TRIES):
            template, new = self.random.choice(self.kinds), f"v{len(self.lines)}"
            subject = self.name()
            text = self.expand(template, new=new, b=subject)
            is_new = "{new}" in template
            runs = self.runs(text, new if is_new else subject)
            if runs or (may_fail and self.random.random() < 0.2):
                self.lines.append(f"{indent}{text}; tick({len(self.lines) + 2})")
                self.names += [new] * (runs and is_new)
                return
        self.lines.append(f"{indent}pass")

    def block(self, length, depth=1, may_fail=False):
        indent, end = "    " * depth, len(self.lines) + length
        while len(self.lines) < end:
            if depth > 2 or self.random.random() >= self.nesting:
                self.statement(indent, may_fail)
            elif self.random.random() < 0.15:
                self.lines.append(indent + self.expand(self.random.choice(JUMPS)))
            else:
                for head in _pick(self.random, COMPOUNDS)[0]:
                    self.lines.append(indent + self.expand(head))
                    known = len(self.names)
                    self.block(self.random.randint(1, 2), depth + 1, head == "try:")
                    made, self.names[known:] = self.names[known:], []
                    self.lines += [f"{indent}    log.append({name})" for name in made[-1:]]


def make_program(random, args, length):
    """The source of a function `program`, for these arguments, a list and a generator."""
    writer = _Writer(random, args)
    np.random.seed(0)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("error")
        writer.block(length)
    names = writer.names
    results = {names[-1], *random.sample(names, random.randint(0, len(names) // 2))}
    head = f"def program({', '.join(writer.parameters)}, log, rng):"
    return "\n".join([head, *writer.lines, f"    return {', '.join(sorted(results))}", ""])
