"""Where the transforms depart from Paddle's. `tests/like_paddle` has the rest."""

import numpy as np
import pytest
from PIL import Image

import sot
from sot.vision import transforms as T

PIXELS = np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8)
KINDS = {
    "pil": (Image.fromarray, np.asarray),
    "array": (np.copy, np.asarray),
    "tensor": (
        lambda x: sot.to_tensor(x.transpose(2, 0, 1)),
        lambda x: x.numpy().transpose(1, 2, 0),
    ),
}


@pytest.fixture(params=KINDS)
def apply(request):
    make, read = KINDS[request.param]
    return lambda function, *args: read(function(make(PIXELS), *args))


def test_a_number_fills_every_channel(apply):
    assert (apply(T.pad, 1, 7)[0] == 7).all()
    assert (apply(T.rotate, 45, "nearest", False, None, 7)[0, 0] == 7).all()


def test_a_crop_from_the_middle_has_the_size_asked_for(apply):
    assert np.array_equal(
        apply(T.center_crop, (11, 3)), np.pad(PIXELS[:, 3:6], [(1, 1), (0, 0), (0, 0)])
    )


def test_affine_turns_clockwise_about_the_centre(apply):
    turned = apply(T.affine, 90, (0, 0), 1, 0, "nearest", 0, None)
    assert np.array_equal(turned[:, 1:], np.rot90(PIXELS, -1)[:, 1:]) or np.array_equal(
        turned[:, 1:],
        np.rot90(PIXELS, -1)[:, :-1],  # OpenCV has pixels at whole coordinates
    )


def test_saturation_goes_by_its_factor_alone(apply):
    assert np.abs(apply(T.adjust_saturation, 1).astype(int) - PIXELS).max() <= 1
    assert np.ptp(apply(T.adjust_saturation, 0), axis=2).max() <= 1


def test_erasing_with_noise_leaves_the_rest_and_the_original(apply):
    np.random.seed(0)
    changed = (apply(T.RandomErasing(1, (0.2, 0.3), value="random")) != PIXELS).any(2)
    assert changed.sum() == changed.any(0).sum() * changed.any(1).sum() and 12 < changed.sum() < 30
