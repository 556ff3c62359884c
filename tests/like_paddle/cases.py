"""Evaluates the lines of `tables/*.txt` with `p`, which is `sot` or Paddle.

A line is one expression. It is compared by its value, which may be nested, and by the gradients of
the inputs that it names. Unless it starts with one of these marks, it must also be one graph in SOT
mode, convert in AST mode, and be saved and loaded, each with eager's bits.

    breaks:  it reads data, and so is several graphs in SOT mode
    eager:   it is not converted

A module `tables/NAME.py` may change, for `NAME.txt`:

    inputs(p)   the tensors that lines can name, instead of `common_inputs`
    helpers(p)  names to add to `common_helpers`
    MARK        the mark of lines that have none
    SLOW        if true, `make test-heavy` converts a sample, and `make test-paddle` the rest
    TOLERANCE   the relative error that is allowed
"""

import importlib
import linecache
import zlib
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
MARKS = "breaks", "eager"
LONGEST_LISTED = 24


def numbers(key, shape):
    return np.random.RandomState(zlib.crc32(key.encode())).uniform(-1, 1, shape).astype("float32")


def common_inputs(p, batch=2):
    shapes = {"a": (batch, 3, 4), "m": (3, 4), "v": (4,), "s": (), "q": (3, 3)}
    floats = {k: numbers(k, shape) for k, shape in {**shapes, "image": (2, 2, 4, 4)}.items()}
    floats["z"] = floats["m"] + 1j * numbers("z", (3, 4))
    i = np.array([[1, 0, 4, 1], [2, 2, 3, 0], [4, 1, 0, 3]])
    n = np.float32([1, np.nan, np.inf, -np.inf])
    constants = {"i": i, "k": np.array([2, 0, 1]), "b": i > 1, "n": n}
    return {
        k: p.to_tensor(x, stop_gradient=k in constants) for k, x in (floats | constants).items()
    }


def put(x, key, value):
    x = x * 1
    x[key] = value
    return x


def fails(function):
    """Paddle's classes of error follow no rule, so only the fact of one is compared."""
    try:
        function()
    except Exception:
        return True
    return False


def common_helpers(p):
    def filled(layer):
        for key, value in reversed(layer.state_dict().items()):
            value.set_value(np.asarray(numbers(key, list(value.shape)) + ("variance" in key)))
        return layer

    def run(layer, *given):
        state = filled(layer).state_dict()
        output = layer(*given)
        if isinstance(total := weighted(p, output), p.Tensor):
            total.backward(retain_graph=True)
        after = [x if x.stop_gradient else x.grad for x in state.values()]
        return list(state), output, [x.detach().clone() for x in after]

    def train(optimizer, *args, attr=None, group=None, **kwargs):
        layer = filled(p.nn.Linear(2, 1, attr))
        groups = group and [{"params": [layer.weight], **group}, {"params": [layer.bias]}]
        optimizer = optimizer(*args, parameters=groups or layer.parameters(), **kwargs)
        for _ in range(3):
            layer(p.to_tensor(numbers("x", (4, 2)))).square().sum().backward()
            optimizer.step()
            optimizer.clear_grad()
        keys = sorted(key.partition(".")[2] for key in optimizer.state_dict())
        return [x.detach() for x in layer.parameters()], keys

    def rates(schedule, metrics=None):
        found = []
        for epoch in range(8):
            found.append(float(schedule()))
            schedule.step(*metrics[epoch : epoch + 1] if metrics else ())
        return found

    def rows(sample):
        members = {"__getitem__": lambda self, index: sample, "__len__": lambda self: 3}
        return type("Rows", (p.io.Dataset,), members)()

    modules = {"p": p, "np": np, "nn": p.nn, "F": p.nn.functional, "o": p.optimizer}
    functions = put, fails, run, train, rates, rows
    return {**modules, "lr": p.optimizer.lr, **{each.__name__: each for each in functions}}


def tensors_in(p, value):
    if isinstance(value, list | tuple):
        return [tensor for each in value for tensor in tensors_in(p, each)]
    return [value] if isinstance(value, p.Tensor) else []


def weighted(p, results):
    """A sum that depends on each element of each result in its own way, or else 0."""
    total = place = 0
    for x in tensors_in(p, results):
        if x.size and not x.stop_gradient and (x.is_floating_point() or x.is_complex()):
            for part in (p.real(x), p.imag(x)) if x.is_complex() else (x,):
                place += 1
                weights = numbers(f"weights {place}", list(x.shape))
                total = total + (part.astype("float32") * p.to_tensor(weights)).sum()
    return total


def with_gradients(p, results, inputs):
    """The results, and the gradients of the inputs. One of zeros counts as none."""
    if isinstance(total := weighted(p, results), p.Tensor):
        total.backward()
    found = {name: x.grad for name, x in inputs.items()}
    return results, {name: g for name, g in found.items() if g is not None and g.numpy().any()}


def _summary(array):
    """A small array's elements, or a large one's length as a vector and its random projections."""
    flat = array.ravel()
    flat = np.stack([flat.real, flat.imag], 1).ravel() if array.dtype.kind == "c" else flat
    if flat.size <= LONGEST_LISTED:
        return "elements", flat.tolist()
    flat = np.nan_to_num(flat.astype(float), nan=17, posinf=19, neginf=-23)
    return "projections", [np.linalg.norm(flat), *numbers("axes", (3, flat.size)) @ flat]


def described(p, value):
    """As plain data."""
    if isinstance(value, p.Tensor | np.ndarray):
        array = np.asarray(value)
        form, data = _summary(array)
        data = [float(f"{x:.7g}") if isinstance(x, float) else int(x) for x in data]
        return {"type": f"{array.dtype}{list(value.shape)}", form: data}
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [described(p, each) for each in value]
    return value.item() if isinstance(value, np.generic) else value


class Table:
    def __init__(self, name):
        self.name, path = name, HERE / "tables" / f"{name}.txt"
        self.lines = [line for line in path.read_text().splitlines() if line and line[0] != "#"]
        has_module = path.with_suffix(".py").exists()
        own = vars(importlib.import_module(f"{__package__}.tables.{name}")) if has_module else {}
        self.inputs = own.get("inputs", common_inputs)
        self.own_helpers = own.get("helpers", lambda p: {})
        self.default_mark = own.get("MARK")
        self.is_slow = own.get("SLOW", False)
        self.tolerance = own.get("TOLERANCE", 2e-4)

    def split(self, line):
        """The line's mark and its expression."""
        mark, _, rest = line.partition(": ")
        return (mark, rest) if mark in MARKS else (self.default_mark, line)

    def prepare(self, p, line, **options):
        """The line as a function that has source code, and its arguments by name."""
        expression = self.split(line)[1]
        named = _names_in(compile(expression, "<line>", "eval"))
        inputs = {name: x for name, x in self.inputs(p, **options).items() if name in named}
        source = f"def line({', '.join(inputs)}):\n    return {expression}\n"
        filename = f"{self.name}-{zlib.crc32(source.encode())}.py"
        linecache.cache[filename] = len(source), None, source.splitlines(True), filename
        namespace = {"__name__": self.name, **common_helpers(p), **self.own_helpers(p)}
        exec(compile(source, filename, "exec"), namespace)
        return namespace["line"], inputs

    def outcome(self, p, line):
        function, inputs = self.prepare(p, line)
        return described(p, with_gradients(p, function(*inputs.values()), inputs))


def _names_in(code):
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, type(code)))
    return set(code.co_names).union(*inner)


TABLES = {path.stem: Table(path.stem) for path in sorted(HERE.glob("tables/*.txt"))}
