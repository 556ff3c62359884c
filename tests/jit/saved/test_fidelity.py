"""A saved model computes what the function does at every size, or the save fails with the line."""

import contextlib
import inspect
import random
import time

import numpy as np
import pytest

import sot
from sot import nn
from sot.jit.dy2static.utils import Dygraph2StaticException
from sot.nn import functional as F
from sot.static import InputSpec

from .models import bits

SHAPES = [4, 8], [5, 7], [1, 3], [2, 1], [1, 1]
SAME, REFUSED = [], {}


def same(function):
    SAME.append(function)


def refused(reason):
    return lambda function: REFUSED.setdefault(function, reason)


@same
def pad_to_a_multiple(x):
    return F.pad(x[None, None], [0, (4 - x.shape[1] % 4) % 4, 0, (4 - x.shape[0] % 4) % 4])


@same
def pad_or_cut(x):
    y = F.pad(x, [0, 0, 0, 5 - x.shape[1]])
    return y, y.shape[1]


@same
def resize_to_the_other_size(x):
    size = [x.shape[1], x.shape[0]]
    return F.interpolate(x[None, None], size, mode="bilinear", align_corners=True)


@same
def same_padding(x):
    return F.max_pool2d(F.conv2d(x[None, None], sot.ones([2, 1, 3, 3]), None, 2, "SAME"), 1)


@same
def previous_row(x):
    rows = []
    for i, row in enumerate(x):
        if i > 0:
            row = row + rows[-1]
        rows.append(row)
    return sot.stack(rows)


@same
def positions(x):
    count = x.shape[1]
    halves = sot.to_tensor([i / 2 for i in range(count)])
    return x + sot.to_tensor(list(range(count)), "float32") + halves, sot.to_tensor(range(count))


@same
def numpy_on_sizes(x):
    rows, columns = x.shape
    try:
        depth = int(np.log2(rows + 1)) + np.ceil(columns / 4).astype(int)
    except Exception:
        depth = 0
    return x * depth * np.float32(0.1) * rows, x[:, : np.minimum(columns, 2)]


@same
def numpy_tables(x):
    rows, columns = x.shape
    angles = np.arange(rows)[:, None] / np.power(100, np.arange(columns) / columns)
    angles[:, 0::2] = np.sin(angles[:, 0::2])
    mask = np.triu(np.ones((rows, columns), np.float32), 1) + np.array([3, 1, 2] * 3)[rows]
    return x + sot.to_tensor(angles, "float32"), x * mask.astype("float32"), angles.shape


@same
def kinds_of_a_size(x):
    n = x.shape[0]
    match n:
        case int():
            x = x + 1
    return x * np.isscalar(n) + callable(n) + hasattr(n, "shape") + getattr(n, "value", 2)


