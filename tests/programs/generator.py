"""Random straight-line NumPy programs. A statement is kept if it runs on the first arguments.

Each statement is one operation on named values, so NumPy reuses no temporaries. Operations
whose bits NumPy lets depend on strides are given fresh copies.
"""

import re
import warnings

import numpy as np

from tests.support import clone

_CHOICES = {
    "op": ["+", "+", "-", "-", "*", "*", "/", "/", "//", "%", "&", "|", "^", ">>"],
    "compare": ["<", "<=", "==", "!=", ">", ">="],
    "exact": ["negative", "sqrt", "square", "floor", "rint", "sign", "isnan", "logical_not"],
    "rounded": ["exp", "log", "tanh", "sin", "abs", "log1p", "arctan"],
    "binary": ["add", "subtract", "multiply", "divide", "copysign", "logical_and", "less"],
    "reduce": ["sum", "sum", "sum", "mean", "any", "all", "prod", "var", "argmax"],
    "extreme": ["max", "min"],
    "axis": ["None", "0", "0", "-1", "-1", "1", "(0, 1)", "(0, -1)"],
    "order": ["'C'", "'F'", "'A'", "'K'"],
    "decimals": ["0", "2", "-1"],
    "flag": ["False", "True"],
    "dtype": ["float", "np.float32", "np.int64", "np.int16", "bool", "np.uint8", "complex"],
    "number": ["x", "x", "k", "2", "0.5", "-1.5", "0", "1", "True", "np.float32(1.5)", "1e200"],
    "part": [":", ":", "1:", ":-1", "1:-1", "::2", "::-1", "k:", ":k", "0", "-1", "k", "None"],
    "index": ["{part}", "{part}", "{part}, {part}", "..., {part}", "..."],
    "shifted": ["1:", ":-1", "::-1"],
    "operand": ["{a}", "{a}", "{a}", "{number}"],
}
_EXPRESSIONS = {
    "{a} {op} {operand}": 24,
    "{number} {op} {a}": 4,
    "{a} {compare} {operand}": 4,
    "-{a}": 1,
    "{a} ** 2": 1,
    "np.{exact}({a})": 5,
    "np.{rounded}({a}.copy())": 4,
    "abs({a}.copy()) ** {number}": 1,
    "np.maximum({a}, {operand}) + 0": 2,  # the sum hides which zero won
    "{a}.copy() ** np.full_like({a}, {number})": 1,
    "np.clip({a}, -1, {number}) + 0": 1,
    "np.where({a}, {operand}, {operand})": 3,
    "{a}.{reduce}(axis={axis}, keepdims={flag})": 8,
    "{a}.sum(axis={axis}, keepdims=True)": 6,
    "{a}.{extreme}(axis={axis}, keepdims={flag}) + 0": 2,
    "{a}[{index}]": 10,
    "{a}.T": 2,
    "{a}.reshape(-1)": 1,
    "{a}.reshape({a}.shape)": 1,
    "{a}.ravel()": 1,
    "{a}.copy()": 2,
    "{a}.astype({dtype})": 2,
    "np.zeros_like({a})": 2,
    "np.full({a}.shape, {number})": 1,
    "np.concatenate([{a}, {a}], axis={axis})": 2,
    "np.stack([{a}, {a}], axis=-1)": 1,
    "np.broadcast_to({a}, {a}.shape)": 1,
    "np.round({a}, {decimals})": 1,
    "np.divmod({a}, {operand})[1]": 1,
    "np.{binary}({a}, {operand}, dtype={dtype}, casting='unsafe')": 1,
    "{a}.sum(axis={axis}, initial={number})": 1,
    "{a}.sum(axis={axis}, dtype={dtype})": 1,
    "{a}.flatten({order})": 1,
    "{a}.copy({order})": 1,
    "{a}.reshape(-1, 1, order='F')": 1,
    "{a}.real": 1,
    "{a}.imag": 1,
    "np.array([{a}, {operand}])": 1,
    "np.diff({a})": 1,
    "{a}.ravel()[{a}.argmax()]": 2,
    "{a}.copy() @ {a}.T.copy()": 1,
}
_WRITES = {
    "{a} {op}= {operand}": 10,
    "{a}[{index}] = {a}[{index}]": 4,
    "{a}[...] = {operand}": 4,
    "{a}[{index}] = {operand}": 6,
    "{a}[{index}] {op}= {operand}": 4,
    "{a}[{shifted}] = {a}[{shifted}]": 2,
    "{a}[..., {shifted}] {op}= {a}[..., {shifted}]": 2,
    "np.{binary}({a}, {operand}, out={a})": 3,
    "np.{binary}({a}, {operand}, out={a}, where={a} > 0)": 2,
    "np.sum({a}, axis={axis}, out={a})": 3,
    "np.copyto({a}, {operand}, casting='unsafe')": 1,
    "np.concatenate([{a}[1:], {a}[:1]], out={a})": 1,
    "{a}.ravel()[{a}.argmin()] = {operand}": 2,
}
_STATEMENTS = {f"{{new}} = {text}": weight for text, weight in _EXPRESSIONS.items()} | _WRITES
_MAX_GROWTH = 8  # of a result over the largest argument


def _expand(random, template, names, new):
    def fill(match):
        if match[1] == "a":  # recent values are likelier, which makes chains
            return random.choice(names[-3:] if random.random() < 0.6 else names)
        return (
            new
            if match[1] == "new"
            else _expand(random, random.choice(_CHOICES[match[1]]), names, new)
        )

    return re.sub(r"\{(\w+)\}", fill, template)


def _runs(statement, scope):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("error")
        try:
            exec(statement, scope)
        except (TypeError, ValueError, IndexError, OverflowError, Warning):
            return False
    return True


def make_program(random, args, length):
    """The source of a function `program` that can be called with these arguments."""
    names = [f"a{number}" for number in range(len(args) - 2)]
    parameters = [*names, "x", "k"]
    scope = dict(zip(parameters, clone(args, {}), strict=True), np=np)
    limit, lines = _MAX_GROWTH * max(np.size(arg) for arg in args), []
    # A few kinds of statement, often repeated, interact far more than a little of everything.
    kinds = random.choices(list(_STATEMENTS), list(_STATEMENTS.values()), k=random.randint(3, 12))
    kinds += ["{new} = {a} * {operand}", *random.choices(list(_WRITES), list(_WRITES.values()))]
    while len(lines) < length:
        template = random.choice(kinds)
        new = f"v{len(lines)}"
        statement = _expand(random, template, names, new)
        if _runs(statement, scope) and np.size(scope.get(new)) <= limit:
            lines.append(statement)
            names += [new] * (template not in _WRITES)
        else:
            scope.pop(new, None)
    results = {names[-1], *random.sample(names, random.randint(0, len(names) // 2))}
    body = "".join(f"    {line}\n" for line in [*lines, f"return {', '.join(sorted(results))}"])
    return f"def program({', '.join(parameters)}):\n{body}"


def fits_in_memory(source, args):
    """Tries a corner of each argument, to see whether broadcasting squares a long axis."""
    *arrays, x, k = args
    corners = [array[(*[slice(150)] * array.ndim, ...)].copy() for array in arrays]
    scope = {f"a{number}": corner for number, corner in enumerate(corners)}
    scope.update(x=x, k=k, np=np)
    limit = _MAX_GROWTH * max(150, *(corner.size for corner in corners))
    for line in source.splitlines()[1:-1]:
        if not _runs(line.strip(), scope):
            break  # so does the real call
        if any(isinstance(value, np.ndarray) and value.size > limit for value in scope.values()):
            return False
    return True
