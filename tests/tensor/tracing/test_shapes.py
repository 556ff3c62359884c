import sot
from tests.tensor.support import random, same_as_eager


def test_going_through_a_shape_stays_in_the_graph():
    def scaled(x):
        for size in x.shape:
            x = x * size
        return x + sum([m * n for m, n in zip(x.shape, reversed(x.shape), strict=True)])

    added = same_as_eager(scaled, sot.jit.to_static(scaled), lambda: [random(2, 3)])
    assert (added["internal_errors"], added["graph_breaks"], added["graph_runs"] > 0) == (
        0,
        0,
        True,
    )
