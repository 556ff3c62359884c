import concurrent.futures
import copy
import os
import subprocess
import sys

import numpy as np
import pytest

import sot
from sot import nn
from sot.jit.saved import storage
from sot.static import InputSpec

from .models import ROUTES, Network, bits, by_layer, by_predictor, images, predict

SPEC = [InputSpec([None, 2, 4, 4], name="img")]


@pytest.fixture
def prefix(tmp_path):
    return str(tmp_path / "a folder [1]" / "model.v2")


def test_every_route_gives_eagers_bits_at_another_batch(prefix, sot_mode):
    model = sot.jit.to_static(Network())
    model(sot.to_tensor(images(2)))
    model.drop.eval()
    wrapper = model.forward
    sot.jit.save(model, prefix)
    assert (model.training, model.drop.training, model.forward) == (True, False, wrapper)
    assert sorted(os.listdir(os.path.dirname(prefix))) == ["model.v2.json", "model.v2.pdiparams"]
    for batch in (1, 3):
        expected = bits(Network.forward(model.eval(), sot.to_tensor(images(batch))))
        assert [bits(route(prefix, images(batch))) for route in ROUTES] == [expected] * 3


def test_loading_needs_none_of_the_models_python(prefix, tmp_path):
    sot.jit.save(model := Network().eval(), prefix, SPEC)
    script = "import sot, sys; print(sot.jit.load(sys.argv[1])(sot.ones([1, 2, 4, 4]))[0].tolist())"
    run = subprocess.run([sys.executable, "-c", script, prefix], capture_output=True, text=True)
    assert run.stdout.strip() == str(model(sot.ones([1, 2, 4, 4]))[0].tolist()), run.stderr
    with open(f"{prefix}.json") as file:
        assert "models.py" not in file.read()


def fine_tune(model):
    optimizer = sot.optimizer.SGD(0.1, model.parameters())
    for _ in range(3):
        (model(sot.to_tensor(images(2)))[0] ** 2).sum().backward()
        optimizer.step(), optimizer.clear_grad()
    return bits(model(sot.to_tensor(images(1))))


def test_a_loaded_layer_can_be_fine_tuned_copied_and_saved_again(prefix):
    sot.jit.save(model := Network().eval(), prefix, SPEC)
    loaded = sot.jit.load(prefix)
    assert not loaded.training and next(iter(loaded.state_dict())) == "param_0"
    twin, before = copy.deepcopy(loaded), bits(loaded(images(1)))
    assert fine_tune(loaded.train()) == fine_tune(model) != before == bits(twin(images(1)))
    sot.jit.save(loaded, prefix)
    assert bits(by_layer(prefix, images(1))) == bits(loaded(images(1)))


class Extended(nn.Layer):
    def __init__(self, inner):
        super().__init__()
        self.inner, self.head = inner, nn.Linear(3, 1)

    def forward(self, x):
        self.last = self.inner(x)
        return self.head(self.last)


def test_a_loaded_layer_works_inside_a_converted_one(prefix, sot_mode):
    sot.jit.save(nn.Sequential(nn.Flatten(), nn.Linear(32, 3)), prefix, SPEC)
    model, x = Extended(sot.jit.load(prefix)), sot.to_tensor(images(2))
    expected = bits([model(x)])
    assert bits([sot.jit.to_static(model)(x)]) == expected
    sot.jit.save(model, prefix)
    assert bits(by_predictor(prefix, images(2))) == expected


def test_a_function_with_nested_and_constant_arguments(prefix, sot_mode):
    def function(pair, scale=1, shift=0):
        return {"sum": pair[0] * scale + pair[1] + shift, "noise": sot.rand([2])}

    converted = sot.jit.to_static(function)
    converted([sot.ones([2]), sot.ones([2])], shift=5)
    sot.jit.save(converted, prefix)
    assert not os.path.exists(f"{prefix}.pdiparams")
    loaded = sot.jit.load(prefix)
    first, second = (loaded(np.float32([1]), np.float32([2])) for _ in range(2))
    assert first["sum"].tolist() == [8] and first["noise"].tolist() != second["noise"].tolist()


