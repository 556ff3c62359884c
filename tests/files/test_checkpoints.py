import collections
import concurrent.futures
import io
import json
import os
import pickle
import random
import tracemalloc
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import safetensors.numpy

import sot
from sot import nn
from tests.tensor.support import observe

SAMPLE = Path(__file__).with_name("state_v1.pdparams")
NAMES = ["state", "state.pdparams"]  # which choose the format
DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64"]
DTYPES += ["float16", "float32", "float64", "complex64", "complex128"]


def everything():
    tensors = {name: sot.to_tensor(np.arange(6).reshape(2, 3).astype(name)) for name in DTYPES}
    odd = [sot.to_tensor(1j), sot.zeros([0, 2]), tensors["int8"].transpose([1, 0]).clone()]
    plain = {"epoch": 3, "best": float("inf"), 7: (None, True, "größe", b"\0", 0.1)}
    return {"model": collections.OrderedDict(tensors), "odd": odd, "again": odd[0], **plain}


@pytest.mark.parametrize("name", NAMES)
def test_a_state_comes_back_whole(tmp_path, name):
    sot.save(everything(), path := tmp_path / "new" / name)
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


@pytest.mark.parametrize("name", NAMES)
def test_concurrent_saves_leave_one_whole_file(tmp_path, name):
    def save_and_load(number):
        for _ in range(5):
            sot.save({"w": sot.full([1000 * number], number), "number": number}, tmp_path / name)
            state = sot.load(tmp_path / name)
            assert state["w"].tolist() == [state["number"]] * 1000 * state["number"]

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(save_and_load, range(1, 5)))
    assert os.listdir(tmp_path) == [name]


class Narrow(io.RawIOBase):
    """Moves a few bytes a call, as a pipe may. Once it is full it answers `when_full`."""

    def __init__(self, name, room=10**9, when_full=0):
        self.name, self.room, self.when_full, self.data = name, room, when_full, bytearray()

    def write(self, data):
        taken = data[: min(7, self.room - len(self.data))]
        self.data += taken
        return len(taken) or self.when_full

    def read(self, count):
        given, self.data = self.data[: min(count, 5)], self.data[min(count, 5) :]
        return given


@pytest.mark.parametrize("name", NAMES)
def test_short_writes_and_reads_are_completed(name):
    sot.save(everything(), file := Narrow(name))
    sot.save(["the second"], file)
    assert observe(sot.load(file)) == observe(everything()) and sot.load(file) == ["the second"]


@pytest.mark.parametrize("when_full", [0, None])
def test_a_file_that_takes_no_more_raises(when_full):
    with pytest.raises(OSError, match="takes no more"):
        sot.save(sot.ones([100]), Narrow("state", 100, when_full))


def test_an_error_that_a_buffer_would_put_off_is_raised():
    file = mock.Mock(write=len, flush=mock.Mock(side_effect=OSError("No space left on device")))
    with pytest.raises(OSError, match="space"):
        sot.save(sot.ones([100]), file)


def holding_itself():
    items = []
    items.append(items)
    return items


def with_an_attribute():
    items = collections.OrderedDict()
    items.version = 2
    return items


LOSSY = {
    "MaskedArray": lambda: np.ma.array([1.0, -999.0], mask=[False, True]),
    "recarray": lambda: np.rec.array([(1, 2.0)]),
    "array of object": lambda: np.array([None]),
    r"array of \[": lambda: np.zeros(1, [("a", "f4")]),
    "Pair": lambda: collections.namedtuple("Pair", "a b")(1, 2),
    "defaultdict": lambda: collections.defaultdict(lambda: 1),
    "OrderedDict": with_an_attribute,
    "datetime64": lambda: np.datetime64("2020-01-01"),
    "key of type Tensor": lambda: {sot.ones([1]): 1},
    "slice": lambda: slice(sot.ones([1])),
    "hold themselves": holding_itself,
}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("message", LOSSY)
def test_what_would_not_come_back_whole_is_refused(tmp_path, name, message):
    with pytest.raises(ValueError, match=f"cannot store .*{message}"):
        sot.save({"w": sot.ones([1]), "x": [LOSSY[message]()]}, tmp_path / name)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_arrays_of_other_dtypes_stay_arrays(tmp_path, name):
    generator = np.random.RandomState(0)
    state = {"rng": generator.get_state(), "ids": np.array([7, 65535], ">u2")}
    sot.save(state, tmp_path / name)
    loaded, expected = sot.load(tmp_path / name), generator.rand()
    generator.set_state(loaded["rng"])
    assert generator.rand() == expected and loaded["ids"].tolist() == [7, 65535]


