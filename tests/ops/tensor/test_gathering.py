import numpy as np
import pytest

import sot
from sot.ops.tensor.gathering import scatter


def added(x, value, indices, axis):
    tensors = map(sot.to_tensor, (x, value, *indices))
    return scatter(*tensors, axis=axis, mode="add").numpy()


@pytest.mark.parametrize("dtype", "fd")
@pytest.mark.parametrize(
    ("axis", "shapes"), [(0, [(20,)]), (2, [(3, 5)]), (1, [(4, 1), (30,)]), (1, [()]), (1, [(0,)])]
)
def test_adding_at_repeated_and_negative_places_has_numpys_bits(dtype, axis, shapes):
    random = np.random.default_rng(0)
    x = random.standard_normal((7, 7, 7), dtype)
    indices = tuple(random.integers(-7, 7, shape, np.int32) for shape in shapes)
    key = (slice(None),) * axis + indices
    for shape in (x[key].shape, ()):
        value, expected = random.standard_normal(shape, dtype), x.copy()
        np.add.at(expected, key, value)
        assert added(x, value, indices, axis).tobytes() == expected.tobytes()


@pytest.mark.parametrize("place", [-31, 30])
def test_adding_outside_is_an_error(place):
    with pytest.raises(IndexError, match=f"index {place} is out of bounds"):
        added(np.ones((30, 30)), np.ones(30), [np.array([0, place])], 0)
