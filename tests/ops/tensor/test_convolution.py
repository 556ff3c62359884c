import itertools

import numpy as np
import pytest

import sot
from sot.ops.tensor.convolution import conv2d, conv2d_input_gradient, conv2d_weight_gradient

from .dense_support import assert_close, each_level, in_random_layout, use_level

PLAIN = {"stride": (1, 1), "padding": (0,) * 4, "dilation": (1, 1), "groups": 1}


def by_definition(x, weight, g, stride, padding, dilation, groups):
    """The result, and for its gradient `g` those of the input and the weight."""
    padded = np.pad(x.astype(float), ((0, 0), (0, 0), padding[:2], padding[2:]))
    result, of_padded, of_weight = np.zeros(g.shape), np.zeros(padded.shape), np.zeros(weight.shape)
    outs, ins = len(weight) // groups, weight.shape[1]
    for i, j in itertools.product(*map(range, weight.shape[2:])):
        window = np.s_[..., i * dilation[0] :: stride[0], j * dilation[1] :: stride[1]]
        seen, gains = (
            each[window][..., : g.shape[2], : g.shape[3]] for each in (padded, of_padded)
        )
        taps = weight[:, :, i, j].reshape(groups, outs, ins).astype(float)
        pixels = g.shape[2] * g.shape[3]
        columns = seen.reshape(len(x), groups, ins, pixels)
        seeds = g.reshape(len(x), groups, outs, pixels)
        result += (taps @ columns).reshape(g.shape)
        gains += (taps.mT @ seeds).reshape(gains.shape)
        of_weight[:, :, i, j] = (seeds @ columns.mT).sum(0).reshape(len(weight), ins)
    inside = np.s_[..., padding[0] :, padding[2] :]
    return result, of_padded[inside][..., : x.shape[2], : x.shape[3]], of_weight


def all_three(random, x, weight, g, geometry):
    x, weight, g = (in_random_layout(random, each) for each in (x, weight, g))
    return (
        conv2d(x, weight, **geometry),
        conv2d_input_gradient(g, weight, shape=x._dims, **geometry),
        conv2d_weight_gradient(x, g, shape=weight._dims, **geometry),
    )


def example(random, dtype, shape, weight_shape, **geometry):
    geometry = PLAIN | geometry
    x, weight = (random.standard_normal(each, dtype) for each in (shape, weight_shape))
    result = conv2d(sot.to_tensor(x), sot.to_tensor(weight), **geometry)
    return x, weight, random.standard_normal(result._dims, dtype), geometry


def random_example(random, kind, dtype):
    def pick(low, high, count=None):
        values = random.integers(low, high + 1, count).tolist()
        return tuple(values) if count else values

    groups, ins, outs = {
        "general": (pick(1, 3), pick(1, 35), pick(1, 70)),
        "depthwise": (pick(1, 70), 1, 1),
        "winograd": (1, pick(32, 70), pick(32, 140)),
    }[kind]
    size, stride, dilation = pick(1, 4, 2), pick(1, 3, 2), pick(1, 2, 2)
    if kind == "winograd":
        size, stride, dilation = (3, 3), (1, 1), (1, 1)
    shape = (pick(1, 2), groups * ins, *pick(8, 15, 2))
    geometry = {"stride": stride, "padding": pick(0, 3, 4), "dilation": dilation, "groups": groups}
    return example(random, dtype, shape, (groups * outs, ins, *size), **geometry)


def check(random, x, weight, g, geometry):
    expected = by_definition(x, weight, g, **geometry)
    for pair in zip(all_three(random, x, weight, g, geometry), expected, strict=True):
        assert_close(*pair)


@each_level
@pytest.mark.parametrize("kind", ["general", "depthwise", "winograd"])
def test_random_convolutions_and_their_gradients(level, kind):
    use_level(level)
    random = np.random.default_rng(len(level))
    for dtype in "ffd" if kind == "winograd" else "fd" * 5:
        check(random, *random_example(random, kind, dtype))


