"""What each primitive becomes in ONNX, as `table.py` describes."""

from . import arranging, elementwise, images, neural, reductions  # noqa: F401
