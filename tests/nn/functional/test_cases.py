"""The functions compile bit for bit. `tests/like_paddle` compares them with Paddle's."""

import pickle

import pytest

import sot
import sot.nn.functional
from sot.tensor.tracing.compiled import Compiled

from ...like_paddle.cases import TABLES
from .cases import CASES, evaluate, make_inputs, weights_like, with_gradients


@pytest.mark.parametrize("case", CASES)
def test_compiled_code_has_eagers_bits(case):
    def function(*tensors):
        return evaluate(sot, case, dict(zip(inputs, tensors, strict=True)))

    seen = []
    for run in (lambda tensors: function(*tensors), Compiled(function).run):
        inputs = make_inputs(sot)
        tensors = with_gradients(sot, run(tuple(inputs.values())), inputs)
        seen.append([(x.dtype, x.shape, x.numpy().tobytes()) for x in tensors])
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    "case",
    [
        "F.layer_norm(x, 5, y[0], y[1])",
        "F.rms_norm(x, 5, y[0])",
        "F.batch_norm(image, mean, variance, channel, offset)",
        "F.batch_norm(last, mean, variance, channel, offset, True, data_format='NHWC')",
        "F.batch_norm(image, mean, variance, training=True)",
        "F.cross_entropy(x, labels, ignore_index=2)",
        "F.nll_loss(F.log_softmax(x), labels, reduction='none')",
        "F.max_pool2d(F.conv2d(image, filters, channel), 3, 2, 1)",
    ],
)
def test_gradients_have_gradients(case):
    def penalty(step, create_graph):
        """A function of the gradients, with the inputs moved along one direction."""
        inputs = {
            name: x.astype("float64") if x.is_floating_point() else x
            for name, x in make_inputs(sot).items()
        }
        moved = {n: x + step * weights_like(x) for n, x in inputs.items() if not x.stop_gradient}
        (result,) = evaluate(sot, case, inputs | moved)
        loss = (result * result * weights_like(result)).sum()
        found = sot.grad(loss, list(moved.values()), create_graph=create_graph, allow_unused=True)
        return sum((each * each).sum() for each in found if each is not None)

    step = sot.to_tensor(0.0, "float64", stop_gradient=False)
    (slope,) = sot.grad(penalty(step, True), step)
    ahead, behind = (penalty(step + change, False).item() for change in (1e-6, -1e-6))
    assert slope.item() == pytest.approx((ahead - behind) / 2e-6, rel=1e-5)


def test_rms_norm_divides_by_the_root_mean_square():
    result = sot.nn.functional.rms_norm(sot.to_tensor([[1.0, 7.0]]), 2, eps=0.0)
    assert result.tolist() == [pytest.approx([0.2, 1.4])]


def test_pytorchs_words_are_taken_and_functions_pickle():
    x, softmax = make_inputs(sot)["x"], pickle.loads(pickle.dumps(sot.nn.functional.softmax))
    assert softmax(input=x, dim=0).tolist() == softmax(x, 0).tolist()


def test_every_function_has_a_case():
    # These are random, or not in Paddle for CPUs, and so have tests of their own.
    others = {"dropout2d", "gumbel_softmax", "margin_cross_entropy", "rms_norm"}
    lines = [*CASES, *TABLES["networks"].lines]
    for name in set(sot.nn.functional.__all__) - others:
        assert any(f"F.{name}(" in line for line in lines), name


@pytest.mark.parametrize(
    "case",
    [
        "F.log_softmax(x)",
        "F.cross_entropy(x, labels)",
        "F.layer_norm(x, 5, y[0], y[1])",
        "F.batch_norm(image, mean, variance, channel, offset, True), mean, variance",
        "F.max_pool2d(image, 2, return_mask=True)[0] + F.avg_pool2d(image, 2)",
        "F.embedding(labels, x)",
    ],
)
def test_float16_is_computed_as_float32(case):
    def results(dtype):
        inputs = make_inputs(sot)
        inputs |= {n: x.half().astype(dtype) for n, x in inputs.items() if x.is_floating_point()}
        return evaluate(sot, case, inputs)

    for narrow, wide in zip(results("float16"), results("float32"), strict=True):
        assert narrow.dtype == sot.float16
        assert narrow.numpy() == pytest.approx(wide.numpy(), rel=3e-3, abs=3e-3)
