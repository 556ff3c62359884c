import concurrent.futures
import inspect
import json
import os
import random
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest

import sot
from sot import nn
from sot.ops.tensor.op import OPS
from sot.program.functions import FUNCTIONS
from sot.static import InputSpec

from .models import ROUTES, Network, bits, by_layer, images

HERE = Path(__file__).parent
SPEC = [InputSpec([None, 2, 4, 4])]


@pytest.fixture
def prefix(tmp_path):
    for suffix in (".json", ".pdiparams"):
        shutil.copy(HERE / f"sample_v1{suffix}", tmp_path / f"model{suffix}")
    return tmp_path / "model"


@pytest.mark.parametrize("route", ROUTES)
def test_version_1_still_loads(route):
    scores, steps = route(HERE / "sample_v1", images(3))
    expected = Network().eval()(sot.to_tensor(images(3)))
    np.testing.assert_allclose(scores, expected.scores.numpy(), rtol=1e-5)
    assert steps == expected.steps.item() > 0


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        # median(x, dim=0), quantile(x, [0.5], 0), and x after a write to diagonal(x)
        (1, [[1, 2], [[1, 2]], [[0, 1], [2, 3]]]),
        (2, [[0, 1], [1, 2], [[9, 1], [2, 9]]]),
    ],
)
def test_calls_of_functions_mean_what_they_did_when_saved(version, expected):
    results = sot.jit.load(HERE / f"calls_v{version}")(sot.arange(4.0).reshape([2, 2]))
    assert [x.tolist() for x in results] == expected


def test_all_that_version_1_can_name_still_exists():
    names = json.loads((HERE / "names_v1.json").read_text())
    assert set(names["functions"]) <= set(FUNCTIONS)
    for name, (inputs, attrs) in names["ops"].items():
        inspect.signature(OPS[name].function).bind(None, *inputs, **dict.fromkeys(attrs))


def edit(prefix, change):
    path = prefix.with_suffix(".json")
    change(document := json.loads(path.read_text()))
    path.write_text(json.dumps(document))


def step(document, name, kind="op"):
    return next(each for each in document["body"]["steps"] if each.get(kind) == name)


def loop(document):
    return next(each for each in document["body"]["steps"] if "while" in each)


CHANGES = {
    "version is 3, newer": lambda d: d.update(version=3),
    "not of the format": lambda d: d.pop("format"),
    "no operation 'conv9d'": lambda d: step(d, "conv2d").update(op="conv9d"),
    "9999 is used where it is not defined": lambda d: step(d, "conv2d").update(
        inputs=[{"value": 9999}]
    ),
    "conv2d is given the wrong arguments": lambda d: step(d, "conv2d")["attrs"].pop("groups"),
    "its stride cannot be or hold 1.5": lambda d: step(d, "conv2d")["attrs"].update(stride=1.5),
    "conv2d does not fit": lambda d: step(d, "conv2d")["attrs"].update(groups=3),
    "cannot compute 'call'": lambda d: d["body"]["steps"].append({"compute": "call", "inputs": []}),
    "is missing": lambda d: d["inputs"][1].update(name="other"),
    "damaged": lambda d: d.pop("body"),
    "its axes cannot be 3": lambda d: step(d, "reduce_max")["attrs"].update(axes=3),
    "its key cannot be or hold 'x'": lambda d: step(d, "index")["attrs"].update(
        key={"tuple": ["x"]}
    ),
    "reshape is given a number": lambda d: step(d, "reshape").update(inputs=[1.5]),
    "size is given the wrong arguments": lambda d: step(d, "size", "compute")["inputs"].pop(),
    "is given a string": lambda d: loop(d)["body"]["results"].__setitem__(1, "x"),
    "is given a None": lambda d: loop(d)["body"]["steps"][0].update(inputs=[None, None]),
}


@pytest.mark.parametrize("message", CHANGES)
def test_an_unsound_program_is_refused_as_it_loads(prefix, message):
    edit(prefix, CHANGES[message])
    with pytest.raises(ValueError, match=rf"model\.json: .*{message}"):
        sot.jit.load(prefix)


