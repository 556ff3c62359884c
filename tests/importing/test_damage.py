"""A file of Paddle's that is truncated, mismatched or unsound gets an error with the cause."""

import json
import random
import re
import shutil

import pytest

import sot
from sot.jit.saved import storage

from .exported import assert_matches, calls


@pytest.fixture
def prefix(models, tmp_path):
    for suffix in (".json", ".pdiparams", ".npz"):
        shutil.copy(models / f"encoder{suffix}", tmp_path / f"model{suffix}")
    return tmp_path / "model"


def replace(prefix, *pairs):
    text = prefix.with_suffix(".json").read_text()
    for old, new in pairs:
        assert re.search(old, text)
        text = re.sub(old, new, text)
    prefix.with_suffix(".json").write_text(text)


def test_separate_parameters_are_found_by_their_folder(prefix):
    (folder := prefix.with_name("separate")).mkdir()
    shutil.copy(prefix.with_suffix(".json"), folder / "__model__.json")
    model = storage.read(*storage.paths_of(prefix))
    for each, tensor in zip(model.program.inputs[::-1], model.tensors[::-1], strict=False):
        sot.save(tensor, folder / each.name, use_binary_format=True)
    assert sot.jit.load(folder).state_dict()["param_0"].tolist() == model.tensors[0].tolist()
    sot.save(sot.ones([7]), folder / each.name, use_binary_format=True)
    with pytest.raises(ValueError, match=f"another model's: {each.name} is float32"):
        sot.jit.load(folder)


def test_one_error_lists_all_the_missing_operations(prefix):
    replace(prefix, ("1.softmax", "1.yolo_loss"), ("1.matmul", "1.quantize_linear"))
    with pytest.raises(ValueError, match=r"model.json: .* lacks .*: quantize_linear, yolo_loss$"):
        sot.jit.load(prefix)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r'"version":\d+', '"version":99', "version 99 of its format, newer"),
        ('"pir"', '"other"', "not a program as Paddle writes"),
        (r'"I":\[{"%":\d+}', '"I":[{"%":9999}', "value 9999, which is not defined"),
        ('"N":"perm"', '"N":"other"', "transpose cannot be translated: missing .* 'perm'"),
        ('"D":-1},"N":"axis"', '"D":7},"N":"axis"', "softmax cannot be translated"),
        (r"\[-1,-1,4\]", "[-1,-1,5]", "matmul cannot be translated"),
        ("1.fetch", "1.assign", "no outputs"),
        ('"ops"', '"steps"', "damaged"),
    ],
)
def test_an_unsound_program_is_refused_as_it_loads(prefix, old, new, message):
    replace(prefix, (old, new))
    with pytest.raises(ValueError, match=rf"model\.json: .*{message}"):
        sot.jit.load(prefix)


@pytest.mark.parametrize("suffix", [".json", ".pdiparams"])
def test_any_part_of_a_file_is_refused(prefix, suffix):
    path = prefix.with_suffix(suffix)
    data = path.read_bytes()
    for length in (0, *random.Random(0).sample(range(len(data)), 20)):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match=f"model{suffix}: it is truncated"):
            sot.jit.load(prefix)
    path.unlink()
    with pytest.raises(ValueError, match=f"model{suffix}: there is no such file"):
        sot.jit.load(prefix)


def test_the_tensors_of_another_model(models, prefix, tmp_path):
    path = prefix.with_suffix(".pdiparams")
    sot.jit.save(sot.nn.Linear(1, 1), tmp_path / "ours", [sot.ones([1, 1])])
    others = models / "norms.pdiparams", tmp_path / "ours.pdiparams"
    for data in (path.read_bytes() * 2, *(other.read_bytes() for other in others)):
        path.write_bytes(data)
        with pytest.raises(ValueError, match=r"model\.pdiparams: .*another model's"):
            sot.jit.load(prefix)


def test_the_older_format_gets_the_way_to_convert_it(prefix):
    older = prefix.with_suffix(".json").rename(prefix.with_suffix(".pdmodel"))
    with pytest.raises(ValueError, match=r"model\.pdmodel: .* older format\. Convert"):
        sot.jit.load(prefix)
    with pytest.raises(RuntimeError, match="older format"):
        sot.inference.create_predictor(sot.inference.Config(older, f"{prefix}.pdiparams"))


def test_a_program_that_an_editor_has_saved_again(prefix):
    path = prefix.with_suffix(".json")
    text = json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    inputs, expected = calls(prefix)[0]
    assert_matches(sot.jit.load(prefix)(*inputs), expected)


def test_no_change_to_a_number_can_crash(prefix):
    path, rng, refused = prefix.with_suffix(".json"), random.Random(0), 0
    text, (inputs, _) = path.read_text(), calls(prefix)[0]
    for found in rng.sample(list(re.finditer(r'(?<="[D%]":)-?\d+', text)), 40):
        number = rng.choice(["0", "7", "-3", "1.5", "null", "9" * 12])
        path.write_text(text[: found.start()] + number + text[found.end() :])
        try:
            sot.jit.load(prefix)(*inputs)
        except (ValueError, IndexError):
            refused += 1
    assert refused > 20
