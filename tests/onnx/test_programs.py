"""Control flow, writes and arithmetic on sizes, and what `export` does with its arguments."""

import math

import numpy as np
import onnx
import pytest

import sot
import sot.nn.functional as F
from sot import nn
from sot.onnx import storing
from sot.static import InputSpec

from .runtime import OPSETS, assert_matches, exported, floats

ROWS = [InputSpec([None, None])]


def branch(x):
    if x.sum() > 0:
        y, count = x[1:] * 2, 1
    elif x.shape[0] > 2:
        y, count = -x, 2
    else:
        return x, 0
    return y + count, count


def loop(x):
    turns = 0
    while x.abs().max() < 30:
        x, turns = x * 2, turns + 1
    return x, turns


def nested_loops_that_stop_early(x):
    total = sot.zeros([])
    for row in x:
        for i in range(row.shape[0] - 1, -1, -2):
            if row[i] > 0.8:
                break
            if row[i] < 0:
                continue
            total = total + row[i] * i
    return total


def growing(x):
    rows, prefix = [], x[:1]
    for i, row in enumerate(x):
        rows.append(row * i)
        prefix = sot.concat([prefix, prefix[-1:] + row])
    return (
        sot.stack(rows, -1),
        sot.concat(rows),
        sum(rows),
        rows[-1],
        len(rows),
        prefix,
        sot.stack(rows[::-2] + rows[1:]),
    )


def starting_from_none(x):
    best = None
    for row in x:
        best = row if best is None else sot.maximum(best, row)
    return best


def bound_only_in_a_loop(x):
    for row in x:
        last = row + 1
    return last


def writes_through_views(x):
    y = x * 1
    first, before = y[0], y + 0
    y.t()[-1] = 5.0
    first.add_(x[-1])
    y[y < -0.5] = 0.0
    y.reshape([-1])[::2] *= 3
    y.unsqueeze_(0)
    return y, first, before


def writes_in_regions(x):
    y = sot.zeros_like(x)
    column = y[:, 0]
    for i in range(x.shape[0]):
        if x[i, 0] > 0:
            y[i] = x[i] + y[i - 1]
    return y, column


def writes_to_new_tensors_in_a_loop(x):
    rows, state = [], x[0]
    for row in x:
        state = state + row
        state[0] = 1.0
        rows.append(state)
    return sot.stack(rows), state


def sizes(x):
    n, m = x.shape
    half = x[: int(np.ceil(n / 2)), : int(np.floor(np.log(m) + 1))]
    numbers = n // 2, -m % 3, n / m, math.ceil(m / 2), round(n * 0.7), min(n, m), n > m, 2**n
    return x / math.sqrt(m), x.reshape([m, n]), sot.arange(n, m), numbers, int(x[0, 0] * 9), half


def choices_by_size(x):
    wide = sot.broadcast_tensors([x[:, :1], x])[0]
    return wide, x.expand([2, -1, -1]), x.roll(2, 1), x.tril(), x[x > 0], x.topk(1).indices


def images(x):
    image = x[None, None].tile([1, 2, 3, 3])
    weight = sot.arange(36).reshape([2, 2, 3, 3]).astype("float32").sin()
    return (
        (F.conv2d(image, weight, stride=2, padding="SAME"), F.pad(image, [1, 2, 0, 1], value=2.0)),
        (F.conv2d_transpose(image, weight, None, 2, 1, 1), F.pad(image, [1, 2, 2, 0], "reflect")),
        (F.adaptive_avg_pool2d(image, [2, 5]), F.adaptive_max_pool2d(image, 2)),
        (F.max_pool2d(image, 2, ceil_mode=True), F.avg_pool2d(image, 2, 2, "SAME")),
        F.avg_pool2d(image, 3, 2, 1, ceil_mode=True, exclusive=False),
        F.interpolate(image, scale_factor=2),
        F.interpolate(image, [x.shape[0], 5], mode="bilinear", align_corners=True),
    )


class Clipped(sot.autograd.PyLayer):
    @staticmethod
    def forward(context, x):
        return x.clip(0)

    @staticmethod
    def backward(context, gradient):
        return gradient


def own_gradient(x):
    return Clipped.apply(x) + 1


