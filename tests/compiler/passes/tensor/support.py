"""Runs tensor code eagerly and compiled, and shows the plans that were made."""

from unittest import mock

import numpy as np

import sot
from sot.compiler.passes.banding import Bands
from sot.graph.graph import Node
from sot.ops.tensor.convolution import conv2d
from sot.tensor.tracing import plans
from sot.tensor.tracing.compiled import Compiled


def convolve(x, weight, stride=1, groups=1):
    padding = (weight.shape[2] // 2,) * 4
    return conv2d(x, weight, stride=(stride,) * 2, padding=padding, dilation=(1, 1), groups=groups)


def _words(nodes, reads, writes):
    return " ".join(repr(node.op) for node in nodes) + " in place" * bool(reads & writes)


def steps_of(schedule):
    for item in schedule:
        if isinstance(item, Node):
            reads, writes = ({x.buffer for x in each} for each in (item.inputs, item.outputs))
            yield _words([item], reads, writes)
        for flow in item.flows if isinstance(item, Bands) else ():
            writes = {access.buffer for value in flow.stored for access in value.stores}
            reads = {access.buffer for access in flow.loads.values()}
            yield _words([task.node for task in flow.group], reads, writes)


def _bits(function, arrays, trains):
    tensors = [sot.to_tensor(array, stop_gradient=not trains) for array in arrays]
    outputs = function(*tensors)
    if trains:
        seeds = [
            np.random.default_rng(0).standard_normal(tuple(x.shape), x._dtype) for x in outputs
        ]
        sot.tensor.autograd.engine.backward(outputs, list(map(sot.to_tensor, seeds)), False)
    seen = (*outputs, *tensors, *(x.grad for x in tensors if x.grad is not None))
    return [(x.shape, x.numpy().tobytes()) for x in seen]


def plans_for(function, *shapes, strategy=None, trains=True, dtype="f"):
    """The steps of the forward plan, then of the backward. Asserts that the bits are eager's."""
    random = np.random.default_rng(0)
    arrays = [np.asarray(random.standard_normal(shape, dtype)) for shape in shapes]
    expected, found, compile_entry = _bits(function, arrays, trains), [], plans.compile_entry

    def watch(*arguments):
        compiled = compile_entry(*arguments)
        found.append(list(steps_of(compiled.schedule)))
        return compiled

    compiled = Compiled(function, strategy)
    with mock.patch.object(plans, "compile_entry", watch):
        assert _bits(lambda *tensors: compiled.run(tensors), arrays, trains) == expected
    return found