@same
def indexing(x):
    y = x.clone()
    y[: x.shape[0] // 2, -1] = x[0, 0]
    y[y > 0.5] = 0
    y[sot.arange(x.shape[0]), 0] = x[:, -1]
    return y[::-1, x.shape[1] // 2 :], y[[0, -1]], y[x[:, 0] > 0]


@same
def the_best_of_many(x):
    y = x[x > 0.1]
    if y.shape[0] > 12:
        y = y.topk(12)[0] + y.kthvalue(11)[0]
    return y


@same
def squeezing_a_batch_of_one(x):
    y = (x.sum(axis=1, keepdim=True) + sot.zeros([3])).squeeze()
    return y * y.ndim, {"first": y[0]}


@same
def squeezing_every_size_of_one(x):
    y = x.squeeze()
    return y * y.ndim


@same
def squeezing_a_length_of_one(x):
    y = x[None].squeeze(2).squeeze(1)
    return y * y.ndim


@same
def squeezing_products_of_sizes(x):
    return x.flatten().squeeze().ndim + x.tile([1, 2]).squeeze(1)


@same
def a_handler_that_raises_again(x):
    try:
        return x * 2
    except Exception as error:
        raise RuntimeError("in the model") from error


@same
def timing_itself(x):
    start = time.perf_counter()
    timing_itself_took.append(time.perf_counter() - start)
    return x + 1


@same
def seeded_numpy(x):
    return x * np.random.RandomState(1).rand(), np.arange(3.0)


timing_itself_took = []


def flattened(result):
    parts = result.values() if isinstance(result, dict) else result
    is_nested = isinstance(result, tuple | list | dict)
    return [x for part in parts for x in flattened(part)] if is_nested else [np.array(result)]


@pytest.mark.parametrize("function", SAME, ids=lambda function: function.__name__)
def test_a_saved_model_and_one_program_serve_every_size(function, tmp_path):
    specs = [InputSpec([None, None])]
    sot.jit.save(function, tmp_path / "model", specs)
    loaded, converted = (
        sot.jit.load(tmp_path / "model"),
        sot.jit.to_static(function, specs, full_graph=True),
    )
    for shape in SHAPES:
        x = sot.rand(shape)
        expected = bits(flattened(function(x)))
        assert bits(flattened(loaded(x))) == bits(flattened(converted(x))) == expected


@refused("`except` catches an error here")
def recovering_from_a_size(x):
    try:  # here
        return x.reshape([-1, 7])
    except ValueError:
        return x


@refused("what this line does depends on a size")
def squeezing_in_place(x):
    y = (x + 1).squeeze_(1)  # here
    return y * y.ndim


@refused("the rank of this result depends")
def squeezing_a_computed_size(x):
    return x[:, ::2].squeeze(1)  # here


@refused("`except` catches an error here")
def suppressing(x):
    with contextlib.suppress(IndexError):  # here
        x = x + x[4]
    return x


@refused("only tracing causes")
def catching_our_own_error(x):
    try:  # here
        return x * len(np.frompyfunc(str, 1, 1)(x.shape[0]))
    except TypeError:
        return x


@refused("needs a number")
def a_method_of_int(x):
    return x * x.shape[0].bit_length()  # here


@refused("number of these pieces")
def pieces(x):
    return x.split(x.shape[0])[0]  # here


@refused("one program cannot hold")
@sot.jit.not_to_static
def choosing_in_unconverted_code(x):
    return F.pad(x, [0, 0, 0, 5 - x.shape[1]])  # here


def check_refusal(target, function, reason, folder):
    with pytest.raises((ValueError, Dygraph2StaticException), match=reason) as raised:
        sot.jit.save(target, folder / "model", [InputSpec([None, None])])
    (line,) = (line for line in inspect.getsourcelines(function)[0] if line.endswith("# here\n"))
    assert line.strip() in str(raised.value) and not list(folder.iterdir())


@pytest.mark.parametrize("function", REFUSED, ids=lambda function: function.__name__)
def test_the_save_fails_and_a_converted_function_takes_each_size(function, tmp_path):
    check_refusal(function, function, REFUSED[function], tmp_path)
    converted = sot.jit.to_static(function, [InputSpec([None, None])], full_graph=True)
    for shape in SHAPES:
        assert converted(x := sot.rand(shape)).tolist() == function(x).tolist()


class Remembering(nn.Layer):
    def __init__(self):
        super().__init__()
        self.previous, self.calls, self.ticks, self.table = None, 0, sot.zeros([1]), sot.ones([1])

    def recurrent(self, x):
        y = x if self.previous is None else x + self.previous
        self.previous = y * 2  # here
        return y

    def counting(self, x):
        self.calls += 1
        return x * self.calls  # here

    def ticking(self, x):
        self.ticks = self.ticks + 1  # here
        return x * self.ticks

    def drawing(self, x):
        return x * 2 if random.random() < 0.999 else x  # here

    def caching(self, x):
        if self.previous is None:
            self.previous = sot.full([1], 3.0)
        self.table, self.last = self.table.astype(x.dtype).detach(), x * self.previous
        return self.last * self.table


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("recurrent", "keeps `self.previous` from one call to the next"),
        ("ticking", "keeps `self.ticks`"),
        ("counting", "reads `self.calls`, which changes with every call"),
        ("drawing", "random number"),
    ],
)
def test_a_model_that_changes_from_call_to_call_is_not_saved(name, reason, tmp_path):
    check_refusal(
        getattr(layer := Remembering(), name), getattr(Remembering, name), reason, tmp_path
    )
    assert layer.previous is None and layer.ticks.item() == 0


def test_a_model_that_only_caches_is_saved(tmp_path):
    sot.jit.save(Remembering().caching, tmp_path / "model", [InputSpec([None])])
    assert sot.jit.load(tmp_path / "model")(sot.ones([2])).tolist() == [3, 3]


def test_results_whose_number_goes_by_a_rank_are_refused(tmp_path):
    def one_for_each_axis(x):
        y = x.squeeze(1)
        return [y] * y.ndim

    with pytest.raises(ValueError, match=r"(?s)the rank of this result.*y = x.squeeze\(1\)"):
        sot.jit.save(one_for_each_axis, tmp_path / "model", [InputSpec([2, None])])
