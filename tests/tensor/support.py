"""Runs tensor code eagerly and compiled, and compares all that can be seen of its tensors."""

import numpy as np

import sot


def leaf(values, dtype="float32"):
    return sot.to_tensor(values, dtype, stop_gradient=False)


def random(*shape, seed=0, stop_gradient=False):
    values = np.random.default_rng(seed).uniform(-1, 1, shape)
    return sot.to_tensor(values, "float32", stop_gradient=stop_gradient)


def tensors_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, sot.Tensor) else []


def observe(value, seen=None):
    """Bits, flags, versions and gradients, and which tensors are one or share their memory."""
    seen = [] if seen is None else seen
    if isinstance(value, dict):
        return {key: observe(item, seen) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value).__name__, [observe(item, seen) for item in value]
    if not isinstance(value, sot.Tensor):
        return value.tobytes() if isinstance(value, np.ndarray) else value
    seen.append(value)
    same = [i for i, other in enumerate(seen) if other is value]
    sharing = [i for i, other in enumerate(seen) if other._storage is value._storage]
    grad = None if value.grad is None else value.grad.numpy().tobytes()
    flags = value.stop_gradient, value.inplace_version, same, sharing
    return str(value.dtype), list(value.shape), value.numpy().tobytes(), flags, grad


def backward_from_all(result):
    """Weighted, so that a gradient that goes to the wrong place shows."""
    outputs = [x for x in tensors_in(result) if not x.stop_gradient]
    weights = [random(*x.shape, seed=i, stop_gradient=True) for i, x in enumerate(outputs)]
    sot.autograd.backward(outputs, weights)


def same_as_eager(function, converted, *makers, after=backward_from_all):
    """Each maker gives the arguments of one call. Returns the counts that the calls added."""
    before = sot.stats()
    for make in makers:
        outcomes = []
        for run in (function, converted):
            sot.seed(0)
            args = make()
            result = run(*args)
            extra = after(result)
            outcomes.append(observe([args, result, extra]))
        assert outcomes[1] == outcomes[0]
    return {name: count - before[name] for name, count in sot.stats().items()}


def assert_gradient(function, *arrays):
    """Of a weighted sum of the results, against finite differences. Either may be complex."""

    def total(tensors):
        results = function(*tensors)
        results = results if isinstance(results, list | tuple) else [results]
        parts = (y.as_real() if y.is_complex() else y for y in results)
        weights = np.random.default_rng(0)
        return sum((y * sot.to_tensor(weights.normal(size=y.shape))).sum() for y in parts)

    tensors = [sot.to_tensor(x, stop_gradient=False) for x in arrays]
    gradients = sot.grad(total(tensors), tensors)
    random = np.random.default_rng(1)
    steps = [random.normal(size=(*x.shape, 2)) @ [1e-6, 1e-6j] for x in arrays]
    steps = [
        step if x.dtype.kind == "c" else step.real for x, step in zip(arrays, steps, strict=True)
    ]
    after, before = (
        total(
            [sot.to_tensor(x + sign * step) for x, step in zip(arrays, steps, strict=True)]
        ).item()
        for sign in (1, -1)
    )
    change = sum(np.vdot(g.numpy(), step).real for g, step in zip(gradients, steps, strict=True))
    np.testing.assert_allclose(change, (after - before) / 2, rtol=1e-5, atol=1e-13)
