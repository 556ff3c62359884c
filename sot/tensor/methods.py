"""Importing this makes `Tensor` whole: it attaches the operators and the functions."""

from . import dispatch  # noqa: F401
from .core import Tensor
from .functions import (  # noqa: F401
    arithmetic,
    complex_numbers,
    conversion,
    counting,
    creation,
    einsum,
    factors,
    fourier,
    indexing,
    inplace,
    joining,
    layout,
    logic,
    matrices,
    messages,
    norms,
    products,
    properties,
    protocols,
    quantiles,
    reductions,
    running,
    sampling,
    selection,
    shapes,
    sharing,
    sorting,
    special,
    spectrograms,
    staged,
    windows,
)
from .functions.registry import METHODS
from .operators import OPERATORS

for _name, _method in (OPERATORS | METHODS).items():
    setattr(Tensor, _name, _method)
