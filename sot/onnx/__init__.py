"""Writes a model in the ONNX format.

`replay` goes through the model's program under a `recorder`, which has `rules` turn each primitive
into the nodes of a `graph`.
"""

from __future__ import annotations

import importlib.util
from typing import Any

__all__ = ["export"]
__dir__ = __all__.copy


def export(
    layer: Any, path: Any, input_spec: Any = None, opset_version: int = 9, **configs: Any
) -> None:
    """Write a layer or a function, as it behaves in eval mode, to `path`.onnx.

    `input_spec` and `configs` are those of `jit.save`. The file has the first operator set from
    `opset_version` on that can express the model, and none before 11.
    """
    if importlib.util.find_spec("onnx") is None:
        raise ModuleNotFoundError("export needs onnx: pip install 'sot-jit[onnx]'", name="onnx")
    from .writing import write

    write(layer, path, input_spec, opset_version, configs)