@pytest.mark.parametrize("opset", OPSETS)
@pytest.mark.parametrize(
    "function",
    [
        *(branch, loop, nested_loops_that_stop_early, growing, starting_from_none),
        *(bound_only_in_a_loop, writes_through_views, writes_in_regions, sizes),
        *(choices_by_size, images, own_gradient, writes_to_new_tensors_in_a_loop),
    ],
)
def test_it_matches_at_any_size(function, opset):
    run = exported(function, ROWS, opset)
    for shape in (1, 1), (1, 4), (2, 3), (5, 2):
        for sign in (1, -1):
            assert_matches(run, function, floats(*shape) * sign)


def test_an_assertion_makes_the_run_fail():
    def checked(x):
        for row in x:
            assert row.min() >= 0, "negative"
        return x.sqrt()

    run = exported(checked, ROWS)
    assert_matches(run, checked, np.abs(floats(2, 3)))
    with pytest.raises(Exception, match="out of data bounds"):
        run(floats(2, 3))


def printing(x):
    print(x)
    return x


def counting(x):
    return sot.unique(x)


def writing_to_one_of_two(x):
    y, z = x * 1, x * 2
    chosen = y if x.sum() > 0 else z
    chosen[0] = 0.0
    return y


def writing_to_last_turns_alias(x):
    first, second, total = x[0] * 1, x[0] * 2, x[0] * 0
    for row in x:
        first[0] = 5.0
        total = total + second
        first = second = row * 1
    return total


def writing_to_a_listed_tensor(x):
    rows, y = [], x[0] * 1
    for row in x:
        y[0] = row[0]
        rows.append(y)
    return sot.stack(rows)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (writing_to_last_turns_alias, "a write to a tensor that may share its memory"),
        (writing_to_a_listed_tensor, "a write to a tensor that is in a list"),
        (printing, r"Python's `print`\n.*\n +print\(x\)"),
        (counting, r"sot.unique, which reads the contents of a tensor\n.*\n +return sot.unique"),
        (writing_to_one_of_two, "a write to a tensor that may share its memory"),
    ],
)
def test_a_refusal_names_the_cause_and_keeps_the_earlier_file(function, message):
    run = exported(loop, ROWS)
    with pytest.raises(ValueError, match=message):
        sot.onnx.export(function, "model", ROWS)
    assert len(onnx.load("model.onnx").graph.output) == len(run(floats(1, 1)))


def test_the_inputs_are_as_the_specs_say():
    def add(left, right):
        return left + right

    sot.onnx.export(add, "new/model.v1", [InputSpec([1, None]), InputSpec([1, 1], name="bias")])
    inputs = onnx.load("new/model.v1.onnx").graph.input
    shapes = {x.name: [size.dim_value for size in x.type.tensor_type.shape.dim] for x in inputs}
    assert shapes == {"left": [1, 0], "bias": [1, 1]}


def test_a_layer_is_exported_in_eval_mode_and_left_as_it_was():
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1D(4), nn.Dropout())
    run = exported(model, [InputSpec([None, 4])])
    assert model.training
    assert_matches(run, model.eval(), floats(3, 4))


@pytest.mark.filterwarnings("error")
def test_the_operator_set_is_the_first_that_can_express_the_model():
    def version(function, *asked):
        sot.onnx.export(function, "model", ROWS, *asked)
        return onnx.load("model.onnx").opset_import[0].version

    assert [version(loop), version(loop, 13), version(growing)] == [11, 13, 14]
    with pytest.warns(UserWarning, match="needs operator set 14, not 11"):
        assert version(growing, 11) == 14
    for wrong in (6, 999, "13"):
        with pytest.raises(ValueError, match="opset_version must be"):
            version(loop, wrong)


def test_weights_that_one_file_cannot_hold_go_beside_it(monkeypatch, tmp_path):
    monkeypatch.setattr(storing, "_MOST_INSIDE", 1000)
    model = nn.Sequential(nn.Linear(30, 40), nn.Linear(40, 20))
    assert_matches(exported(model, [InputSpec([None, 30])]), model, floats(2, 30))
    assert (tmp_path / "model.onnx.data").stat().st_size == 4 * (30 * 40 + 40 * 20)


def test_resizing_needs_no_branch():
    def resize(x):
        doubled = F.interpolate(x[None, None], scale_factor=2)
        return F.interpolate(doubled, x.shape, mode="bilinear", align_corners=True)

    sot.onnx.export(resize, "model", ROWS)
    assert "If" not in [node.op_type for node in onnx.load("model.onnx").graph.node]
