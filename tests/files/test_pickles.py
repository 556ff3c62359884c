"""The layout is that which Paddle 3.3 was seen to write and to read."""

import io
import pickle
import random

import numpy as np
import pytest

import sot
from tests.tensor.support import observe

from .test_checkpoints import DTYPES, everything

NAMES = "StructuredToParameterName@@"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.pdparams"


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_state_dict_is_a_pickle_of_arrays_with_their_names(path, protocol):
    layer = sot.nn.Linear(20, 30)
    sot.save(layer.state_dict(), path, protocol)
    found = pickle.loads(path.read_bytes())
    assert found.pop(NAMES) == {"weight": layer.weight.name, "bias": layer.bias.name}
    assert {name: x.tolist() for name, x in found.items()} == {
        name: x.tolist() for name, x in layer.state_dict().items()
    }
    sot.save(everything(), path, protocol)
    assert observe(sot.load(path)) == observe(everything())


def test_a_nested_tensor_is_a_pair_and_an_array_stays_one(path):
    sot.save({"a": [sot.ones([1])], "b": np.ones(1), "c": ("label", sot.ones([1]))}, path)
    assert pickle.loads(path.read_bytes())["a"] == [("a.0", np.float32([1]))]
    loaded = sot.load(path)
    assert (type(loaded["a"][0]), type(loaded["b"])) == (sot.Tensor, np.ndarray)
    assert loaded["c"][0] == "label"


@pytest.mark.parametrize(
    "state", [{"a": ("x", np.ones(1))}, [np.uint16([1])], {"a": sot.float32}, {NAMES: 1}]
)
def test_what_paddle_would_misread_is_refused(path, state):
    with pytest.raises(ValueError, match="cannot store"):
        sot.save(state, path)


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_numpys_values_keep_their_meaning(protocol):
    numbers = [np.uint16(7), np.uint64(2**63), np.float16(0.5), np.bool_(True), np.complex64(1j)]
    others = [np.str_("größe"), np.str_(""), np.bytes_(b"x"), np.datetime64("2020-02-29T10", "h")]
    others += [np.dtype("f4"), {1, 2}, slice(1, None), b"long" * 99]
    arrays = [np.uint16([7]), np.uint32([2**31]), np.array(["a", "bc"]), np.array([3], "m8[5s]")]
    arrays += [np.arange(600).reshape(3, 10, 20).transpose(1, 0, 2)]
    state = {"w": ("w_0", np.ones(1)), "scalars": numbers + others, "arrays": arrays}
    loaded = sot.load(io.BytesIO(pickle.dumps(state, protocol)))
    assert loaded["scalars"] == numbers + others and type(loaded["w"]) is sot.Tensor
    for found, expected in zip(loaded["arrays"], arrays, strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)


def test_a_random_state_loads_where_no_tensor_is_marked():
    state = {"w": np.ones(2, "float32"), "rng": np.random.RandomState(0).get_state()}
    loaded = sot.load(io.BytesIO(pickle.dumps(state)))
    assert type(loaded["w"]) is sot.Tensor and loaded["rng"][1].dtype == np.uint32


def random_state(rng, depth=0):
    kind = rng.randrange(3 if depth > 2 else 6)
    if kind == 0:
        return rng.choice([None, True, -(2**70), -0.0, "ü", b"\0" * 300, 1j, ..., slice(2)])
    if kind < 3:
        shape = rng.choices([0, 1, 2, 9], k=rng.randrange(4))
        values = np.random.default_rng(rng.randrange(99)).integers(0, 99, shape)
        return sot.to_tensor(values.astype(rng.choice(DTYPES))).transpose(
            rng.sample(range(len(shape)), len(shape))
        )
    items = [random_state(rng, depth + 1) for _ in range(rng.randrange(4))]
    return [items, tuple(items), dict(zip(["a", 1, (2, "b")], items, strict=False))][kind - 3]


def described(value):
    if isinstance(value, sot.Tensor):
        return value.dtype, value.shape, value.tolist()
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    return type(value)(map(described, value)) if isinstance(value, list | tuple) else repr(value)


@pytest.mark.parametrize("name", ["state", "state.pdopt"])
def test_any_state_comes_back_and_any_part_of_its_file_is_refused(tmp_path, name):
    rng, path = random.Random(0), tmp_path / name
    for _ in range(40):
        sot.save(state := random_state(rng), path)
        assert described(sot.load(path)) == described(state)
        data = path.read_bytes()
        for damaged in (data[: rng.randrange(len(data))], data + b"\0"):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=f"{name}: it is (truncated|damaged)"):
                sot.load(path)
