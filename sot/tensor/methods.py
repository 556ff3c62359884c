"""Importing this makes `Tensor` whole: it attaches the operators and the functions."""

from . import dispatch  # noqa: F401
from .core import Tensor
from .functions import conversion
from .operators import OPERATORS

for _name, _method in OPERATORS.items():
    setattr(Tensor, _name, _method)
for _name in ("numpy", "cast", "astype", "clone", "detach"):
    setattr(Tensor, _name, getattr(conversion, _name))
