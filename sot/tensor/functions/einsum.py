"""Einstein summation, as transposes, sums and matrix products, taken from left to right."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any, NamedTuple

from ..core import Tensor
from .arguments import require
from .registry import function
from .windows import diagonal

Labels = list[Any]  # letters, and negative numbers for the axes of an ellipsis


class _Term(NamedTuple):
    tensor: Tensor
    labels: Labels

    def sizes(self, labels: Labels) -> list[Any]:
        return [self.tensor._dims[self.labels.index(label)] for label in labels]

    def arranged(self, labels: Labels) -> Tensor:
        return self.tensor.permute([self.labels.index(label) for label in labels])

    def reduced_to(self, kept: Collection[Any]) -> _Term:
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        tensor = self.tensor.sum(axes, self.tensor.dtype) if axes else self.tensor
        return _Term(tensor, [label for label in self.labels if label in kept])


def _labels(text: str, hidden: int) -> Labels:
    before, dots, after = text.partition("...")
    return [*before, *range(-hidden if dots else 0, 0), *after]


def _term(text: str, x: Tensor) -> _Term:
    labels = _labels(text, x.ndim - len(text.replace("...", "")))
    is_letters = all(type(label) is int or label.isalpha() for label in labels)
    require(is_letters and len(labels) == x.ndim, "einsum", f"{text!r} does not name the axes", x)
    while repeated := [label for label in labels if labels.count(label) > 1]:
        axes = [axis for axis, label in enumerate(labels) if label == repeated[0]][:2]
        require(x._dims[axes[0]] == x._dims[axes[1]], "einsum", "a diagonal needs equal axes", x)
        x = diagonal(x, 0, axes[0], axes[1])
        labels = [*(label for axis, label in enumerate(labels) if axis not in axes), repeated[0]]
    return _Term(x, labels)


def _contract(a: _Term, b: _Term, kept: set[Any]) -> _Term:
    common = [label for label in a.labels if label in b.labels]
    pairs = list(zip(common, a.sizes(common), b.sizes(common), strict=True))
    fits = all(m == n or 1 in (m, n) for _, m, n in pairs)
    require(fits, "einsum", "one label has two sizes", a.tensor, b.tensor)
    batch = [label for label in common if label in kept]
    summed = [label for label, m, n in pairs if label not in kept and m == n]
    a, b = a.reduced_to({*kept, *summed}), b.reduced_to({*kept, *summed})
    rows, columns = ([label for label in x.labels if label not in common] for x in (a, b))

    def stack(x: _Term, first: Labels, second: Labels) -> Tensor:
        shape = [*x.sizes(batch), math.prod(x.sizes(first)), math.prod(x.sizes(second))]
        return x.arranged(batch + first + second).reshape(shape)

    left, right = stack(a, rows, summed), stack(b, summed, columns)
    product = left @ right if summed else left * right
    shape = [*product._dims[:-2], *a.sizes(rows), *b.sizes(columns)]
    return _Term(product.reshape(shape), batch + rows + columns)


@function
def einsum(equation: str, *operands: Tensor) -> Tensor:
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    texts = inputs.split(",")
    require(len(texts) == len(operands), "einsum", f"{equation!r} needs {len(texts)}", *operands)
    terms = [_term(text, x) for text, x in zip(texts, operands, strict=True)]
    known = {label for term in terms for label in term.labels}
    if not arrow:
        output = "..." + "".join(sorted(x for x in inputs if x.isalpha() and inputs.count(x) == 1))
    wanted = _labels(output, sum(type(label) is int for label in known))
    is_valid = len(known.intersection(wanted)) == len(wanted)
    require(is_valid, "einsum", f"{output!r} must name input axes, each once", *operands)
    result = terms[0]
    for done, term in enumerate(terms[1:], 2):
        result = _contract(result, term, {*wanted, *(x for t in terms[done:] for x in t.labels)})
    tensor = result.reduced_to(wanted).arranged(wanted)
    return tensor if len(terms) > 1 else tensor.clone()
