"""The operations of detectors, saved with free sizes. `tests/like_paddle` checks their values."""

import numpy as np
import pytest

import sot
from sot.static import InputSpec
from sot.vision import ops
from sot.vision.ops.suppression import multiclass_nms3

FILTERS = sot.to_tensor(np.linspace(-1, 1, 16, dtype="float32").reshape(2, 2, 2, 2))


def inputs(seed):
    """Each with the axes that are free."""
    random = np.random.default_rng(seed)
    images, count, height, width = random.integers([1, 1, 2, 2], 6)

    def boxes(*shape):
        return random.uniform(0, 4, (*shape, 2, 2)).cumsum(-2).reshape(*shape, 4)

    return {
        "shared": (boxes(images, count), 0, 1),
        "scores": (random.random((images, 3, count)), 0, 2),
        "own": (boxes(images * count, 3), 0),
        "rois": (boxes(images * count), 0),
        "counts": (np.full(images, count, "int32"), 0),
        "x": (random.random((images, 8, height, width)), 0, 2, 3),
        "anchors": (boxes(height, width, 2), 0, 1),
        "sizes": (np.full((images, 2), 9, "int32"), 0),
    }


CALLS = {
    "nms": lambda rois: [ops.nms(rois, 0.3, rois[:, 0])],
    "shared": lambda shared, scores: multiclass_nms3(shared, scores, None, 0.2, 4, 3),
    "own": lambda own, counts: multiclass_nms3(own, own[..., 0], counts, 0.2, -1, 3),
    "matrix": lambda shared, scores: ops.matrix_nms(shared, scores, 0.2, 0.1, 4, 3)[:2],
    "proposals": lambda x, sizes, anchors: ops.generate_proposals(
        x[:, :2], x, sizes, anchors, anchors / 9, 12, 4, return_rois_num=True
    ),
    "levels": lambda rois, counts: ops.distribute_fpn_proposals(rois, 1, 3, 2, 2, rois_num=counts)[
        0
    ],
    "align": lambda x, rois, counts: [ops.roi_align(x, rois, counts, 2)],
    "pool": lambda x, rois, counts: [
        ops.roi_pool(x, rois, counts, 2),
        ops.psroi_pool(x, rois, counts, 2),
    ],
    "deform": lambda x: [ops.deform_conv2d(x[:, :2], x[:, :, 1:, 1:], FILTERS)],
    "yolo": lambda x, sizes: ops.yolo_box(x, sizes, [2, 3], 3, 0.6, 4),
    "prior": lambda x: ops.prior_box(x, x, [2.0]),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_saved_operation_serves_every_size(name, tmp_path):
    function = CALLS[name]

    def arguments(seed):
        for array, *free in map(inputs(seed).get, function.__code__.co_varnames):
            yield sot.to_tensor(array, "float32" if array.dtype.kind == "f" else None), free

    specs = [
        InputSpec([None if axis in free else n for axis, n in enumerate(x.shape)], x.dtype)
        for x, free in arguments(0)
    ]
    # PaddleDetection keeps its calls of the others from being converted.
    called = function if name in ("deform", "yolo") else sot.jit.not_to_static(function)
    converted = sot.jit.to_static(lambda *tensors: called(*tensors), specs, full_graph=True)
    sot.jit.save(converted, tmp_path / name, specs)
    loaded = sot.jit.load(tmp_path / name)
    for seed in range(3):
        tensors = [x for x, _ in arguments(seed)]
        for actual, expected in zip(loaded(*tensors), function(*tensors), strict=True):
            np.testing.assert_array_equal(actual, expected, strict=True)
