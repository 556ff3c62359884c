"""The names that `sot` has in common with `paddle.static`."""

from ..compiler.passes.strategy import BuildStrategy
from ..jit.input_spec import InputSpec

__all__ = ["BuildStrategy", "InputSpec"]
