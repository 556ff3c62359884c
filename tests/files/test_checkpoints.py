import collections
import io
import os
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import sot
from sot import nn
from tests.tensor.support import observe

SAMPLE = Path(__file__).with_name("state_v1.pdparams")
DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64"]
DTYPES += ["float16", "float32", "float64", "complex64", "complex128"]


def everything():
    tensors = {name: sot.to_tensor(np.arange(6).reshape(2, 3).astype(name)) for name in DTYPES}
    odd = [sot.to_tensor(1j), sot.zeros([0, 2]), tensors["int8"].transpose([1, 0]).clone()]
    plain = {"epoch": 3, "best": float("inf"), 7: (None, True, "größe", b"\0", 0.1)}
    return {"model": collections.OrderedDict(tensors), "odd": odd, "again": odd[0], **plain}


def test_a_state_comes_back_whole(tmp_path):
    sot.save(everything(), path := tmp_path / "new" / "state.pdparams")
    assert observe(loaded := sot.load(str(path))) == observe(everything())
    assert type(loaded["model"]) is collections.OrderedDict and list(loaded["model"]) == DTYPES
    assert type(sot.load(path, return_numpy=True)["odd"][0]) is np.ndarray
    sot.save(sot.ones([2, 2]).T, stream := io.BytesIO())
    assert sot.load(io.BytesIO(stream.getvalue())).tolist() == [[1, 1], [1, 1]]


def test_version_1_still_loads():
    assert observe(sot.load(SAMPLE)) == observe(everything())


def test_it_is_safetensors_both_ways(tmp_path):
    sot.save(nn.Linear(2, 3).state_dict(), path := tmp_path / "a")
    assert set(safetensors.numpy.load_file(path)) == {"weight", "bias"}
    safetensors.numpy.save_file({"w": np.float32([1, 2])}, path)
    assert sot.load(path)["w"].tolist() == [1, 2]


def test_training_goes_on_from_a_checkpoint(tmp_path):
    def steps(count):
        for _ in range(count):
            (model(sot.ones([2, 3])) ** 2).sum().backward()
            optimizer.step(), optimizer.clear_grad(), schedule.step()
        return model.weight.tolist()

    model, schedule = nn.Linear(3, 2), sot.optimizer.lr.StepDecay(0.1, 2)
    optimizer = sot.optimizer.Adam(schedule, parameters=model.parameters())
    steps(3)
    sot.save([model.state_dict(), optimizer.state_dict()], path := tmp_path / "both")
    expected = steps(3)
    for part, state in zip((model, optimizer), sot.load(path), strict=True):
        part.set_state_dict(state)
    assert steps(3) == expected


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_pickle_in_paddles_layout(tmp_path, protocol):
    weight = np.asfortranarray(np.arange(6, dtype=">f4").reshape(2, 3))
    state = {
        "w": weight,
        "nested": collections.OrderedDict(b=("linear_0.b_0", np.ones(0)), lr=np.float32(0.5)),
        **{"big@@.0": np.arange(3), "big@@.1": np.arange(1)},
        "UnpackBigParamInfor@@": {"big": {"OriginShape": (2, 2), "slices": ["big@@.0", "big@@.1"]}},
        "StructuredToParameterName@@": {"w": "linear_0.w_0"},
    }
    (path := tmp_path / "old.pdparams").write_bytes(pickle.dumps(state, protocol))
    loaded = sot.load(path)
    assert list(loaded) == ["w", "nested", "big"] and loaded["big"].tolist() == [[0, 1], [2, 0]]
    assert loaded["w"].tolist() == weight.tolist()
    assert (loaded["nested"]["b"].shape, loaded["nested"]["lr"]) == ([0], 0.5)


def test_paddles_bfloat16_becomes_float32(tmp_path):
    (path := tmp_path / "half").write_bytes(pickle.dumps({"w": np.uint16([0x3FC0, 0xC000])}))
    loaded = sot.load(path)["w"]
    assert (loaded.dtype, loaded.tolist()) == (sot.float32, [1.5, -2.0])


def test_a_pickle_that_asks_for_a_vast_memo_is_refused_at_once(tmp_path):
    (path := tmp_path / "vast").write_bytes(b"\x80\x04}r\xff\xff\xff\x7f.")
    with pytest.raises(ValueError, match="LONG_BINPUT 2147483647 is out of range"):
        sot.load(path)


def test_a_pickle_runs_no_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for contents in (MakesAFolder(), np.array([None])):
        (path := tmp_path / "bad").write_bytes(pickle.dumps({"w": contents}))
        with pytest.raises(ValueError, match="admitted"):
            sot.load(path)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "data", [SAMPLE.read_bytes(), pickle.dumps({"w": np.ones((2, 3))})], ids=len
)
def test_damage_gives_an_error_that_names_the_file(tmp_path, data):
    path, rng = tmp_path / "damaged", random.Random(0)
    for length in range(0, len(data), 37):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match=r"damaged: it is truncated"):
            sot.load(path)
    for _ in range(200):
        changed = bytearray(data)
        changed[rng.randrange(len(data))] = rng.randrange(32, 127)
        path.write_bytes(changed)
        try:
            sot.load(path)
        except ValueError as error:
            assert str(path) in str(error)


def test_a_newer_or_missing_file(tmp_path):
    (path := tmp_path / "a").write_bytes(SAMPLE.read_bytes().replace(b'n\\": 1', b'n\\": 2'))
    with pytest.raises(ValueError, match="version is 2, newer"):
        sot.load(path)
    with pytest.raises(ValueError, match="no such file"):
        sot.load(tmp_path / "b")


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    sot.save({"a": 1}, path := tmp_path / "state")
    with pytest.raises(ValueError, match="state_dict"):
        sot.save(nn.Linear(1, 1), path)

    def disk_is_full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", disk_is_full)
    with pytest.raises(OSError, match="space"):
        sot.save({"a": 2}, path)
    assert sot.load(path) == {"a": 1} and os.listdir(tmp_path) == ["state"]


def test_a_save_keeps_what_kind_of_file_was_there(tmp_path):
    (private := tmp_path / "private").touch(0o600)
    sot.save(1, private)
    assert (sot.load(private), private.stat().st_mode & 0o777) == (1, 0o600)
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        sot.save(2, pipe)
        assert (sot.load(reader), pipe.is_fifo()) == (2, True)
    with pytest.raises(IsADirectoryError, match="it is a folder"):
        sot.save(3, tmp_path)
    with pytest.raises(ValueError, match="it is a folder"):
        sot.load(tmp_path)