@pytest.mark.parametrize(
    ("shape", "weight", "geometry"),
    [
        ((0, 2, 4, 4), (3, 2, 3, 3), {}),
        ((0, 2, 4, 4), (2, 1, 3, 3), {"groups": 2}),
        ((1, 0, 4, 4), (3, 0, 3, 3), {}),
        ((1, 2, 4, 4), (0, 2, 3, 3), {}),
        ((1, 2, 0, 0), (3, 2, 1, 1), {"padding": (1, 1, 1, 1)}),
        ((2, 3, 1, 1), (4, 3, 1, 1), {"stride": (5, 5)}),
        ((1, 2, 1, 700), (3, 2, 1, 5), {"padding": (0, 0, 2, 2)}),
        ((1, 2, 25, 25), (2, 1, 24, 24), {"groups": 2}),
        ((1, 3, 12, 12), (3, 1, 9, 9), {"groups": 3}),
        ((1, 17, 6, 6), (65, 17, 3, 3), {}),
        ((1, 64, 9, 10), (16, 64, 3, 3), {}),
        ((3, 33, 19, 18), (33, 33, 3, 3), {}),
        ((1, 3, 6, 6), (6, 1, 3, 3), {"groups": 3}),
        ((2, 8, 3, 250), (8, 1, 3, 3), {"groups": 8, "padding": (1, 1, 1, 1)}),
        ((1, 72, 9, 31), (72, 1, 5, 5), {"groups": 72, "stride": (1, 2), "padding": (2, 0, 9, 2)}),
        ((1, 16, 9, 16), (16, 1, 2, 5), {"groups": 16, "dilation": (2, 1)}),
        ((1, 400, 8, 8), (400, 1, 7, 7), {"groups": 400, "padding": (3, 3, 3, 3)}),
        ((1, 16, 7, 30), (16, 1, 7, 7), {"groups": 16, "stride": (2, 2)}),
        ((1, 24, 8, 15), (24, 1, 3, 3), {"groups": 24, "stride": (2, 2)}),
        ((2, 1, 8, 18), (5, 1, 2, 3), {"stride": (2, 3)}),
    ],
)
def test_unusual_sizes(shape, weight, geometry):
    random = np.random.default_rng(0)
    check(random, *example(random, "f", shape, weight, **geometry))


@pytest.mark.parametrize(
    ("weight", "geometry"),
    [((128, 64, 3, 3), {}), ((70, 64, 3, 3), {"stride": (2, 2)}), ((64, 1, 5, 5), {"groups": 64})],
)
def test_no_bit_depends_on_threads_layout_or_the_other_images(weight, geometry):
    random = np.random.default_rng(0)
    x, weight, g, geometry = example(
        random, "f", (3, 64, 21, 18), weight, padding=(1,) * 4, **geometry
    )
    seen = set()
    for threads in (1, 2, 5):
        sot.set_num_threads(threads)
        results = [each.numpy() for each in all_three(random, x, weight, g, geometry)]
        seen.add(b"".join(each.tobytes() for each in results))
    assert len(seen) == 1
    alone = conv2d(sot.to_tensor(x[1:2]), sot.to_tensor(weight), **geometry)
    assert alone.numpy().tobytes() == results[0][1].tobytes()


def test_float16_is_summed_in_float32():
    x = sot.to_tensor(np.ones((1, 4100, 1, 1), "e"))
    np.testing.assert_array_equal(
        conv2d(x, x, **PLAIN).numpy(), np.full((1, 1, 1, 1), 4100, "e"), strict=True
    )


@pytest.mark.parametrize(
    ("shape", "weight", "geometry", "cause"),
    [
        ((3, 5, 5), (2, 3, 1, 1), {}, "four axes"),
        ((1, 3, 5, 5), (2, 4, 1, 1), {}, "needs 4 channels"),
        ((1, 4, 5, 5), (3, 2, 1, 1), {"groups": 2}, "must divide"),
        ((1, 3, 5, 5), (2, 3, 6, 1), {}, "larger than the padded input"),
        ((1, 3, 5, 5), (2, 3, 0, 1), {}, "filter size"),
        ((1, 3, 5, 5), (2, 3, 1, 1), {"stride": (0, 1)}, "stride"),
        ((1, 3, 5, 5), (2, 3, 1, 1), {"stride": (2**62, 1)}, "stride"),
        ((1, 3, 5, 5), (2, 3, 1, 1), {"padding": (-1, 0, 0, 0)}, "padding"),
        ((1, 3, 5, 5), (2, 3, 1, 1), {"dilation": (1,)}, "dilation"),
        ((1, 3, 5, 5), (2, 3, 1, 1), {"groups": 0}, "groups"),
    ],
)
def test_errors_name_the_cause_and_the_shapes(shape, weight, geometry, cause):
    with pytest.raises(ValueError, match=f"conv2d: .*{cause}") as error:
        conv2d(sot.to_tensor(np.ones(shape)), sot.to_tensor(np.ones(weight)), **PLAIN | geometry)
    assert str(list(shape)) in str(error.value)


def test_ints_are_refused():
    x = sot.to_tensor(np.ones((1, 1, 1, 1), int))
    with pytest.raises(TypeError, match="conv2d does not take int64"):
        conv2d(x, x, **PLAIN)
