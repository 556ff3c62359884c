"""Boxes and feature maps for `detection.txt`."""

import importlib

import numpy as np

from ..cases import numbers


def boxes(key, *shape, extent=10):
    corners = (numbers(key, (*shape, 2)) + 1) * extent / 5
    return np.concatenate([corners, corners + (numbers(f"{key} size", (*shape, 2)) + 2) * 2], -1)


def inputs(p):
    learned = {
        "x": numbers("x", (2, 8, 6, 7)),
        "head": numbers("head", (2, 16, 4, 4)),
        "filters": numbers("filters", (4, 4, 3, 2)),
        "offset": numbers("offset", (2, 24, 3, 8)) * 2,
        "mask": numbers("mask", (2, 12, 3, 8)),
        "bias": numbers("bias", 4),
    }
    truth = np.abs(numbers("truth", (2, 5, 4))) * 0.9
    truth[0, 4] = 0  # which is padding
    fixed = {
        "rois": boxes("rois", 12) - 1.5,
        "counts": np.int32([5, 7]),
        "confidence": np.abs(numbers("confidence", 12)),
        "kinds": np.arange(12) % 3,
        "shared": boxes("shared", 2, 12),
        "own": boxes("own", 12, 3),
        "scores": np.abs(numbers("scores", (2, 3, 12))),
        "deltas": numbers("deltas", (2, 12, 3, 4)),
        "sizes": np.int32([[9, 12], [30, 7]]),
        "truth": truth,
        "labels": np.int32([[0, 1, 2, 1, 0], [2, 2, 0, 1, 1]]),
    }
    return {k: p.to_tensor(v, stop_gradient=k in fixed) for k, v in (learned | fixed).items()}


def helpers(p):
    if p.__name__ == "paddle":
        return {"V": p.vision.ops, "C": p._C_ops, "L": p._legacy_C_ops}
    current, legacy = (importlib.import_module(f"sot._alias.{x}operators") for x in ("", "legacy_"))
    return {"V": p.vision.ops, "C": current, "L": legacy}
