"""Importing this makes `Tensor` whole: it attaches the operators and the functions."""

from . import dispatch  # noqa: F401
from .core import Tensor
from .functions import (  # noqa: F401
    arithmetic,
    conversion,
    creation,
    einsum,
    indexing,
    inplace,
    joining,
    matrices,
    products,
    properties,
    protocols,
    reductions,
    sampling,
    selection,
    shapes,
    sorting,
)
from .functions.registry import METHODS
from .operators import OPERATORS

for _name, _method in (OPERATORS | METHODS).items():
    setattr(Tensor, _name, _method)
