import pytest

import sot
from tests.tensor.support import leaf

VIEWS = {
    "squeeze": lambda x: x.squeeze(1),
    "unsqueeze": lambda x: x.unsqueeze(0),
    "reshape": lambda x: x.reshape([3, 2]),
    "flatten": lambda x: x.flatten(),
    "detach": lambda x: x.detach(),
    "transpose": lambda x: x.transpose([2, 1, 0]),
    "slice": lambda x: x[:1],
}
each_view = pytest.mark.parametrize("view_of", VIEWS.values(), ids=VIEWS)


@each_view
def test_a_view_shares_memory_and_version(view_of):
    with sot.base.dygraph.guard():
        base = sot.zeros([2, 1, 3])
        view = view_of(base)
        base[0, 0, 0] = 2
        assert (view.numpy().flat[0], view.inplace_version) == (2, 1)
        view[(0,) * view.ndim] = 3
        assert (base[0, 0, 0].item(), base.inplace_version) == (3, 2)
        assert (view_of(base).inplace_version, (base + 1).inplace_version) == (2, 0)


@each_view
def test_backward_notices_a_write_through_a_view(view_of):
    x = leaf([[[1, 2, 3]], [[4, 5, 6]]]) * 1
    x[0] = 1
    squared = x**2
    view_of(x)[0] = 2
    with pytest.raises(
        RuntimeError, match="received tensor_version:2 != wrapper_version_snapshot:1"
    ):
        squared.backward()


def test_only_what_was_saved_is_checked():
    a = leaf([1, 2])
    b = a * 1
    total = (b * 2 + b).sum()
    b[0] = 7
    total.backward()
    assert a.grad.tolist() == [3, 3]


def test_a_write_through_a_view_reaches_the_base_and_its_other_views():
    a, value = leaf([1, 2, 3, 4]), leaf([5.0])
    b = a * 1
    earlier = b[:2]
    b.reshape([2, 2]).transpose([1, 0])[0] = value * 2
    (b.sum() + earlier.sum() * 10).backward()
    assert (a.grad.tolist(), value.grad.tolist()) == ([0, 11, 0, 1], [24])


def test_a_constant_gains_a_history_from_what_is_written_to_it():
    table, value = sot.zeros([2, 2]), leaf([1, 2])
    row = table[1]
    table[1] = value
    assert not row.stop_gradient
    (row * row).backward()
    assert value.grad.tolist() == [2, 4]


def test_a_base_that_was_reshaped_in_place_keeps_its_views():
    a = leaf([1, 2, 3, 4])
    b = a * 1
    tail = b[2:]
    b.reshape_([2, 2])
    tail[0] = 0
    b.backward()
    assert (b.tolist(), b.inplace_version, a.grad.tolist()) == ([[1, 2], [0, 4]], 2, [1, 1, 0, 1])


def test_a_leaf_is_written_only_under_no_grad_or_through_a_view():
    x = leaf([1, 2])
    with pytest.raises(ValueError, match="doesn't stop gradient can't use inplace strategy"):
        x[0] = 5
    with sot.no_grad():
        x[0] = 3
    x.reshape([2, 1])[1] = 4
    (x * x).backward()
    assert (x.is_leaf, x.grad.tolist()) == (True, [6, 8])


def test_a_view_can_become_a_leaf():
    x = sot.ones([4]).reshape([2, 2])
    x.stop_gradient = False
    (x * 2).backward()
    assert x.grad.tolist() == [[2, 2], [2, 2]]
