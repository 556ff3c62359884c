"""What each primitive becomes in ONNX, as `table.py` describes."""

from . import arranging, elementwise, images, neural, recurrent, reductions  # noqa: F401
