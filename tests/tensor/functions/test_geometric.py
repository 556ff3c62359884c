import numpy as np
import pytest

import sot
from sot import geometric
from sot import to_tensor as T
from tests.tensor.support import assert_gradient, leaf, random, same_as_eager

SOURCES, DESTINATIONS = [0, 1, 2, 0, 3], [1, 1, 0, 3, 1]
POOLS = {"sum": np.sum, "mean": np.mean, "max": np.max, "min": np.min}


def pooled(rows, ids, count, how):
    groups = (rows[np.equal(ids, each)] for each in range(count))
    return [POOLS[how](x, 0) if len(x) else np.zeros(rows.shape[1:]) for x in groups]


@pytest.mark.parametrize("how", POOLS)
def test_messages_are_pooled_at_their_destinations(how):
    x, y = (np.random.default_rng(0).normal(size=shape) for shape in ((4, 2), (5, 3, 1)))
    edges = T(SOURCES), T(DESTINATIONS, "int32")

    def run(x, y):
        return [
            geometric.send_u_recv(x, *edges, how, out_size=T([6])),
            geometric.send_ue_recv(x, y, *edges, "mul", how),
            getattr(geometric, f"segment_{how}")(y, T([0, 0, 2, 2, 2])),
        ]

    expected = [
        pooled(x[SOURCES], DESTINATIONS, 6, how),
        pooled(x[SOURCES][:, None] * y, DESTINATIONS, 4, how),
        pooled(y, [0, 0, 2, 2, 2], 3, how),
    ]
    for actual, wanted in zip(run(T(x), T(y)), expected, strict=True):
        np.testing.assert_allclose(actual.numpy(), wanted, strict=True)
    assert_gradient(run, x, y)


def test_paddles_habits():
    x = leaf([3, 3, 1])
    geometric.segment_max(x, T([0, 0, 0])).backward()
    assert x.grad.tolist() == [1, 1, 0]
    assert geometric.segment_mean(T([1, 2, -3, -4]), T([0, 0, 1, 1])).tolist() == [1, -3]
    assert geometric.send_uv(x, x, T([0, 2]), T([2, 1]), "sub").tolist() == [[2], [-2]]
    assert geometric.send_u_recv(x, T([[0]]), T([[1]]), out_size=0).tolist() == [0, 3, 0]


def test_a_graph_without_edges():
    x, none = random(3, 2), sot.zeros([0], "int64")
    assert geometric.send_u_recv(x, none, none, "max").tolist() == [[0, 0]] * 3
    assert geometric.segment_mean(x[:0], none).shape == [0, 2]


@pytest.mark.parametrize("full_graph", [False, True])
def test_converted_code_follows_the_ids(full_graph):
    def layer(x, ids):
        return geometric.segment_mean(geometric.send_u_recv(x, ids, ids.flip(0), "max"), ids)

    lists = [0, 0, 1], [0, 2, 2], [0, 1, 1, 3]
    makers = [lambda ids=ids: (random(len(ids), 2), T(ids)) for ids in lists]
    same_as_eager(layer, sot.jit.to_static(layer, full_graph=full_graph), *makers)


def test_what_does_not_fit_is_named():
    x, ids = random(3, 2), T([0, 1])
    with pytest.raises(ValueError, match="segment_sum: each row needs one index"):
        geometric.segment_sum(x, ids)
    with pytest.raises(ValueError, match="reduce_op must be"):
        geometric.send_u_recv(x, ids, ids, "median")
    with pytest.raises(IndexError):
        geometric.send_u_recv(x, ids, ids + 2, "max")
    with pytest.raises(NotImplementedError, match="GPU"):
        geometric.reindex_graph(ids, ids, ids, value_buffer=ids)


def test_nodes_are_numbered_as_they_appear():
    found = geometric.reindex_graph(T([5, 1]), T([8, 5, 4, 8]), T([1, 3], "int32"))
    assert [x.tolist() for x in found] == [[2, 0, 3, 2], [0, 1, 1, 1], [5, 1, 8, 4]]
    found = geometric.reindex_heter_graph(T([5, 1]), [T([8]), T([3, 8])], [T([0, 1]), T([2, 0])])
    assert [x.tolist() for x in found] == [[2, 3, 2], [1, 0, 0], [5, 1, 8, 3]]


def test_neighbours_are_drawn_without_replacement():
    sot.seed(0)
    graph, edges = (T([3, 7, 0, 9, 1]), T([0, 2, 2, 5])), T([10, 11, 12, 13, 14])
    found = geometric.sample_neighbors(*graph, T([2, 1, 0]), eids=edges, return_eids=True)
    assert [x.tolist() for x in found] == [[0, 9, 1, 3, 7], [3, 0, 2], [12, 13, 14, 10, 11]]
    drawn, counts = geometric.sample_neighbors(*graph, T([2] * 100), 2)
    assert set(map(tuple, drawn.reshape([-1, 2]).tolist())) == {(0, 9), (0, 1), (9, 1)}
    assert counts.tolist() == [2] * 100
    weights = T([1.0, 1, 0, 3, 1])
    drawn, _ = geometric.weighted_sample_neighbors(*graph, weights, T([2] * 2000), 1)
    assert np.bincount(drawn.numpy())[[0, 9]] == pytest.approx([0, 1500], rel=0.05)
