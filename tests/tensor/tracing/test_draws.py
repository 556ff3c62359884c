"""Draws that can fail for their data stay in the graph, and fail as eager ones do."""

import pytest

import sot
from sot.distribution import Categorical

DRAWS = {
    "multinomial": lambda x: sot.multinomial(x, 2),
    "method": lambda x: x.multinomial(num_samples=4, replacement=True),
    "keywords": lambda x: sot.multinomial(input=x, out=sot.zeros([3, 1], "int64")),
    "poisson": lambda x: sot.poisson(x * 9),
    "gamma": sot.standard_gamma,
    "binomial": lambda x: sot.binomial(sot.full([3, 3], 9), x),
    "svd": lambda x: sot.linalg.svd_lowrank(x, 2)[1],
    "pca": lambda x: sot.linalg.pca_lowrank(x, 1, center=False)[1],
    "categorical": lambda x: Categorical(x).sample([2]),
}
each_draw = pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)


def outcomes(function, *inputs):
    sot.seed(3)
    return [([y.tolist() for y in function(x)], sot.get_rng_state()) for x in inputs]


@each_draw
def test_it_is_one_graph_with_eagers_numbers(draw):
    def twice(x):
        return sot.rand([2]), draw(x), draw(x)

    x = sot.rand([3, 3])
    assert outcomes(sot.symbolic_translate(twice, strict=True), x, x) == outcomes(twice, x, x)
    assert sot.stats()["graph_runs"] == 2


@each_draw
def test_a_failure_is_caught_where_eager_code_catches_it_and_later_numbers_agree(draw):
    def guarded(x):
        before = sot.rand([2])
        try:
            drawn = draw(x)
        except (ValueError, RuntimeError):
            drawn = sot.zeros([1])
        return before, drawn, sot.rand([2])

    good = sot.rand([3, 3])
    inputs = good, sot.to_tensor([[-1, float("nan"), 1]] * 3), good
    expected = outcomes(guarded, *inputs)
    assert expected[1][0][1] == [0]
    assert outcomes(sot.symbolic_translate(guarded), *inputs) == expected
