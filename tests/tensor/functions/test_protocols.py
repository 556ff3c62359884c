import copy
import pickle

import numpy as np
import pytest

import sot


def test_repr_names_the_shape_the_dtype_and_the_data():
    assert repr(sot.to_tensor([[1, 2], [3, 4]])) == (
        "Tensor(shape=[2, 2], dtype=int64, place=Place(cpu), stop_gradient=True,\n"
        "       [[1, 2],\n        [3, 4]])"
    )


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
@pytest.mark.parametrize("kind", [sot.Tensor, sot.nn.Parameter])
def test_a_copy_is_a_leaf_of_the_same_class_with_its_own_memory(duplicate, kind):
    x = kind([1.0, 2.0])
    x.stop_gradient, x.note = False, "kept"
    twin = duplicate(x)
    twin.set_value([5, 6])
    (twin * twin).sum().backward()
    assert (type(twin), twin.note, twin.grad.tolist()) == (kind, "kept", [10, 12])
    assert (x.tolist(), x.grad) == ([1, 2], None)


def test_arrays_are_copied_both_ways():
    array = np.ones(2)
    x = sot.to_tensor(array)
    array[0] = x.numpy()[1] = np.asarray(x)[1] = 7
    assert x.tolist() == [1, 1]
    assert (array + x).tolist() == [8, 2]


def test_dlpack_shares_memory_both_ways():
    array, x = np.zeros(3), sot.zeros([3])
    np.from_dlpack(x[1:])[0] = 1
    sot.from_dlpack(array)[2] = 2
    sot.utils.dlpack.from_dlpack(sot.utils.dlpack.to_dlpack(x))[0] = 3
    assert (x.tolist(), array.tolist()) == ([3, 1, 0], [0, 0, 2])
    with pytest.raises(BufferError, match="detach"):
        np.from_dlpack(sot.ones([1], requires_grad=True))


def test_a_converted_layer_sees_writes_made_through_dlpack(sot_mode):
    layer, x = sot.jit.to_static(sot.nn.Linear(64, 64)), sot.ones([8, 64])
    weight = np.from_dlpack(layer.weight.detach())
    for value in range(3):
        weight[:] = value
        assert layer(x)[0, 0] == 64 * value


def test_only_one_element_converts_to_a_number():
    one, two = sot.to_tensor([2.5]), sot.to_tensor([1, 2])
    assert (float(one), int(one), bool(one), 2 in two) == (2.5, 2, True, True)
    with pytest.raises(AssertionError, match="one element"):
        bool(two)
    for convert in (float, range, lambda _: range(one), lambda _: len(one[0])):
        with pytest.raises(TypeError):
            convert(two)


def test_which_writes_count_as_a_version():
    x = sot.ones([2, 1])
    x.set_value(np.zeros((2, 1)))
    x.copy_(sot.ones([2, 1]))
    assert x.inplace_version == 0
    assert x.add_(x).scale_(2).fill_(3).zero_().reshape_([2]) is x
    assert (sot.assign(sot.ones([2]), x).inplace_version, x.shape) == (6, [2])


def test_the_default_dtype_decides_for_python_floats_and_layers():
    sot.set_default_dtype("float64")
    try:
        made = sot.to_tensor(1.0), sot.ones([1]), sot.arange(2.0), sot.nn.Linear(1, 1).weight
    finally:
        sot.set_default_dtype("float32")
    assert {x.dtype for x in made} == {sot.float64}


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.reshape([4]),
        lambda x: x.sum(2),
        lambda x: x.matmul(x),
        lambda x: x.split(2, 1),
        lambda x: x.expand([3, 3]),
        lambda x: x.topk(4),
        lambda x: x.transpose([0]),
        lambda x: x.set_value([1]),
        lambda x: x.add_(sot.ones([2, 2, 3])),
        lambda x: sot.concat([x, x.T]),
        lambda x: sot.stack([x, x.T]),
        lambda x: sot.einsum("ij,ij", x, x.T),
        lambda x: sot.inverse(x),
    ],
)
def test_a_wrong_shape_gets_an_error_with_the_operation_and_the_shapes(call):
    with pytest.raises(ValueError, match=r"^\w+: .*float32 of shape \[2, 3\]"):
        call(sot.ones([2, 3]))


def test_only_the_cpu_is_a_place():
    assert sot.set_device("cpu") is sot.CPUPlace() is sot.ones([1]).place
    for call in (lambda: sot.set_device("gpu"), lambda: sot.to_tensor(1, place="gpu:0")):
        with pytest.raises(ValueError, match="CPU alone"):
            call()