def test_what_cannot_be_saved_says_why(prefix):
    for error, message, arguments in [
        (ValueError, "input_spec", (Network(), prefix)),
        (ValueError, "file name", (Network(), "folder/", SPEC)),
        (ValueError, "same name", (sot.add, prefix, SPEC * 2)),
        (TypeError, "not str", ("model", prefix, SPEC)),
    ]:
        with pytest.raises(error, match=message):
            sot.jit.save(*arguments)
    with (
        sot.testing.enable_to_static_guard(False),
        pytest.raises(RuntimeError, match="switched off"),
    ):
        sot.jit.save(Network(), prefix, SPEC)
    assert not os.path.exists(os.path.dirname(prefix))


@pytest.mark.parametrize("route", ROUTES)
def test_a_wrong_input_is_named(prefix, route):
    sot.jit.save(Network(), prefix, SPEC)
    with pytest.raises(ValueError, match="img must have the dtype float32, not float64"):
        route(prefix, images(1).astype(float))
    with pytest.raises(
        ValueError, match=r"img must have the shape \[None, 2, 4, 4\], not \[2, 4, 4\]"
    ):
        route(prefix, images(1)[0])
    with pytest.raises((ValueError, RuntimeError), match="img"):
        route(prefix)


def test_the_older_ways_to_name_the_files(prefix):
    sot.jit.save(Network(), prefix, SPEC)
    folder, stem = os.path.split(prefix)
    executor, expected = sot.static.Executor(), bits(by_layer(prefix, images(1)))
    with pytest.raises(AssertionError, match="enable_static"):
        sot.static.load_inference_model(prefix, executor)
    sot.enable_static()
    try:
        names = {"model_filename": f"{stem}.json", "params_filename": f"{stem}.pdiparams"}
        program, _, targets = sot.static.load_inference_model(folder, executor, **names)
    finally:
        sot.disable_static()
    assert bits(executor.run(program, {"img": images(1)}, targets[::-1])) == expected[::-1]
    config = sot.inference.Config(folder, stem)
    config.switch_ir_optim(False)
    assert bits(sot.inference.create_predictor(config).run([sot.to_tensor(images(1))])) == expected


@pytest.mark.parametrize("clones", [False, True])
def test_threads_share_a_predictor(prefix, clones):
    sot.jit.save(model := Network().eval(), prefix, SPEC)
    predictor = sot.inference.create_predictor(sot.inference.Config(prefix))

    def serve(batch):
        own = predictor.clone() if clones else predictor
        return [bits(predict(own, images(batch))) for _ in range(20)]

    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        for batch, results in enumerate(pool.map(serve, range(1, 7)), 1):
            assert results == [bits(model(sot.to_tensor(images(batch))))] * 20


def test_inputs_by_name(prefix):
    sot.jit.save(Network(), prefix, SPEC)
    loaded = sot.jit.load(prefix)
    assert bits(loaded(img=images(1))) == bits(loaded(images(1)))
    with pytest.raises(TypeError, match=r"named \['img'\], not \['image'\]"):
        loaded(image=images(1))