@pytest.mark.parametrize("suffix", [".json", ".pdiparams"])
def test_a_truncated_or_missing_file(prefix, suffix):
    path = prefix.with_suffix(suffix)
    data = path.read_bytes()
    for length in (0, 5, len(data) // 2, len(data) - 1):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match=f"model{suffix}: it is truncated"):
            sot.jit.load(prefix)
    path.unlink()
    with pytest.raises(RuntimeError, match=f"model{suffix}: there is no such file"):
        sot.inference.create_predictor(sot.inference.Config(prefix))


def test_the_tensors_of_another_model(prefix, tmp_path):
    sot.jit.save(nn.Linear(4, 1), tmp_path / "other", SPEC)
    shutil.copy(tmp_path / "other.pdiparams", prefix.with_suffix(".pdiparams"))
    with pytest.raises(ValueError, match="does not match"):
        sot.jit.load(prefix)


@pytest.mark.parametrize("is_new", [False, True])
def test_a_program_that_an_editor_has_saved_again(prefix, is_new):
    if is_new:
        sot.jit.save(sot.jit.load(prefix), prefix)
    expected, path = bits(by_layer(prefix, images(1))), prefix.with_suffix(".json")
    text = json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert bits(by_layer(prefix, images(1))) == expected


def test_no_change_to_a_number_can_crash(prefix):
    path, rng = prefix.with_suffix(".json"), random.Random(0)
    document = json.loads(path.read_text())
    text, refused = json.dumps(document), 0
    places = [i for i in range(text.index('"inputs"'), text.index('"while"')) if text[i].isdigit()]
    for place in rng.sample(places, 60):
        path.write_text(
            text[:place] + rng.choice(["0", "7", "-3", "1.5", "9" * 12]) + text[place + 1 :]
        )
        try:
            by_layer(prefix, images(2))
        except (ValueError, TypeError, IndexError):
            refused += 1
    assert refused > 30


def test_any_change_to_a_new_program_is_refused_as_it_loads(prefix):
    sot.jit.save(sot.jit.load(prefix), prefix)
    path, rng = prefix.with_suffix(".json"), random.Random(0)
    text = path.read_text()
    for place in rng.sample(range(text.index('"inputs"'), text.rindex('"sha256"')), 100):
        changed = rng.choice([each for each in "07x[]" if each != text[place]])
        path.write_text(text[:place] + changed + text[place + 1 :])
        with pytest.raises(ValueError, match=r"cannot load .*model\.json: "):
            sot.jit.load(prefix)


@pytest.mark.parametrize("route", ROUTES)
def test_separate_parameters_are_a_file_each(prefix, route):
    expected, layer = bits(route(prefix, images(2))), sot.jit.load(prefix)
    sot.jit.save(nn.Linear(4, 1), prefix, SPEC, separate_parameters=True)
    sot.jit.save(layer, prefix, separate_parameters=True)
    (folder,) = set(prefix.parent.iterdir()) - {prefix.with_suffix(".json")}
    assert bits(route(prefix, images(2))) == expected
    assert sot.load(folder / "head.bias").tolist() == Network().head.bias.tolist()

    sot.save(sot.zeros([3]), folder / "head.bias", use_binary_format=True)
    with pytest.raises(ValueError, match="one of its files is damaged"):
        sot.jit.load(prefix)
    (folder / "head.bias").unlink()
    with pytest.raises(ValueError, match=r"head\.bias: there is no such file"):
        sot.jit.load(prefix)
    sot.jit.save(layer, prefix)
    assert sorted(os.listdir(prefix.parent)) == ["model.json", "model.pdiparams"]


class Interrupted(BaseException):
    pass


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("renames", range(3))
def test_a_save_that_stops_leaves_the_earlier_model(prefix, monkeypatch, renames, is_killed):
    """A process that is killed does not get to tidy up."""
    expected, replace, model = bits(by_layer(prefix, images(1))), os.replace, nn.Linear(4, 1)

    def failing(*paths):
        done.append(paths)
        if len(done) == renames + 1 or (is_killed and len(done) > renames):
            raise Interrupted
        replace(*paths)

    for _ in range(2):
        done = []
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", failing)
            try:
                sot.jit.save(model, prefix, SPEC)
            except Interrupted:
                assert bits(by_layer(prefix, images(1))) == expected
    sot.jit.save(model, prefix, SPEC)
    assert bits(by_layer(prefix, images(1))) == bits([model(sot.to_tensor(images(1)))])
    assert sorted(os.listdir(prefix.parent)) == ["model.json", "model.pdiparams"]


@pytest.mark.parametrize("renames", range(3))
def test_a_save_that_overtakes_another_leaves_one_whole_model(prefix, monkeypatch, renames):
    models, replace, done = [nn.Linear(4, 1) for _ in range(2)], os.replace, []
    loaded = []
    for model in models:
        sot.jit.save(model, prefix, SPEC)
        loaded.append(sot.jit.load(prefix))

    def pausing(*paths):
        if threading.current_thread() is threading.main_thread():
            if len(done) == renames:
                others.append(pool.submit(sot.jit.save, loaded[1], prefix))
                concurrent.futures.wait(others, timeout=0.1)
            done.append(paths)
        replace(*paths)

    monkeypatch.setattr(os, "replace", pausing)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        others = []
        sot.jit.save(loaded[0], prefix)
        others[0].result()
    assert bits(by_layer(prefix, images(1))) == bits([models[1](sot.to_tensor(images(1)))])
    assert sorted(os.listdir(prefix.parent)) == ["model.json", "model.pdiparams"]


def test_a_save_within_a_save_does_not_hang(prefix, monkeypatch):
    """As from a signal handler."""
    layer = sot.jit.load(prefix)
    monkeypatch.setattr(os, "replace", lambda *_: sot.jit.save(layer, prefix))
    with pytest.raises(RuntimeError, match="interrupts such a save"):
        sot.jit.save(layer, prefix)
    sot.jit.load(prefix)
