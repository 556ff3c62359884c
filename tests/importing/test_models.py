"""Models that Paddle exported give Paddle's results."""

import json

import numpy as np
import pytest

import sot
from sot.importer import document
from sot.importer.translation import RULES
from sot.program.schedule import Block, schedule
from tests.jit.saved.models import by_executor, by_predictor

from .exported import NAMES, SMALL, assert_matches, calls


def as_list(results):
    return results if isinstance(results, list) else [results]


@pytest.mark.parametrize("name", NAMES)
def test_it_gives_paddles_results_at_each_size(models, name):
    layer = sot.jit.load(models / name)
    for inputs, expected in calls(models / name):
        with sot.no_grad():
            results = layer(*inputs)
        assert isinstance(results, list) == np.load(models / f"{name}.npz")["is_list"]
        assert_matches(as_list(results), expected)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in SMALL])
def test_a_networks_output_depends_on_its_input(models, name):
    """Or else the comparison would say little about its early layers."""
    first, second = calls(models / name)[1][1][0]
    assert np.abs(first - second).max() > 1e-3 * np.abs(first).max()


@pytest.mark.parametrize("route", [by_executor, by_predictor])
@pytest.mark.parametrize("name", ["one_result", "loop"])
def test_every_way_to_serve_takes_it(models, name, route):
    inputs, expected = calls(models / name)[0]
    assert_matches(route(models / name, *inputs), expected)


def test_every_rule_has_a_sample(models):
    blocks = (document.parse(json.loads((models / f"{x}.json").read_bytes())) for x in SMALL)
    used = {node.name.removesuffix("_") for block in blocks for node in document.walk(block)}
    # Other releases of Paddle write these. Each shares its rule with a name that is used, or is
    # of one line.
    others = {"empty_like", "memcpy", "pick", "shape", "share_data", "sync_batch_norm"}
    assert RULES.keys() - used <= others


@pytest.mark.parametrize("name", ["encoder", "recurrent", "loop_that_grows", "branches"])
def test_it_is_saved_again_in_our_format(models, name, tmp_path):
    sot.jit.save(sot.jit.load(models / name), tmp_path / "ours")
    inputs, expected = calls(models / name)[1]
    assert_matches(sot.jit.load(tmp_path / "ours")(*inputs), expected)


def test_arithmetic_on_sizes_does_not_cut_a_block(models):
    steps = schedule(sot.jit.load(models / "encoder")._program.body).steps
    assert [type(step) for step in steps].count(Block) == 1


def test_a_fixed_batch_is_left_free(models):
    assert sot.jit.load(models / "one_result")(sot.ones([5, 4])).tolist() == [[2] * 4] * 5
    with pytest.raises(ValueError, match=r"in0 must have the shape \[None, 4\]"):
        sot.jit.load(models / "one_result")(sot.ones([3, 5]))


def test_it_can_be_fine_tuned_through_its_loops(models):
    layer, (inputs, _) = (
        sot.jit.load(models / "recurrent_cell"),
        calls(models / "recurrent_cell")[0],
    )
    optimizer, losses = sot.optimizer.SGD(0.2, layer.parameters()), []
    for _ in range(3):
        losses.append(layer(*inputs)[0].square().mean())
        losses[-1].backward()
        assert all(parameter.grad.numpy().any() for parameter in layer.parameters())
        optimizer.step()
        optimizer.clear_grad()
    assert losses[0] > losses[1] > losses[2]


def test_an_assertion_is_checked(models):
    with pytest.raises(ValueError, match="assertion of the model's"):
        sot.jit.load(models / "asserting")(sot.full([1, 1, 4], 2.0))


def test_a_detector_may_find_nothing(models):
    x, a, picks = calls(models / "detection")[0][0]
    found, _, counts, *_ = sot.jit.load(models / "detection")(x, -np.abs(a), picks)
    assert (found.shape, counts.tolist()) == ([0, 6], [0, 0])


def test_a_result_shares_no_memory(models):
    layer, x = sot.jit.load(models / "unchanged"), sot.ones([3, 4])
    with sot.no_grad():
        first, weights, second = layer(x)
        first.zero_(), weights.zero_()
    assert x.all() and second.all() and layer.parameters()[0].all()


def test_the_names_of_outputs_are_the_files(models, tmp_path):
    text = (models / "one_result.json").read_text().replace("fetch_name_0", "softmax_0.tmp_0")
    (tmp_path / "model.json").write_text(text)
    predictor = sot.inference.create_predictor(sot.inference.Config(tmp_path / "model"))
    assert predictor.get_output_names() == ["softmax_0.tmp_0"]
