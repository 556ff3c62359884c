"""Functions that treat some sizes apart give eager's results where the size is unknown."""

import numpy as np
import pytest

import sot


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x: [x.logsumexp(0), x.logsumexp(1), x.logsumexp()], [(0, 3), (2, 0), (2, 3)]),
        (lambda x: [sot.eye(3).gather_nd(x[:, :0].astype("int64"))], [(2, 3), (0, 3)]),
        (lambda x: [sot.eye(3).gather_nd(x[:, :2, None].astype("int64"))], [(2, 3), (0, 3)]),
        (lambda x: [x.median(0).isnan(), x.quantile(0.3, 1).isnan()], [(0, 3), (2, 0), (2, 3)]),
        (lambda x: [x.unfold(1, 2, 1), x.unfold(1, 2, 3)], [(2, 2), (1, 7), (0, 3)]),
    ],
)
def test_a_saved_model_takes_any_free_size(function, shapes, tmp_path):
    specs = [sot.static.InputSpec([None, None])]
    sot.jit.save(sot.jit.to_static(function, specs, full_graph=True), tmp_path / "model", specs)
    loaded = sot.jit.load(tmp_path / "model")
    for x in map(sot.ones, shapes):
        assert [y.tolist() for y in loaded(x)] == [y.tolist() for y in function(x)]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_quantiles_have_the_same_bits_whether_their_ranks_are_ints_or_tensors(dtype):
    def ranks(x):
        kinds = "linear", "lower", "higher", "nearest", "midpoint"
        shares = [x.quantile([0, 0.3, 0.5, 1], 1, interpolation=kind) for kind in kinds]
        return [*shares, x.median(1), x.median(mode="min"), *x.median(1, mode="min")]

    converted = sot.jit.to_static(ranks, [sot.static.InputSpec([9, None], dtype)], full_graph=True)
    random, pool = np.random.RandomState(0), [0.0, -0.0, 0.1, 0.7, -3.3, np.inf] * 4 + [np.nan]
    for length in 2, 5, 6:
        x = sot.to_tensor(random.choice(pool, (9, length)).astype(dtype))
        assert str([y.tolist() for y in converted(x)]) == str([y.tolist() for y in ranks(x)])