@pytest.mark.parametrize("options", [{}, {"protocol": 2}, {"protocol": 5}])
def test_a_history_and_a_count_keep_their_kind(tmp_path, options):
    history = collections.defaultdict(list, loss=[sot.ones([1]), 0.5])
    totals = collections.defaultdict(int, a=2)
    sot.save([history, totals, collections.Counter("aab")], tmp_path / "state", **options)
    history, totals, counts = sot.load(tmp_path / "state")
    assert (history["loss"][0].tolist(), history["new"], totals["new"]) == ([1], [], 0)
    assert counts.most_common() == [("a", 2), ("b", 1)] and totals["a"] == 2


def test_no_option_is_ignored(tmp_path):
    path, x = tmp_path / "a.pdparams", sot.ones([2, 200], "int16")
    for call in (lambda: sot.save(x, path, zip=True), lambda: sot.load(path, zip=True)):
        with pytest.raises(ValueError, match="no option 'zip'"):
            call()
    with pytest.raises(ValueError, match="protocol"):
        sot.save(x, path, protocol=1)
    sot.save({"x": x}, path, safetensors=True)
    assert list(safetensors.numpy.load_file(path)) == list(sot.load(path, safetensors=True))
    sot.save(x, path, use_binary_format=True)
    assert path.read_bytes()[16:27] == b"\7\0\0\0\x08\1\x10\2\x10\xc8\1"
    assert observe(sot.load(tmp_path, params_filename=path.name)) == observe(x)
    sot.save({"x": x}, other := tmp_path / "b", pickle_protocol=3)
    assert other.read_bytes()[:2] == b"\x80\3"
    assert "StructuredToParameterName@@" in sot.load(other, keep_name_table=True)
    with pytest.raises(ValueError, match="no safetensors"):
        sot.load(other, safetensors=True)


def extra_memory(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", [*NAMES, "model"])
def test_no_copy_of_the_state_is_made(tmp_path, name):
    layer, path, size = nn.Linear(2048, 2048), tmp_path / name, 2048 * 2048 * 4
    if name == "model":
        sot.jit.save(nn.Linear(1, 1), path, [sot.ones([1, 1])])  # imports what it needs
        assert extra_memory(lambda: sot.jit.save(layer, path, [sot.ones([1, 2048])])) < size / 3
        assert extra_memory(lambda: sot.jit.load(path)) < size * 4 / 3
    else:
        assert extra_memory(lambda: sot.save({"w": layer.weight.T}, path)) < size / 3
        assert extra_memory(lambda: sot.load(path)) < size * 4 / 3


@pytest.fixture
def index(tmp_path):
    homes = {"b": "m-2.safetensors", "a": "m-1.safetensors", "c": "m-2.safetensors"}
    for home in set(homes.values()):
        arrays = {name: np.float32([ord(name)]) for name in homes if homes[name] == home}
        safetensors.numpy.save_file(arrays, tmp_path / home)
    (path := tmp_path / "m.safetensors.index.json").write_text(json.dumps({"weight_map": homes}))
    return path


def test_shards_load_by_their_index_or_their_folder(index):
    for path in (index, f"{index.parent}/"):
        assert {k: x.item() for k, x in sot.load(path).items()} == {"b": 98, "a": 97, "c": 99}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("m-1", "m-3", "m-3.safetensors: there is no such file"),
        ("m-1", "../m-1", "outside its folder"),
        ("m-1", "m-2", "m-2.safetensors lacks a"),
        ('"c"', '"d"', "does not list c"),
        ("}}", "", "truncated"),
    ],
)
def test_shards_that_do_not_match_their_index(index, old, new, message):
    index.write_text(index.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"index.json: .*{message}"):
        sot.load(index)
