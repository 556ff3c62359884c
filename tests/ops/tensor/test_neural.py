"""The routines of neural networks: against plain NumPy, at every level and number of threads."""

import itertools

import numpy as np
import pytest

import sot
from sot._cfast.kernels import kernels
from sot.ops.tensor.neural import embedding, norms, pooling, random, softmax

WINDOWS = (3, 2, 1, 1), (3, 2, 1, 1)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def labels(count, classes):
    return np.random.default_rng(0).integers(0, classes, count)


def outputs_and_gradients(function, arrays, dtype):
    tensors = [
        sot.to_tensor(x, dtype, stop_gradient=False) if x.dtype == float else sot.to_tensor(x)
        for x in arrays
    ]
    results = function(*tensors)
    results = results if isinstance(results, tuple) else (results,)
    results[0].backward(sot.to_tensor(normal(*results[0].shape, seed=9), dtype))
    return [x.numpy() for x in (*results, *(x.grad for x in tensors if x.grad is not None))]


def calls(rows, width):
    x, vectors = normal(rows, width), (normal(width, seed=1), normal(width, seed=2))
    image = normal(3, width, rows // 20 + 2, 7)
    loss = {"axis": 1, "ignored": 0, "logits": True, "reduction": "mean"}
    return [
        (lambda x: softmax.softmax(x, axis=1, log=False), [x]),
        (lambda x: softmax.softmax(x, axis=1, log=True), [x]),
        (lambda *x: softmax.class_loss(*x, **loss), [x, labels(rows, width)]),
        (lambda *x: norms.layer_norm(*x, 1e-2, shape=(width,), centred=True), [x, *vectors]),
        (lambda *x: norms.batch_norm_training(*x, 1e-2, axis=1), [x, *vectors]),
        (lambda x: pooling.max_pool(x, windows=WINDOWS), [image]),
        (lambda x: pooling.avg_pool(x, windows=WINDOWS, exclusive=True), [image]),
        (lambda *x: embedding.embedding(*x, blank=None), [x, labels(3 * rows, rows)]),
    ]


@pytest.mark.parametrize("level", kernels.levels())
@pytest.mark.parametrize("size", [(3, 1), (9, 7), (70, 16), (601, 131)])
def test_float32_agrees_with_float64_at_every_level(size, level):
    wanted = [outputs_and_gradients(*call, "float64") for call in calls(*size)]
    sot.set_flags({"FLAGS_sot_vector_level": level})
    sot.reset()
    for dtype, tolerance in (("float32", 1e-5), ("float64", 1e-13)):
        for call, arrays in zip(calls(*size), wanted, strict=True):
            for found, exact in zip(outputs_and_gradients(*call, dtype), arrays, strict=True):
                np.testing.assert_allclose(found, exact, 0, tolerance * max(abs(exact).max(), 1))


def test_no_bit_depends_on_the_number_of_threads():
    state = sot.to_tensor([3, 4])
    shape = {"shape": (300_001,)}
    floats = {**shape, "dtype": np.dtype("f4")}

    def everything(threads):
        sot.set_num_threads(threads)
        arrays = [x for call in calls(1001, 131) for x in outputs_and_gradients(*call, "float32")]
        draws = (
            random.random_floats(state, normal=False, **floats),
            random.random_floats(state, normal=True, **floats),
            random.random_mask(state, 0.3, **shape),
            random.random_integers(state, low=0, high=9, **floats),
        )
        return [x.tobytes() for x in (*arrays, *(x.numpy() for x in draws))]

    assert everything(1) == everything(2) == everything(5)


@pytest.mark.parametrize("seed", range(25))
def test_pooling_is_that_of_each_window(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 4, (2, rng.integers(1, 20), *rng.integers(4, 9, 2))).astype(float)
    sizes = rng.integers(1, 5, 2).tolist()
    windows = tuple((n, int(rng.integers(1, 4)), *rng.integers(0, n, 2).tolist()) for n in sizes)
    maxima, of_max = outputs_and_gradients(
        lambda x: pooling.max_pool(x, windows=windows), [x], float
    )
    means, of_mean = outputs_and_gradients(
        lambda x: pooling.avg_pool(x, windows=windows, exclusive=True), [x], float
    )
    g = normal(*maxima.shape, seed=9)
    for place in itertools.product(*map(range, maxima.shape)):
        starts = [i * w[1] - w[2] for i, w in zip(place[2:], windows, strict=True)]
        key = (*place[:2], *(slice(max(s, 0), s + n) for s, n in zip(starts, sizes, strict=True)))
        assert (maxima[place], means[place]) == (x[key].max(), x[key].mean())
        of_max[key][np.unravel_index(x[key].argmax(), x[key].shape)] -= g[place]
        of_mean[key] -= g[place] / x[key].size
    assert max(abs(of_max).max(), abs(of_mean).max()) < 1e-12


def test_statistics_survive_a_large_mean():
    x = (normal(50_000, 3) + 1e4).astype("f4")
    _, mean, variance = norms.batch_norm_training(sot.to_tensor(x), 1, 0, 1e-5, axis=1)
    np.testing.assert_allclose(mean.numpy(), x.mean(0, float), 1e-7)
    np.testing.assert_allclose(variance.numpy(), x.var(0, float), 1e-5)
    rows = norms.layer_norm(sot.to_tensor(x.T), 1, 0, 0.0, shape=(50_000,), centred=True)
    np.testing.assert_allclose(rows.numpy().var(1, float), 1, 1e-4)


def test_infinities_and_nans():
    inf, nan = np.inf, np.nan
    x = sot.to_tensor([[0, -inf, 0], [1e30, 0, -1e30], [0, nan, 0], [-inf, -inf, -inf]])
    wanted = [[0.5, 0, 0.5], [1, 0, 0], [nan] * 3, [nan] * 3]
    np.testing.assert_array_equal(softmax.softmax(x, axis=1, log=False).numpy(), wanted)
    image = sot.to_tensor(x.numpy().reshape(1, 4, 1, 3))
    maxima = pooling.max_pool(image, windows=((1,), (1,))).numpy().ravel()
    np.testing.assert_array_equal(maxima, np.float32([0, 1e30, nan, -inf]))


def test_empty_batches():
    for function, (x, *others) in calls(4, 3)[:4] + calls(4, 3)[5:7]:
        others = [each[:0] if each.dtype != float else each for each in others]
        out, of_x, *of_others = outputs_and_gradients(function, [x[:0], *others], "float32")
        assert of_x.shape == x[:0].shape
        assert not any(each.any() for each in (out, *of_others))
