"""Evaluates the expressions of the text files with `sot` or with Paddle.

Run this file where Paddle is installed to record its results again.
"""

import json
import zlib
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
RECORDED = HERE / "recorded.jsonl"
FLOATS = {"a": (2, 3, 4), "m": (3, 4), "v": (4,), "s": (), "q": (3, 3), "image": (2, 2, 4, 4)}


def lines_of(name):
    return [line for line in (HERE / name).read_text().splitlines() if not line.startswith("#")]


def numbers(key, shape):
    return np.random.RandomState(zlib.crc32(key.encode())).uniform(-1, 1, shape).astype("float32")


def inputs(p, shapes):
    tensors = {
        k: p.to_tensor(numbers(k, shape), stop_gradient=False) for k, shape in shapes.items()
    }
    i = p.to_tensor([[1, 0, 4, 1], [2, 2, 3, 0], [4, 1, 0, 3]])
    n = p.to_tensor([1, np.nan, np.inf, -np.inf])
    return {**tensors, "i": i, "k": p.to_tensor([2, 0, 1]), "b": i > 1, "n": n}


def put(x, key, value):
    x = x * 1
    x[key] = value
    return x


def helpers(p):
    def filled(layer):
        for key, value in reversed(layer.state_dict().items()):
            value.set_value(numbers(key, list(value.shape)) + ("variance" in key) * 1)
        return layer

    def run(layer, *given):
        state = filled(layer).state_dict()
        output = layer(*given)
        weighted(p, output).backward(retain_graph=True)
        after = [x if x.stop_gradient else x.grad for x in state.values()]
        return list(state), output, [x.detach() for x in after]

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

    modules = {"p": p, "np": np, "nn": p.nn, "o": p.optimizer, "lr": p.optimizer.lr}
    return {**modules, "put": put, "run": run, "train": train, "rates": rates, "rows": rows}


def weighted(p, result):
    """A sum that depends on each element of each result in its own way."""
    if isinstance(result, list | tuple):
        return sum(weighted(p, each) * (1 + place % 3) for place, each in enumerate(result))
    if not isinstance(result, p.Tensor) or result.stop_gradient or not result.size:
        return 0
    if not result.is_floating_point():
        return 0
    return (result.astype("float32") * p.to_tensor(numbers("weights", list(result.shape)))).sum()


def described(p, value):
    if isinstance(value, p.Tensor):
        data = [float(f"{x:.6g}") for x in value.numpy().ravel().tolist()]
        return {"type": f"{value.numpy().dtype}{list(value.shape)}", "data": data}
    if isinstance(value, dict):
        value = list(value.items())
    return [described(p, each) for each in value] if isinstance(value, list | tuple) else value


def function_of(p, line):
    return eval(
        f"lambda {', '.join(inputs(p, FLOATS))}: ({line.removeprefix('eager: ')},)", helpers(p)
    )


def evaluate(p, function, shapes=FLOATS):
    """The results, and the gradients of the inputs."""
    tensors = inputs(p, shapes)
    results = function(*tensors.values())
    outcome = described(p, results)
    if isinstance(total := weighted(p, results), p.Tensor):
        total.backward()
    grads = [tensors[name].grad for name in FLOATS]
    return [*outcome, described(p, [g if g is None or g.numpy().any() else None for g in grads])]


if __name__ == "__main__":
    import paddle

    with RECORDED.open("w") as file:
        for line in (*lines_of("functions.txt"), *lines_of("layers.txt")):
            outcome = evaluate(paddle, function_of(paddle, line))
            print(json.dumps([line, outcome], separators=",:"), file=file)
