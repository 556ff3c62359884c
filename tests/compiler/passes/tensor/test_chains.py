"""Routines that run a band of rows at a time give the bits that they give alone."""

import numpy as np
import pytest

import sot
from sot import nn
from sot._cfast.kernels import kernels
from sot.compiler.passes.tensor import chains
from sot.nn import functional as F


@pytest.fixture
def made(monkeypatch):
    """The chains that are compiled, as the names of their stages."""
    found, joined = [], chains._joined

    def recording(stages):
        found.append([node.op.name for node in stages])
        return joined(stages)

    monkeypatch.setattr(chains, "_joined", recording)
    threads = sot.get_num_threads()
    yield found
    sot.set_num_threads(threads)
    kernels.use_level(kernels.levels()[-1])


def check(function, *inputs):
    converted = sot.jit.to_static(function)
    with sot.no_grad():
        expected = function(*inputs).numpy().tobytes()
        for threads in (1, 2, 3):
            sot.set_num_threads(threads)
            assert converted(*inputs).numpy().tobytes() == expected


@pytest.mark.parametrize("seed", range(12))
def test_random_blocks_of_a_mobile_network(made, seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    kernels.use_level(pick(*kernels.levels()))
    narrow, wide, size = pick(3, 8, 16), pick(44, 48, 72), pick(3, 5, 7, (1, 3), (4, 5), 2)
    geometry = {
        "stride": pick(1, 2, (2, 1), 3),
        "padding": pick(0, 1, 3, 8),
        "dilation": pick(1, 1, 2),
    }
    block = nn.Sequential(
        *(
            nn.Conv2D(narrow, wide, pick(1, 3) if narrow < 16 else 1, padding=pick(0, 1)),
            nn.ReLU6(),
        ),
        *(nn.Conv2D(wide, wide, size, groups=wide, **geometry), nn.BatchNorm2D(wide)),
        *(pick(nn.Hardswish, nn.Silu)(), nn.Conv2D(wide, pick(5, 24), 1, pick(1, 2))),
    ).eval()
    check(lambda x: block(x), sot.randn([pick(1, 3), narrow, pick(45, 64), pick(50, 120)]))
    assert made in ([["conv2d"] * 2], [["conv2d"] * 3])


def test_a_residual_is_read_by_the_last_stage_and_a_kept_result_ends_a_chain(made):
    layers = nn.Conv2D(8, 64, 1), nn.Conv2D(64, 64, 3, 1, 1, groups=64), nn.Conv2D(64, 8, 1)
    block, x = nn.Sequential(*layers), sot.randn([2, 8, 40, 40])
    check(lambda x: (y := x * 2) + block(y), x)
    check(lambda x: layers[2](layers[1](wide := layers[0](x))) + wide[:, :8], x)
    assert made == [["conv2d"] * 3, ["conv2d"] * 2]


def test_free_sizes_are_fused_and_chained_too(made):
    layers = nn.Conv2D(3, 48, 3, 2), nn.ReLU(), nn.Conv2D(48, 48, 3, groups=48), nn.BatchNorm2D(48)
    block, specs = nn.Sequential(*layers).eval(), [sot.static.InputSpec([None, 3, None, None])]
    converted = sot.jit.to_static(lambda x: block(x), specs, full_graph=True)
    with sot.no_grad():
        for height, threads in (90, 1), (9, 8), (7, 2), (131, 3):
            sot.set_num_threads(threads)
            x = sot.randn([1, 3, height, 401])
            assert converted(x).numpy().tobytes() == block(x).numpy().tobytes()
    assert made == [["conv2d"] * 2]


def test_an_input_that_is_written_meanwhile_is_read_first(made):
    first, second = nn.Conv2D(8, 64, 1), nn.Conv2D(64, 8, 1)

    def function(x):
        y = first(x := x + 0)
        x.add_(x)
        return second(y) + x

    check(function, sot.randn([1, 8, 40, 40]))


@pytest.mark.parametrize(
    ("batch", "queries", "keys"), [((2, 3), 130, 77), ((1,), 450, 300), ((), 410, 129)]
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_attention(made, batch, queries, keys, dtype):
    def attend(q, k, v, mask):
        return F.softmax(sot.matmul(q, k, transpose_y=True) * 0.25 + mask) @ (v + 0)

    shapes = (*batch, queries, 16), (*batch, keys, 16), (*batch, keys, 10), (keys,)
    check(attend, *(sot.randn(shape, dtype) for shape in shapes))
    assert made == [["matmul", "softmax", "matmul"]] or not batch
