import numpy as np
import pytest

import sot
from sot.tensor.functions import sampling

COUNT = 100_000


@pytest.fixture(autouse=True)
def seeded():
    sot.seed(0)


def test_a_seed_makes_draws_repeat_and_others_differ():
    first, second = (sampling.rand([9]).numpy() for _ in range(2))
    sot.seed(1)
    other = sampling.rand([9]).numpy()
    sot.seed(0)
    np.testing.assert_array_equal(sampling.rand(9).numpy(), first)
    assert len({*first, *second, *other}) == 27


def test_a_private_seed_leaves_the_state_alone():
    state = sot.get_rng_state()
    assert (sampling.uniform([4], seed=3).numpy() == sampling.uniform([4], seed=3).numpy()).all()
    assert sot.get_rng_state() == state


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_uniform_and_normal_have_their_distributions(dtype):
    flat, bell = (draw([COUNT], dtype).numpy() for draw in (sampling.rand, sampling.randn))
    assert flat.dtype == bell.dtype == dtype
    assert flat.min() >= 0
    assert flat.max() < 1
    shares = [0.0228, 0.1587, 0.5, 0.8413, 0.9772]
    np.testing.assert_allclose(np.quantile(flat.astype(float), shares), shares, atol=0.005)
    np.testing.assert_allclose(np.quantile(bell.astype(float), shares), range(-2, 3), atol=0.03)
    for values in (flat, bell):
        assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.01


def test_bounds_and_moments_can_be_chosen():
    flat = sampling.uniform([COUNT], min=-3, max=5).numpy()
    assert (flat.min(), flat.max()) == pytest.approx((-3, 5), abs=0.01)
    bell = sampling.normal(sot.to_tensor(np.full(COUNT, 3.0)), 2).numpy()
    assert (bell.dtype, bell.mean(), bell.std()) == pytest.approx((float, 3, 2), abs=0.02)


def test_integers():
    values, counts = np.unique(sampling.randint(-2, 3, [COUNT]).numpy(), return_counts=True)
    assert values.tolist() == [-2, -1, 0, 1, 2]
    np.testing.assert_allclose(counts / COUNT, 0.2, atol=0.005)
    assert sampling.randint(7, dtype="int32").numpy().dtype == "int32"
    wide = sampling.randint(-(2**63), 2**62, [COUNT]).numpy()
    assert (wide < 0).mean() == pytest.approx(2 / 3, abs=0.005)


def test_every_permutation_is_as_likely():
    orders = np.array([sampling.randperm(3).numpy() for _ in range(1200)])
    assert (np.sort(orders) == [0, 1, 2]).all()
    np.testing.assert_allclose(np.unique(orders, axis=0, return_counts=True)[1], [200] * 6, 0.2)


def test_bernoulli_and_multinomial_follow_their_weights():
    chances = np.array([0, 0.1, 0.6, 0.3, 0])
    rows = sot.to_tensor(np.tile(chances, (20_000, 1)))
    np.testing.assert_allclose(sampling.bernoulli(rows).numpy().mean(0), chances, atol=0.015)
    repeated = sot.multinomial(sot.to_tensor(chances * 7), 20_000, True).numpy()
    distinct = sot.multinomial(rows, 3).numpy()
    assert (np.sort(distinct) == [1, 2, 3]).all()
    for picks in (repeated, distinct[:, 0]):
        np.testing.assert_allclose(np.bincount(picks, minlength=5) / 20_000, chances, atol=0.015)


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda: sampling.rand([2], "int32"), TypeError, "int32"),
        (lambda: sampling.randn([2, -1]), ValueError, r"\[2, -1\]"),
        (lambda: sampling.randint(3, 3), ValueError, "no int"),
        (lambda: sampling.randint(0, 300, dtype="uint8"), ValueError, "uint8"),
        (lambda: sampling.normal(), ValueError, "shape"),
        (lambda: sot.multinomial(sot.to_tensor([1.0, -1.0])), ValueError, "negative"),
        (lambda: sot.multinomial(sot.to_tensor([1.0, 0.0]), 2), ValueError, "positive"),
    ],
)
def test_mistakes(mistake, kind, words):
    with pytest.raises(kind, match=words):
        mistake()
