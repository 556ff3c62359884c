"""The kernels give NumPy's bits at every vector level, size and number of threads."""

import numpy as np
import pytest

import sot
from sot._cfast.kernels import kernels
from sot._cfast.kernels.neural import UFUNCS
from sot.graph.graph import Graph
from tests.support import captured

# Around a vector, a tile, a block, and the point where threads start.
SIZES = (1, 3, 7, 8, 17, 33, 63, 97, 128, 200, 257, 4095, 4097, 70_001)


@pytest.fixture(autouse=True, params=kernels.levels())
def level(request, translate_everything):
    sot.set_flags({"FLAGS_sot_vector_level": request.param})


def values(shape, dtype="f8", seed=0):
    rng = np.random.default_rng(seed)
    return (rng.standard_normal(shape) * 10 ** rng.uniform(-3, 3, shape)).astype(dtype)


def every_link(a, b, c):
    t = (a * b + c) * (a - c) - 0.3 / (np.abs(b) + 1)
    return -np.sqrt(t * t) / 7 + (2 - np.square(c)), t


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_chains(dtype):
    captured(every_link, *(tuple(values(n, dtype, seed) for seed in range(3)) for n in SIZES))


@pytest.mark.parametrize("inner", "+-*")
@pytest.mark.parametrize("outer", "+-*")
def test_paired_links_with_arrays_and_repeated_values(outer, inner):
    terms = [f"(({x} {inner} {y}) {outer} ({y} {inner} {x}))" for x in "abc" for y in "abcd"]
    function = eval("lambda a, b, c, d: " + " + ".join(terms))
    full, column = values((3, 300)), values((3, 1), seed=2)
    captured(function, (full, full[::-1] * 3, column, np.broadcast_to(column * 7, (3, 300))))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8", "c16"])
def test_where_with_arrays_and_scalars(dtype):
    def choose(mask, a, b):
        return (
            np.where(mask, a, b),
            np.where(mask, a, 1),
            np.where(mask, 2, b),
            np.where(mask, 1, 2),
        )

    calls = [(values(n) > 0, np.arange(n).astype(dtype), np.ones(n, dtype)) for n in SIZES]
    captured(choose, *calls)


@pytest.mark.parametrize("source", "?bBhHiIlLfd")
def test_casts(source):
    def convert(x):
        return [x.astype(dtype) for dtype in "?bBhHiIlLfdFD"]

    wide = np.random.default_rng(0).integers(-(2**63), 2**63, 300) >> np.arange(300) % 64
    inputs = [np.abs(values(n) % 120) for n in (1, 7, 4097)] + [wide] * (source not in "fd")
    captured(convert, *((x.astype(source),) for x in inputs))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_whole_sums_are_pairwise(dtype, threads):
    sot.set_num_threads(threads)
    sizes = (*SIZES, 129, 1_000_003)
    captured(lambda x: ((x * x - x).sum(), x.sum(), x.max()), *((values(n, dtype),) for n in sizes))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "shape", [(5, 3, 2), (2, 300, 300), (3, 20_000, 3), (2, 3, 30_011), (700, 130, 5), (90, 4, 110)]
)
def test_reductions_along_each_axis(shape, threads):
    def reduce(x):
        y = x * 2 + 1
        return [(y.sum(axis), y.min(axis), (y > 0).sum(axis)) for axis in (0, 1, 2, (1, 2), (0, 1))]

    sot.set_num_threads(threads)
    captured(reduce, (values(shape),), (np.asfortranarray(values(shape, "f4")),))


@pytest.mark.parametrize("shape", [(4, 3, 2), (50, 40, 3), (9, 7, 130), (3, 5, 5000)])
def test_strided_and_broadcast_operands(shape):
    def mix(out, x, row, column):
        out[::2, ::-1] = x[:, :, ::2] * row + column
        out[1::2] -= x[::-1, :, 1::2]

    a, b, c = shape
    captured(mix, (values((2 * a, b, c)), values((a, b, 2 * c)), values(c), values((a, b, 1))))


@pytest.mark.parametrize("shape", [(3, 9, 5), (3, 70, 16), (2, 301, 130), (5, 41, 512), (9, 3000)])
def test_operands_that_repeat_along_rows(shape):
    def scale(x, channel, each_image):
        y = x * channel + each_image
        return y, y.sum(-1), (x - channel).sum(-2)

    sot.set_num_threads(3)
    each_image = values((*shape[:-2], 1, shape[-1]), "f4", 2)
    captured(scale, (values(shape, "f4"), values(shape[-1], "f4", 1), each_image))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
@pytest.mark.parametrize("shape", [(2, 9, 11), (3, 70, 133), (9, 3, 1001), (35, 2, 512)])
def test_transposes(shape, dtype):
    def turn(x, out):
        copies = [x.transpose(axes).copy() for axes in ((0, 2, 1), (2, 1, 0), (1, 0, 2))]
        out += x.T * x[0, 0, :, None, None]
        return copies, x + out.T

    x = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    captured(turn, (x, x.T.copy()))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_updates_that_cannot_warn_are_made_in_place(dtype, monkeypatch):
    def update(p, g, m, v):
        before = m * 2
        m[...] = 0.9 * m + g
        v[...], after = v * v + m, v - p
        p -= m / (np.sqrt(np.abs(v)) + before * before + 1)
        return after

    monkeypatch.setattr(Graph, "note", lambda *args: None)  # as for tensors
    captured(update, *(tuple(values(n, dtype, seed) for seed in range(4)) for n in SIZES))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_relu_and_its_gradient_join_chains(dtype):
    relu, gate = UFUNCS["relu"], UFUNCS["relu_gradient"]

    def rectify(a, b):
        return relu(a * b) + gate(a + 1, b) - gate(a, b - 1)

    captured(rectify, *((values(n, dtype), values(n, dtype, 1)) for n in SIZES))


def test_lone_operations_on_strided_operands():
    def lone(x, y):
        np.add(y[::3], 2, out=y[::3])
        return x[::-1] * 3, x[1::2].copy(), np.exp(x[::2])

    captured(lone, *((values(n) % 5, values(n, seed=1)) for n in SIZES[3:]))


@pytest.mark.parametrize("position", [0, 70_000, 199_999, None])
def test_any_and_all_may_stop_early(position):
    x = np.zeros(200_000)
    x[position if position is not None else slice(0)] = 1
    captured(lambda x: (x > 0).any(), (x,))
    captured(lambda x: (x < 1).all(), (x,))
    captured(lambda x: (1 / (1 - x[::-1]) > 0).any(), (x,))


def test_each_faulty_operation_of_a_chain_warns_once():
    def faulty(a, b):
        a += np.sqrt(a / b - 1) * 1e300 * 1e300

    a, b = np.full(200_000, 4.0), np.ones(200_000)
    a[150_000], b[77] = -1, 0
    captured(faulty, (a, b))
