"""Recurrent layers, as ONNX's own operators for them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ops.tensor.neural.recurrence import GATES
from ..graph import NotExportable
from ..nodes import INT64
from ..table import rule

# The operator, the order in which it wants our gates, and its attributes.
_OPERATORS: dict[str, tuple[str, list[int], dict[str, Any]]] = {
    "lstm": ("LSTM", [0, 3, 1, 2], {}),
    "gru": ("GRU", [1, 0, 2], {"linear_before_reset": 1}),
    "tanh": ("RNN", [0], {}),
    "relu": ("RNN", [0], {"activations": ["Relu"]}),
}


@rule("recur")
def _(g: Any, out: Any, x: Any, initial: Any, *rest: Any, mode: str, is_reverse: bool) -> Any:
    if x._dtype != np.float32:
        raise NotExportable(f"a recurrent layer of {x._dtype} (runtimes have them for float32)")
    (kind, order, attrs), width = _OPERATORS[mode], rest[1]._dims[1]
    rows = g.graph.constant(np.arange(GATES[mode] * width).reshape(-1, width)[order].ravel())
    weight_ih, weight_hh, *biases = (g("Gather", each, rows, axis=0) for each in rest[:4])
    weights = weight_ih, weight_hh, g("Concat", *biases, axis=0)
    states = [g("Gather", initial, g.ints([i]), axis=0) for i in range(1 + (mode == "lstm"))]
    lengths = ""
    if rest[4:]:
        steps, is_live = g.typed(x._dims[0], INT64), g("Greater", g.typed(rest[4], INT64), 0)
        lengths = g.typed(rest[4], INT64)
        lengths = g("Where", is_live, g("Where", g("Less", lengths, steps), lengths, steps), 0)
        lengths = g.converted(lengths, INT64, np.dtype("int32"))
    outputs, *finals = g.several(
        kind,
        1 + len(states),
        x,
        *(g.along("Unsqueeze", each, [0]) for each in weights),
        lengths,
        *states,
        hidden_size=width,
        direction="reverse" if is_reverse else "forward",
        **attrs,
    )
    if rest[4:]:  # runtimes give an empty sequence zeros, and not its initial states
        is_live = g.along("Unsqueeze", is_live, [1])
        finals = [g("Where", is_live, *pair) for pair in zip(finals, states, strict=True)]
    result = g("Concat", g.along("Squeeze", outputs, [1]), *finals, axis=0)
    return result, result, result  # only a backward pass reads the other two
