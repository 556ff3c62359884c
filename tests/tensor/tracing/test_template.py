"""A compiled graph is one node of the tape, and nobody can tell."""

import pytest

import sot
from tests.tensor.support import leaf, random, same_as_eager

pytestmark = pytest.mark.usefixtures("sot_mode")


def two_outputs(x, y):
    hidden = (x * y).tanh()
    return hidden, (hidden * hidden).sum()


def make():
    return random(3), random(3, seed=1)


def test_the_backward_is_one_graph_and_is_compiled_once():
    converted = sot.jit.to_static(two_outputs)
    counts = same_as_eager(two_outputs, converted, make, make, make)
    assert (counts["translations"], counts["graph_runs"], counts["graph_breaks"]) == (2, 6, 0)


def test_a_later_write_to_a_result_that_was_not_saved_leaves_the_backward_compiled():
    x = random(3)
    result = sot.jit.to_static(lambda x: x.tanh() + 1)(x)
    with sot.no_grad():
        result[0] = 5
    runs = sot.stats()["graph_runs"]
    result.backward()
    assert sot.stats()["graph_runs"] == runs + 1


def hook_on_hidden(result):
    seen = []
    result[0].register_hook(lambda g: seen.append(g) or g * 2)
    result[0].retain_grads()
    result[1].backward()
    return seen


def gradient_of_hidden(result):
    return sot.grad(result[1], result[0])


def twice(result):
    result[1].backward(retain_graph=True)
    result[0].backward()


@pytest.mark.parametrize("after", [hook_on_hidden, gradient_of_hidden, twice])
def test_an_output_that_is_also_used_inside_can_be_watched(after):
    same_as_eager(two_outputs, sot.jit.to_static(two_outputs), make, after=after)


def test_its_gradient_can_be_differentiated():
    def penalty(function):
        x, y = make()
        (slope,) = sot.grad(function(x, y)[1], x, create_graph=True)
        (slope * slope).sum().backward()
        return x.grad.tolist(), y.grad.tolist()

    assert penalty(sot.jit.to_static(two_outputs)) == penalty(two_outputs)


def test_outputs_with_nothing_in_common_are_freed_apart():
    x, y = leaf([1.0]), leaf([2.0])
    first, second = sot.jit.to_static(lambda x, y: (x * x, y * y))(x, y)
    first.backward()
    assert y.grad is None
    second.backward()
    assert (x.grad.item(), y.grad.item()) == (2, 4)
    with pytest.raises(SystemError):
        first.backward()


def overwritten_inside(x):
    y = x * 1
    squared = y * y
    y.unsqueeze(0)[0] = 2
    return squared


def test_a_write_inside_the_graph_is_noticed():
    squared = sot.jit.to_static(overwritten_inside)(leaf([1.0]))
    assert sot.stats()["graph_breaks"] == 0
    with pytest.raises(
        RuntimeError, match="received tensor_version:1 != wrapper_version_snapshot:0"
    ):
        squared.backward()


@pytest.mark.parametrize("written", ["input", "output"])
def test_a_write_by_a_later_graph_is_noticed(written):
    x = leaf([1.0]) * 1
    x[0] = 2
    y = sot.jit.to_static(lambda x: (x * x).exp())(x)
    sot.jit.to_static(lambda x: x.reshape([1, 1]).add_(x.detach()))(x if written == "input" else y)
    now, then = (2, 1) if written == "input" else (1, 0)
    with pytest.raises(RuntimeError, match=f"version:{now} != wrapper_version_snapshot:{then}"):
        y.backward()
