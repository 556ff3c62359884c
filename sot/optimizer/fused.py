"""Updates several parameters in one compiled call."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..ops.tensor.elementwise import where
from ..ops.tensor.writes import overwrite
from ..tensor.autograd.modes import no_grad
from ..tensor.core import Tensor
from ..tensor.tracing.compiled import Compiled

BATCH_SIZE = 8  # tracing costs the square of it, since any two tensors might share memory


class Recipe(NamedTuple):
    """What is constant in an update.

    `rule(settings, p, g, *states, *numbers)` gives the new `p` and the new states, or None
    for one that it has written itself.
    """

    rule: Callable[..., Sequence[Any]]
    settings: tuple[tuple[str, Any], ...]
    regularizer: Any
    states: int


def update(recipe: Recipe, targets: Sequence[Any], g: Any, numbers: Sequence[Any]) -> None:
    """`targets` are one parameter and its states."""
    (p, *states), settings = targets, dict(recipe.settings)
    if p._dtype.char == "e":
        p = states.pop() if settings["multi_precision"] else p.astype("float32")
        g = g.astype("float32")
    is_used = (g != 0).any(-1, keepdim=True) if settings["lazy_mode"] else None
    if "rescale_grad" in settings and settings["rescale_grad"] != 1:
        g = g * settings["rescale_grad"]
    if recipe.regularizer is not None:
        g = recipe.regularizer(p, g)
    results = recipe.rule(settings, p, g, *states, *numbers)
    if is_used is not None:
        results = [where(is_used, *x) for x in zip(results, (p, *states), strict=True)]
    if settings["multi_precision"]:
        results = *results, results[0]
    for target, result in zip(targets, results, strict=True):
        if result is not None:
            overwrite(target, result)


@functools.lru_cache(maxsize=256)
def _compiled(recipe: Recipe, shapes: tuple[Any, ...]) -> Compiled:
    """One for each set of shapes, so that their sizes stay constants."""
    count, width = len(shapes), 1 + recipe.states

    def update_all(*args: Any) -> tuple[()]:
        gradients, numbers = args[count * width :][:count], args[count * (width + 1) :]
        for position, g in enumerate(gradients):
            update(recipe, args[position * width :][:width], g, numbers)
        return ()

    compiled = Compiled(no_grad()(update_all))
    compiled.is_counted = False
    return compiled


class Batch:
    """Parameters that are updated alike, and have been updated equally often."""

    def __init__(
        self,
        recipe: Recipe,
        settings: dict[str, Any],
        rows: list[list[Tensor]],
        positions: list[int],
        factor: float,
        steps: int,
    ) -> None:
        """Each row is a parameter and its states. `positions` are their places in the optimiser."""
        self.compiled = _compiled(recipe, tuple(row[0]._dims for row in rows))
        self.parameters = [row[0] for row in rows]
        self.tensors = tuple(tensor for row in rows for tensor in row)
        self.recipe, self.positions = recipe, positions
        self.settings, self.factor, self.steps = settings, factor, steps
