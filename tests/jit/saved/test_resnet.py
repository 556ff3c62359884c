"""ResNet-50 from training to deployment. SOT_HEAVY_TESTS=1 runs it at full size."""

import functools
import os

import numpy as np
import pytest

import sot
from sot.vision.models.resnet import BottleneckBlock, ResNet

from .models import ROUTES

IS_FULL = bool(os.environ.get("SOT_HEAVY_TESTS"))
SIDE, STEPS = (224, 11) if IS_FULL else (64, 3)


def train(convert):
    sot.seed(0)
    model = convert(ResNet(BottleneckBlock, 50, width=64 if IS_FULL else 4, num_classes=102))
    decay = sot.regularizer.L2Decay(1e-4)
    optimizer = sot.optimizer.Momentum(1e-3, 0.9, model.parameters(), weight_decay=decay)
    losses = []
    for _ in range(STEPS):
        images, labels = sot.randn([2, 3, SIDE, SIDE]), sot.randint(0, 102, [2, 1])
        loss = sot.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.minimize(loss)
        model.clear_gradients()
        losses.append(loss.item())
    return model, losses


@functools.cache
def eager():
    model, losses = train(lambda model: model)
    image = sot.randn([1, 3, SIDE, SIDE])
    return losses, image.numpy(), model.eval()(image).numpy()


def with_passes(model):
    strategy = sot.static.BuildStrategy()
    strategy.fuse_elewise_add_act_ops = strategy.fuse_bn_act_ops = True
    strategy.fuse_bn_add_act_ops = strategy.enable_addto = True
    sot.set_flags({"FLAGS_max_inplace_grad_add": 8})
    return sot.jit.to_static(model, build_strategy=strategy)


def test_it_trains_and_predicts_as_in_eager(sot_mode, tmp_path):
    losses, image, prediction = eager()
    model, converted_losses = train(with_passes)
    assert converted_losses == losses and np.isfinite([*losses, *prediction.flat]).all()
    assert (sot.stats()["graph_runs"], sot.stats()["graph_breaks"]) == (2 * STEPS, 0)
    sot.jit.save(model, tmp_path / "resnet")
    for route in ROUTES:
        assert route(tmp_path / "resnet", image)[0].tobytes() == prediction.tobytes()


@pytest.mark.skipif(not IS_FULL, reason="the narrow one is tested with the passes")
def test_it_trains_through_onednn():
    if not sot.base.core.is_compiled_with_onednn():
        pytest.skip("oneDNN is not installed")
    expected = eager()[0]
    sot.set_flags({"FLAGS_use_onednn": True})
    losses = train(with_passes)[1]
    # Batches of 2 amplify rounding quickly, so only the first steps can be close.
    assert losses != expected and np.isfinite(losses).all()
    np.testing.assert_allclose(losses[:2], expected[:2], rtol=2e-2)
