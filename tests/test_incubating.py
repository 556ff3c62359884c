"""What only the alias gives, of `paddle.incubate` and `paddle.reader`."""

import itertools
import threading

import pytest

import sot
from sot._alias.incubating import buffered, jvp, vjp


def test_products_with_a_jacobian():
    x, v = sot.to_tensor([1.0, 2.0]), sot.to_tensor([1.0, 10.0])
    _, tangents = jvp(lambda a, b: (a * b, a.sum()), [x, x], [v, x])
    assert [each.tolist() for each in tangents] == [[2, 24], 11] and x.stop_gradient
    _, gradients = vjp(lambda a, b: a * a, [x, x], v)
    assert [each.tolist() for each in gradients] == [[2, 40], [0, 0]]
    with pytest.raises(ValueError, match="shapes"):
        jvp(sot.sin, x, v[:1])


def test_a_second_derivative_by_two_products_trains_a_weight():
    x, weight = sot.to_tensor([1.0, 2.0]), sot.to_tensor(2.0, stop_gradient=False)
    _, curvature = jvp(lambda a: jvp(lambda b: weight * b**3, a)[1], x)
    curvature.sum().backward()
    assert curvature.tolist() == [12, 24] and weight.grad == 18


def test_a_buffered_reader_passes_on_items_and_errors_and_ends_its_thread():
    assert list(buffered(lambda: [None, 1, 2], 1)()) == [None, 1, 2]
    with pytest.raises(ZeroDivisionError):
        list(buffered(lambda: (1 / x for x in (1, 0)), 2)())
    before, items = set(threading.enumerate()), buffered(itertools.count, 1)()
    assert next(items) == 0
    (thread,) = set(threading.enumerate()) - before
    items.close()
    thread.join(10)
    assert not thread.is_alive()
