"""`saved_tensors_hooks`."""

import weakref

import pytest

import sot
from sot.autograd import PyLayer, saved_tensors_hooks
from tests.tensor.support import observe, random


class Square(PyLayer):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, g):
        return 2 * g * ctx.saved_tensor()[0]


def network(x):
    return Square.apply((x @ x).tanh()).exp().sum()


def in_halves(log):
    """Hooks that lose bits, so that it shows whether they were used."""

    def pack(x):
        log.append(x.shape)
        return x.astype("float16").numpy()

    return saved_tensors_hooks(pack, lambda array: sot.to_tensor(array, "float32"))


def around(convert, log):
    converted = convert(network)

    def run(x):
        converted(x)
        with in_halves(log):
            return converted(x)

    return run


def within(convert, log):
    def run(x):
        with in_halves(log):
            return network(x)

    return convert(run)


@pytest.mark.parametrize("place", [around, within])
def test_converted_code_calls_the_hooks_as_eager_code_does(place):
    def outcome(convert):
        x, log = random(3, 3, stop_gradient=False), []
        place(convert, log)(x).backward()
        return observe(x), log

    x = random(3, 3, stop_gradient=False)
    network(x).backward()
    eager = outcome(lambda function: function)
    assert eager[0] != observe(x) and eager[1]
    assert outcome(sot.symbolic_translate) == eager
    assert sot.stats()["graph_runs"] or place is within


def test_a_function_converted_in_ast_mode_calls_the_hooks():
    x, log = random(3, stop_gradient=False), []
    converted = sot.jit.to_static(lambda x: x.sin().exp(), full_graph=True)
    converted(x)
    with in_halves(log):
        converted(x)
    assert log == [[3], [3]]


def test_second_derivatives_go_through_unpacked_tensors():
    def curvature():
        x = random(3, 3, stop_gradient=False)
        (slope,) = sot.grad(network(x), x, create_graph=True)
        return observe(sot.grad(slope.sum(), x))

    with saved_tensors_hooks(sot.Tensor.numpy, sot.to_tensor):
        packed = curvature()
    assert packed == curvature()


def test_only_the_packed_form_is_kept_and_the_innermost_hooks_make_it():
    outer, inner = [], []
    with in_halves(outer):
        with in_halves(inner):
            middle = random(3, stop_gradient=False) + 1
            result, memory = middle.sin(), weakref.ref(middle._array)
        del middle
        assert (memory(), outer, inner) == (None, [], [[3]])
        result.sin()
    result.sin()
    assert outer == [[3]]


@pytest.mark.parametrize(
    ("unpack", "message"),
    [(lambda x: x.numpy(), "must return a Tensor"), (lambda x: x[:1], r"float32\[1\] for")],
)
def test_a_wrong_unpacked_value_is_named(unpack, message):
    with saved_tensors_hooks(lambda x: x, unpack):
        y = random(3, stop_gradient=False).sin()
    with pytest.raises((TypeError, ValueError), match=message):
        y.backward()
