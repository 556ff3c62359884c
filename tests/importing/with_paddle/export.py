"""Exports models with Paddle, and records what its `jit.load` computes from them.

Without `--into` it renews `samples.tar.xz`, which has the small ones.
"""

import argparse
import inspect
import tarfile
import tempfile
import warnings
from pathlib import Path

import numpy as np
import paddle

from . import operations
from .architectures import ARCHITECTURES

SMALL_SIZES = {"n": 2, "t": 3, "h": 5, "w": 6}, {"n": 3, "t": 5, "h": 8, "w": 7}
LARGE_SIZES = {"n": 1, "t": 9, "h": 64, "w": 96}, {"n": 2, "t": 14, "h": 48, "w": 32}
FUNCTIONS = dict(inspect.getmembers(operations, inspect.isfunction))


class Case(paddle.nn.Layer):
    """A function of `operations`, with the weights and layers that it names."""

    def __init__(self, function):
        super().__init__()
        self.function, self.names = function, list(inspect.signature(function).parameters)
        self.fed = [name for name in self.names if name in operations.INPUTS]
        for name in self.names:
            if name in operations.WEIGHTS:
                setattr(self, name, self.create_parameter(operations.WEIGHTS[name]))
            elif name in operations.LAYERS:
                setattr(self, name, operations.LAYERS[name]())

    def forward(self, inputs):
        given = {name: inputs[i] for i, name in enumerate(self.fed)}
        return self.function(*[given[x] if x in given else getattr(self, x) for x in self.names])


def examples(inputs, sizes, random):
    for dtype, shape in inputs:
        shape = [sizes.get(size, size) for size in shape]
        values = random.integers(0, 5, shape) if dtype == "int64" else random.uniform(-1, 1, shape)
        yield values.astype(dtype)


def settle(layer, tensors, random):
    """Vary the vectors, and fit the batch norms, so that a deep network's signal stays near 1."""
    for parameter in layer.parameters():
        if parameter.ndim == 1:
            parameter.set_value(parameter + random.uniform(0, 0.2, parameter.shape).astype("f"))
    if tensors:
        for each in layer.sublayers():
            each._momentum = 0.0
        with paddle.no_grad():
            layer(*tensors)
        for name, variance in layer.named_parameters():
            if name.endswith("_variance"):
                variance.set_value(variance + variance.mean() / 4)


def export(name, prefix):
    paddle.seed(0)
    random, is_small = np.random.default_rng(0), name in FUNCTIONS
    if is_small:
        layer = Case(FUNCTIONS[name])
        inputs = [operations.INPUTS[each] for each in layer.fed]
    else:
        layer, inputs = ARCHITECTURES[name][0](), ARCHITECTURES[name][1]
    calls = [list(examples(inputs, x, random)) for x in (SMALL_SIZES if is_small else LARGE_SIZES)]
    settle(layer, not is_small and list(map(paddle.to_tensor, calls[1])), random)
    specs = [
        paddle.static.InputSpec([None if type(n) is str else n for n in shape], dtype, f"in{i}")
        for i, (dtype, shape) in enumerate(inputs)
    ]
    layer.eval()
    paddle.jit.save(layer, str(prefix), [specs] if is_small else specs)
    loaded, recorded = paddle.jit.load(str(prefix)), {}
    for call, arrays in enumerate(calls):
        with paddle.no_grad():
            results = loaded(*map(paddle.to_tensor, arrays))
        recorded["is_list"] = isinstance(results, list)
        for kind, values in ("in", arrays), ("out", paddle.utils.flatten(results)):
            recorded |= {f"{call}.{kind}.{i}": np.asarray(x) for i, x in enumerate(values)}
    np.savez(prefix.with_suffix(".npz"), **recorded)


def anonymous(member):
    return member.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--into", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.into:
        for name in options.names or [*FUNCTIONS, *ARCHITECTURES]:
            export(name, options.into / name)
        return
    with tempfile.TemporaryDirectory() as folder:
        for name in FUNCTIONS:
            export(name, Path(folder, name))
        with tarfile.open(Path(__file__).parents[1] / "samples.tar.xz", "w:xz") as archive:
            for path in sorted(Path(folder).iterdir(), key=lambda path: (path.suffix, path)):
                archive.add(path, path.name, filter=anonymous)


if __name__ == "__main__":
    main()