def test_a_saved_models_tensors_load_as_a_state(prefix):
    model, other = nn.Linear(4, 2), nn.Linear(4, 2)
    sot.jit.save(model, prefix, [InputSpec([None, 4])])
    assert other.set_state_dict(sot.load(prefix)) == ([], [])
    assert bits(other.parameters()) == bits(model.parameters())


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.Conv2DTranspose(2, 2, 3, 2), [None, 2, None, 4]),
        (lambda: nn.TransformerEncoderLayer(4, 2, 8), [None, None, 4]),
        (lambda: nn.LSTM(4, 3, direction="bidirect"), [None, None, 4]),
    ],
)
def test_the_librarys_layers_with_two_free_sizes(prefix, make, shape):
    model, x = make().eval(), sot.randn([size or 5 for size in shape])
    sot.jit.save(model, prefix, [InputSpec(shape)])
    assert bits([sot.jit.load(prefix)(x)[0]]) == bits([model(x)[0]])


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: x.squeeze(0).flatten(), [1, 4, 3]),
        (lambda x: x.squeeze(), [1, 4]),
        (lambda x: sot.stack(x.split(x.shape[0])), [3, 4]),
        (lambda x: x[:1].squeeze(0), [2, 4]),
        (lambda x: x[:, -1:].squeeze(1), [2, None, 3]),
        (lambda x: x[:, x.shape[1] - 2 : x.shape[1] - 1].squeeze(1), [2, None, 3]),
        (lambda x: x.kthvalue(2).values, [None, None]),
    ],
)
def test_a_model_whose_structure_goes_by_sizes_takes_what_it_was_saved_for(prefix, function, shape):
    x = sot.randn([size or 5 for size in shape])
    sot.jit.save(function, prefix, [InputSpec(shape)])
    assert bits([sot.jit.load(prefix)(x)]) == bits([function(x)])


def test_the_items_of_a_dict_are_matched_by_their_keys(prefix):
    def digits(batch, last):
        return batch["a"] * 1000 + batch["b"][0] * 100 + batch["b"][1] * 10 + last

    a, b, c, d = (sot.full([1], n) for n in (1.0, 2.0, 3.0, 4.0))
    sot.jit.save(digits, prefix, [{"b": [b, c], "a": InputSpec([None], name="first")}, d])
    sot.jit.save(sot.jit.load(prefix), prefix)
    loaded = sot.jit.load(prefix)
    assert loaded({"a": a, "b": [b, c]}, d).item() == loaded(b, c, a, d).item() == 1234
    with pytest.raises(ValueError, match=r"takes the dict item \['a'\], not \['z'\]"):
        loaded({"z": a, "b": [b, c]}, d)


def test_a_run_leaves_the_predictors_input_as_it_was(prefix):
    def bumped(x):
        x[0] += 1
        return x, x.shape[0]

    sot.jit.save(bumped, prefix, [InputSpec([None], name="x")])
    predictor = sot.inference.create_predictor(sot.inference.Config(prefix))
    predictor.get_input_handle("x").copy_from_cpu(np.zeros(1, "float32"))
    assert predictor.run() and predictor.run()
    result, size = map(predictor.get_output_handle, predictor.get_output_names())
    assert (result.copy_to_cpu().tolist(), result.shape(), size.shape()) == ([1], [1], [])


def test_a_spec_renames_the_inputs_of_a_loaded_model(prefix):
    sot.jit.save(nn.ReLU(), prefix, [InputSpec([None])])
    sot.jit.save(loaded := sot.jit.load(prefix), prefix, [InputSpec([None], name="row")])
    assert sot.jit.load(prefix)(row=sot.ones([1])).item() == 1
    with pytest.raises(ValueError, match="takes float32"):
        sot.jit.save(loaded, prefix, [InputSpec([None], "int64")])


def test_a_load_that_a_save_overtakes_gets_the_new_model(prefix, monkeypatch):
    specs, newer, read_tensors = [InputSpec([None, 2])], nn.Linear(2, 3), storage._read_tensors
    sot.jit.save(nn.Linear(2, 1), prefix, specs)

    def overtaken(*args):
        monkeypatch.setattr(storage, "_read_tensors", read_tensors)
        sot.jit.save(newer, prefix, specs)
        return read_tensors(*args)

    monkeypatch.setattr(storage, "_read_tensors", overtaken)
    assert sot.jit.load(prefix)(sot.ones([1, 2])).tolist() == newer(sot.ones([1, 2])).tolist()
