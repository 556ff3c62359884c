"""Walks the table of primitives: results, gradients, and eager against compiled."""

import importlib
import pkgutil

import numpy as np
import pytest

import sot
from sot.ops.tensor.op import OPS
from sot.tensor.tracing.compiled import Compiled

from . import samples

assert sot.Tensor
SAMPLES = [
    each
    for module in pkgutil.iter_modules(samples.__path__)
    for each in importlib.import_module(f"{samples.__name__}.{module.name}").SAMPLES
]
STEP = 1e-6


def each_of(chosen):
    return pytest.mark.parametrize("sample", chosen, ids=[each.op.name for each in chosen])


def is_float64(value):
    return isinstance(value, np.ndarray) and value.dtype == np.float64


def tensors_of(inputs, dtype="float64"):
    return [
        sot.to_tensor(x, dtype, stop_gradient=False)
        if is_float64(x)
        else sot.to_tensor(x)
        if isinstance(x, np.ndarray)
        else x
        for x in inputs
    ]


def first_output(sample, tensors):
    result = sample.op(*tensors, **sample.attrs)
    return result[0] if isinstance(result, tuple) else result


def weights_for(out):
    return np.random.default_rng(1).uniform(0.5, 1.5, tuple(out.shape))


def test_every_primitive_has_a_sample():
    # Writes are tested with views, and an operation named for a gradient through its forward.
    untested = {name for name, op in OPS.items() if not (op.is_effect or "grad" in name)}
    assert not untested - {each.op.name for each in SAMPLES}


@each_of([each for each in SAMPLES if each.expected])
def test_the_result_is_numpys(sample):
    actual = first_output(sample, tensors_of(sample.inputs)).numpy()
    np.testing.assert_allclose(actual, sample.expected(*sample.inputs), 1e-9, 1e-12, strict=True)


@each_of([each for each in SAMPLES if each.op.rules and any(map(is_float64, each.inputs))])
def test_the_gradient_is_that_of_finite_differences(sample):
    tensors = tensors_of(sample.inputs)
    out = first_output(sample, tensors)
    weights = weights_for(out)
    out.backward(sot.to_tensor(weights))
    checked = 0
    for position, array in enumerate(sample.inputs):
        if not is_float64(array) or tensors[position].grad is None:
            continue
        for seed in range(3):  # along random directions, which is quick for any size
            direction = np.random.default_rng(seed).uniform(-1, 1, array.shape)
            ends = []
            for step in (STEP, -STEP):
                moved = list(sample.inputs)
                moved[position] = np.asarray(array + step * direction)
                ends.append((first_output(sample, tensors_of(moved)).numpy() * weights).sum())
            slope = (tensors[position].grad.numpy() * direction).sum()
            assert slope == pytest.approx((ends[0] - ends[1]) / (2 * STEP), rel=1e-5, abs=1e-6)
            checked += 1
    assert checked


@each_of(SAMPLES)
def test_compiled_code_has_eagers_bits(sample):
    compiled = Compiled(lambda *tensors: [first_output(sample, tensors)])
    seen = []
    for run in (lambda tensors: first_output(sample, tensors), lambda x: compiled.run(tuple(x))[0]):
        tensors = tensors_of(sample.inputs, "float32")
        out = run(tensors)
        out.backward(sot.to_tensor(weights_for(out)))
        grads = [x.grad for x in tensors if isinstance(x, sot.Tensor) and x.grad is not None]
        seen.append([(x.dtype, x.shape, x.numpy().tobytes()) for x in (out, *grads)])
    assert seen[0] == seen[1]
