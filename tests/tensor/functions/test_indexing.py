import random

import numpy as np
import pytest

import sot

SHAPE = (3, 4, 2, 3)


def random_key(chance):
    parts, axis = [], 0
    while axis < len(SHAPE) and chance.random() < 0.85:
        size = SHAPE[axis]
        first_two = np.arange(np.prod(SHAPE[axis : axis + 2])).reshape(SHAPE[axis : axis + 2]) < 2
        part = chance.choice(
            [
                None,
                chance.randrange(-size, size),
                slice(
                    chance.choice([None, 1, -2]),
                    chance.choice([None, 3]),
                    chance.choice([1, 2, -1]),
                ),
                [0, -1],
                np.array([[1], [0]]),
                np.arange(size) < 2,
                first_two,
            ]
        )
        parts.append(part)
        axis += 0 if part is None else part.ndim if part is first_two else 1
    if axis == len(SHAPE) and chance.random() < 0.5:
        parts.insert(chance.randrange(len(parts) + 1), ...)
    return tuple(parts)


def test_reading_and_writing_follow_numpy():
    chance = random.Random(0)
    for _ in range(80):
        key, array = random_key(chance), np.arange(72.0).reshape(SHAPE)
        tensor = sot.to_tensor(array)
        np.testing.assert_array_equal(tensor[key].numpy(), array[key], str(key), strict=True)
        value = chance.choice([-1.0, -array[key]])
        tensor[key] = array[key] = value
        np.testing.assert_array_equal(tensor.numpy(), array, str(key))
        assert tensor.inplace_version == 1


@pytest.mark.parametrize("key", [3, [0, 3], (0, 0, 0), ([0], [0], [0]), 1.5, "a", [0.5], [True]])
def test_a_bad_index_is_refused_and_writes_nothing(key):
    x = sot.ones([3, 2])
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 0
    assert (x.sum(), x.inplace_version) == (6, 0)


def test_basic_indexing_shares_memory_and_advanced_indexing_copies():
    x = sot.zeros([2, 2])
    x[0][1] = 1
    x[[1]][0] = 2
    assert x.tolist() == [[0, 1], [0, 0]]


def test_assigning_into_a_trainable_leaf_needs_no_grad():
    x = sot.zeros([2], requires_grad=True)
    with pytest.raises(ValueError, match="can't use inplace strategy"):
        x[0] = 1
    with sot.no_grad():
        x[0] = 1
    assert x.tolist() == [1, 0]


def test_a_mask_breaks_the_graph_and_is_read_on_each_call():
    positive = sot.symbolic_translate(lambda x: (x * 2)[x > 0] + 1)
    assert positive(sot.to_tensor([1, -1])).tolist() == [3]
    assert positive(sot.to_tensor([1, 2])).tolist() == [3, 5]
    assert sot.stats()["graph_breaks"]
