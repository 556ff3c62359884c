import os
import zlib

import pytest

import sot
from sot.vision import models

# For Paddle's models: a checksum of the keys and the shapes, in their order.
CHECKSUMS = {
    "LeNet": 875690405,
    "resnet18": 3063122409,
    "resnet34": 808178197,
    "resnet50": 494169760,
    "resnet101": 3836161272,
    "resnet152": 3041082068,
    "resnext50_32x4d": 3878863762,
    "wide_resnet50_2": 67885935,
    "mobilenet_v2": 3907559381,
}
LARGE = {
    "vgg16": 2744399417,
    "densenet161": 1886246718,
    "densenet169": 3472308075,
    "densenet201": 780813684,
    "densenet264": 3712470207,
    "resnext50_64x4d": 2190797047,
    "resnext101_32x4d": 1733322116,
    "resnext101_64x4d": 1207585523,
    "resnext152_32x4d": 2297067402,
    "resnext152_64x4d": 4198003648,
    "wide_resnet101_2": 650446767,
}


CHECKSUMS |= LARGE if os.environ.get("SOT_HEAVY_TESTS") else {}


@pytest.mark.parametrize("name", CHECKSUMS)
def test_a_model_has_paddles_state_dict(name):
    sot.nn.initializer.set_global_initializer(lambda parameter: None)  # which is quick
    try:
        model = getattr(models, name)()
    finally:
        sot.nn.initializer.set_global_initializer(None)
    layout = [(key, list(value.shape)) for key, value in model.state_dict().items()]
    assert zlib.crc32(str(layout).encode()) == CHECKSUMS[name]


def test_a_model_can_give_features_and_downloads_nothing():
    model = models.mobilenet_v2(scale=0.25, num_classes=0).eval()
    assert model(sot.ones([1, 3, 8, 8])).shape == [1, 1280, 1, 1]
    with pytest.raises(ValueError, match="downloads no weights"):
        models.resnet18(pretrained=True)


def test_each_model_goes_by_its_own_name():
    for name in sot.vision.models.__all__:
        assert getattr(sot.vision.models, name).__qualname__ == name
