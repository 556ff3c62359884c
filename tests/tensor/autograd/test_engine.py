import gc
import threading
import weakref

import pytest

import sot
from tests.tensor.support import leaf


def test_gradients_add_up_on_leaves_only():
    x = leaf([1, 2])
    y = x * x
    (y + x).sum().backward()
    (x * 3).backward()
    assert (x.grad.tolist(), y.grad) == ([6, 8], None)
    assert (x.is_leaf, y.is_leaf, x.grad.stop_gradient) == (True, False, True)


def test_clearing_leaves_zeros_or_nothing():
    x = leaf([1, 2])
    x.clear_grad()
    assert x.grad is None
    (x * 2).backward()
    x.clear_grad()
    assert x.grad.tolist() == [0, 0]
    x.clear_gradient(False)
    assert x.grad is None


def test_no_two_gradients_share_memory():
    x, y, first = leaf([1, 2]), leaf([3, 4]), sot.ones([2])
    (x + y).backward(first)
    x.grad[0] = 9
    assert (y.grad.tolist(), first.tolist()) == ([1, 1], [1, 1])


def test_a_second_backward_needs_retain_graph():
    x = leaf([1, 2])
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.tolist() == [4, 8]
    with pytest.raises(SystemError, match="retain_graph"):
        y.backward()


def test_stopping_cuts_later_uses_only():
    x = leaf([1.0])
    y = x * 2
    earlier = y * 3
    y.stop_gradient = True
    (earlier + y * 100).backward()
    sot.ones([1]).backward()
    assert x.grad.tolist() == [6]


def test_no_grad_in_all_its_forms():
    x = leaf([1.0])

    @sot.no_grad()
    def generate():
        yield x * 2

    with sot.no_grad():
        assert (x * 2).stop_gradient
        with sot.enable_grad():
            assert not (x * 2).stop_gradient
        elsewhere = []
        thread = threading.Thread(target=lambda: elsewhere.append(sot.is_grad_enabled()))
        thread.start()
        thread.join()
    with sot.set_grad_enabled(False):
        assert not sot.is_grad_enabled()
    assert [item.stop_gradient and sot.is_grad_enabled() for item in generate()] == [True]
    assert sot.no_grad(lambda: x * 2)().stop_gradient and sot.no_grad()(abs)(x).stop_gradient
    assert elsewhere == [True] and sot.is_grad_enabled()


def test_hooks_see_the_whole_gradient_and_may_replace_it():
    x, seen = leaf([1.0]), []
    y = x * 2
    y.register_hook(lambda g: seen.append(g.item()))
    y.register_hook(lambda g: g * 10)
    assert x.register_hook(lambda g: g * 0).remove()
    y.retain_grads()
    (y + y * 2).backward()
    assert (seen, y.grad.item(), x.grad.item()) == ([3], 30, 60)
    with pytest.raises(RuntimeError, match="stops gradients"):
        sot.ones([1]).register_hook(print)


def test_grad_leaves_the_leaves_alone_and_can_be_differentiated():
    x, unused = leaf([2.0]), leaf([1.0])
    y = x * 3
    of_x, of_y, nothing = sot.grad(y**2 * x, [x, y, unused], create_graph=True, allow_unused=True)
    assert (of_x.item(), of_y.item(), nothing, x.grad) == (108, 24, None, None)
    assert sot.grad(of_x, x)[0].item() == 108
    with pytest.raises(ValueError, match="input 0 stops gradients or has no part"):
        sot.grad(x * 2, unused)


def test_a_gradient_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match=r"the shape \[3\], not \[2\]"):
        (leaf([1, 2]) * 2).backward(sot.ones([3]))


def test_complex_gradients_point_uphill():
    z = sot.to_tensor([3 + 4j], stop_gradient=False)
    abs(z * 2j).backward()
    assert z.grad.item() == pytest.approx(1.2 + 1.6j)


def test_a_long_tape_needs_no_stack_and_no_collector():
    gc.disable()
    try:
        x = y = leaf([1.0])
        for _ in range(20_000):
            y = y + 1
        y = y.exp()
        memory = weakref.ref(y._array)
        y.backward(retain_graph=True)
        del y
        assert memory() is None and x.grad is not None
    finally:
        gc.enable()


class Scaled(sot.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, y, factor):
        ctx.save_for_backward(y)
        ctx.factor = factor
        return x * y * factor, x

    @staticmethod
    def backward(ctx, first, second):
        (y,) = ctx.saved_tensor()
        return first * y * ctx.factor + second * 100, None


def test_a_pylayer_supplies_its_own_gradient():
    x, y = leaf([2.0]), leaf([3.0])
    product, same = Scaled.apply(x, y, factor=5)
    product.backward()
    assert (product.item(), x.grad.item(), y.grad, x.is_leaf) == (30, 15, None, True)
    assert same is not x


def test_a_pylayer_checks_what_it_saved():
    y = sot.ones([1])
    product, _ = Scaled.apply(leaf([2.0]), y, 1)
    y[0] = 2
    with pytest.raises(RuntimeError, match="tensor_version:1 != wrapper_version_snapshot:0"):
        product.backward()
