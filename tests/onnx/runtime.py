"""Exports into the current folder, and runs the file in ONNX Runtime."""

import os

import numpy as np
import onnx
import onnxruntime

import sot
from sot.jit.saved.model import fetches

OPSETS = 9, 21  # the default, and one in which the spelling of many nodes has changed


def exported(layer, specs, opset=9, **configs):
    """A function from arrays to a list of arrays."""
    sot.onnx.export(layer, "model", specs, opset, **configs)
    if os.path.getsize("model.onnx") < 2**27:  # the checker holds a model several times over
        onnx.checker.check_model("model.onnx", full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession("model.onnx", options)
    names = [each.name for each in session.get_inputs()]
    return lambda *arrays: session.run(None, dict(zip(names, map(np.asarray, arrays), strict=True)))


def assert_matches(run, layer, *arrays, tolerance=1e-4):
    """Relative to the largest element of each output."""
    with sot.no_grad():
        expected = fetches(layer(*map(sot.to_tensor, arrays)))
    for position, (theirs, ours) in enumerate(zip(run(*arrays), expected, strict=True)):
        ours = np.asarray(ours)
        scale = np.abs(ours[np.isfinite(ours)].astype(float)).max(initial=1e-2)
        allowed = tolerance * scale if ours.dtype.kind == "f" else 0
        np.testing.assert_allclose(
            theirs, ours, 0, allowed, err_msg=f"output {position}", strict=True
        )


def floats(*shape):
    return np.random.default_rng(sum(shape)).uniform(-1, 1, shape).astype("float32")
