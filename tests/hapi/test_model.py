import re
import sys
from unittest import mock

import numpy as np
import pytest

import sot
from sot import callbacks, nn


class Digits(sot.io.Dataset):
    scale = sot.vision.transforms.Normalize([4], [4])

    def __len__(self):
        return 6

    def __getitem__(self, index):
        return self.scale(np.eye(28, k=index, dtype="float32")[None] * 9), np.array([index])


def lenet(classes=10):
    sot.seed(0)
    model = sot.Model(sot.vision.models.LeNet(classes))
    optimizer = sot.optimizer.Adam(0.003, parameters=model.parameters())
    model.prepare(optimizer, nn.CrossEntropyLoss(), sot.metric.Accuracy())
    return model


def test_a_model_learns_and_is_saved_for_training_and_for_inference(tmp_path):
    model, best = lenet(), callbacks.EarlyStopping("acc", patience=30)
    model.fit(Digits(), Digits(), 6, 20, save_dir=tmp_path, save_freq=15, verbose=0, callbacks=best)
    assert model.evaluate(Digits(), 4, verbose=0)["acc"] == 1
    assert {path.stem for path in tmp_path.glob("*.pd*")} == {"0", "15", "best_model", "final"}

    model.save(tmp_path / "deployed", training=False)
    (expected,) = model.predict_batch(image := Digits()[0][0][None])
    assert np.array_equal(sot.jit.load(tmp_path / "deployed")(image), expected)

    (resumed := lenet()).load(tmp_path / "final")
    for each in model, resumed:
        each.train_batch(image, np.array([[3]]))
    assert np.array_equal(resumed.predict_batch(image), model.predict_batch(image))


def test_a_checkpoint_that_does_not_fit_is_refused_whole(tmp_path):
    saved, model = lenet(3), lenet()
    saved.parameters()[0].detach().fill_(1)
    saved.save(tmp_path / "other")
    with pytest.raises(ValueError, match=r"no fc.2.weight of shape \[84, 10\]"):
        model.load(tmp_path / "other.pdparams")
    assert not (model.parameters()[0] == 1).any()
    with pytest.warns(UserWarning, match="fc.2.weight"):
        model.load(tmp_path / "other", skip_mismatch=True, reset_optimizer=True)
    assert (model.parameters()[0] == 1).all()


def test_progress_is_lines_or_a_bar(capsys):
    def printed():
        return re.sub(r"\d+\.\d+(e-\d+)?|\d+[mu]?s(?=/)", "#", capsys.readouterr().out).split("\n")

    lenet().fit(Digits(), batch_size=2, log_freq=2)
    lines = [f"step {n}/3 - loss: # - acc: # - #/step" for n in (2, 3)]
    assert printed() == ["Epoch 1/1", *lines, ""]
    lenet().predict(Digits(), 2)
    begin, bars, end, _ = printed()
    assert (begin, end) == ("Predict begin...", "Predict samples: 6")
    assert bars.split("\r")[-1].rstrip() == f"step 3/3 [{'=' * 30}] - #/step"


def test_a_stream_with_two_inputs_is_trained_on(capsys):
    class Pairs(sot.io.IterableDataset):
        def __iter__(self):
            return iter(np.ones((5, 3, 1), "float32"))

    model = sot.Model(nn.Bilinear(1, 1, 1))
    model.prepare(sot.optimizer.SGD(0.2, model.parameters()), nn.MSELoss())
    rows = sot.io.DataLoader(Pairs(), batch_size=2, collate_fn=lambda x: list(np.stack(x, 1)))
    model.fit(rows, epochs=3)
    assert model.evaluate(rows, verbose=0)["loss"][0] < 1e-6
    assert "step 3 - loss" in capsys.readouterr().out


def test_scalars_go_to_other_loggers(monkeypatch):
    visualdl, wandb = mock.Mock(), mock.Mock(run=None)
    monkeypatch.setitem(sys.modules, "visualdl", visualdl)
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    loggers = [callbacks.VisualDL("logs"), callbacks.WandbCallback("digits")]
    lenet().fit(Digits(), Digits(), 6, verbose=0, callbacks=loggers)
    tags = ["train/loss", "train/acc", "eval/loss", "eval/acc"]
    assert [call.kwargs["tag"] for call in visualdl.LogWriter().add_scalar.mock_calls] == tags
    assert visualdl.LogWriter().close.called and wandb.init.call_args.kwargs["project"] == "digits"
    assert [tag for call in wandb.init().log.mock_calls for tag in call.args[0]] == tags


def test_a_summary_leaves_the_network_as_it_was(capsys):
    network = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1D(3).eval(), nn.Dropout())
    assert sot.summary(network, (None, 2)) == {"total_params": 21, "trainable_params": 15}
    assert re.search(r"Linear-1 +\[1, 2\] +\[1, 3\] +9\n", capsys.readouterr().out)
    assert [layer.training for layer in network] == [True, False, True]
    assert not network[0]._forward_post_hooks


# The counts are what Paddle's functions for each kind of layer give.
@pytest.mark.parametrize(
    ("layer", "count"),
    [
        (lambda: nn.Conv2D(4, 6, 3, groups=2), 5700),
        (lambda: nn.Conv2D(4, 6, 3, bias_attr=False), 10800),
        (lambda: nn.Conv2DTranspose(4, 6, 3), 35964),
        (lambda: nn.Sequential(nn.BatchNorm2D(4), nn.LeakyReLU(), nn.ReLU()), 784 + 392),
        (lambda: nn.Linear(7, 3), 1176),
        (lambda: nn.AvgPool2D(2), 72),
        (lambda: nn.AdaptiveAvgPool2D(2), 320),
        (nn.Tanh, 5 * 392),
    ],
)
def test_operations_are_counted(layer, count):
    def five_each(layer, inputs, output):
        layer.total_ops += 5 * output.size

    assert sot.flops(layer(), [2, 4, 7, 7], {nn.Tanh: five_each}, True) == count
