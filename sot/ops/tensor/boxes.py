"""Suppression of overlapping boxes, and pooling within boxes. NumPy does the work.

A box is [left, top, right, bottom]. `margin` is 1 where boxes include their last pixel, else 0.
No result has a size that depends on data.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._errors import WillRaise
from ...graph.arrays import Array
from ...graph.graph import Graph
from ...graph.symbolic import Int
from ..calls import call
from .op import primitive
from .promotion import BOOL, INT64, require_kinds


def _overlaps(first: Any, second: Any, margin: int) -> Any:
    """Intersection over union, for boxes that broadcast."""

    def area(lows: Any, highs: Any) -> Any:
        sides = highs - lows
        return np.where((sides >= 0).all(-1), (sides + margin).prod(-1), 0)

    lows, highs = (first[..., :2], second[..., :2]), (first[..., 2:], second[..., 2:])
    shared = area(np.maximum(*lows), np.minimum(*highs))
    return np.where(shared > 0, shared / (sum(map(area, lows, highs)) - shared), 0)


def _groups(boxes: Any, scores: Any, eligible: Any, limit: int) -> Iterator[tuple[Any, Any, Any]]:
    """For each image and class: where it is, its best `limit` candidates, and their boxes."""
    boxes = np.broadcast_to(boxes, (*scores.shape, 4))
    for place in zip(*eligible.any(-1).nonzero(), strict=True):
        found = np.flatnonzero(eligible[place])
        found = found[(-scores[place][found]).argsort(stable=True)][: None if limit < 0 else limit]
        yield place, found, boxes[place][found]


def _check_groups(graph: Graph, boxes: Array, scores: Array, eligible: Array) -> None:
    require_kinds("suppression", "f", boxes.dtype, boxes)
    fits = (boxes.ndim, scores.ndim, eligible.ndim) == (4, 3, 3) and graph.unify(boxes.shape[3], 4)
    if not (fits and graph.unify(boxes.shape[2], scores.shape[2])):
        raise WillRaise("each box needs four coordinates, and a score for each class")


def _suppress(
    boxes: Any, scores: Any, eligible: Any, limit: int, margin: int, threshold: float, eta: float
) -> Any:
    kept = np.zeros(scores.shape, bool)
    for place, left, theirs in _groups(boxes, scores, eligible, limit):
        allowed, worst = threshold, np.zeros(len(left), boxes.dtype)
        while len(left):
            kept[place][left[0]] = True
            allowed *= eta if eta < 1 and allowed > 0.5 else 1
            worst = np.maximum(worst, _overlaps(theirs[0], theirs, margin))
            stays = worst <= allowed
            stays[0] = False
            left, theirs, worst = left[stays], theirs[stays], worst[stays]
    return kept


@primitive()
def suppress_boxes(
    graph: Graph,
    boxes: Array,
    scores: Array,
    eligible: Array,
    *,
    limit: Int,
    margin: int,
    threshold: float,
    eta: float,
) -> Array:
    """Which boxes overlap no better one of their class that is kept, by more than `threshold`.

    `scores` and `eligible` are [images, classes, boxes], to which `boxes` broadcasts. Each box that
    is kept multiplies the threshold by `eta`, down to a half.
    """
    _check_groups(graph, boxes, scores, eligible)
    result = graph.new_array(BOOL, scores.shape)
    return call(graph, result, _suppress, boxes, scores, eligible, limit, margin, threshold, eta)


def _decay(boxes: Any, scores: Any, eligible: Any, limit: int, margin: int, sigma: Any) -> Any:
    result = np.full(scores.shape, -np.inf, scores.dtype)
    for place, found, theirs in _groups(boxes, scores, eligible, limit):
        overlaps = np.triu(_overlaps(theirs[:, None], theirs, margin), 1)
        worst = overlaps.max(0, initial=0)[:, None]  # of each box with a better one
        linear = sigma is None
        decays = (
            (1 - overlaps) / (1 - worst) if linear else np.exp((worst**2 - overlaps**2) * sigma)
        )
        result[place][found] = scores[place][found] * np.fmin.reduce(decays, initial=1)
    return result


@primitive()
def decay_scores(
    graph: Graph,
    boxes: Array,
    scores: Array,
    eligible: Array,
    *,
    limit: Int,
    margin: int,
    sigma: float | None,
) -> Array:
    """Matrix NMS (Wang and others, 2020), linear without `sigma`. Other boxes get -inf."""
    _check_groups(graph, boxes, scores, eligible)
    result = graph.new_array(scores.dtype, scores.shape)
    return call(graph, result, _decay, boxes, scores, eligible, limit, margin, sigma)


def _bin_weights(starts: Any, sizes: Any, bins: int, length: int, samples: int) -> Any:
    result = np.zeros((len(starts), bins, length), starts.dtype)
    counts = np.full(len(starts), samples) if samples > 0 else np.ceil(sizes / bins)
    if not np.isfinite([starts, sizes]).all():
        raise ValueError("roi_align: a box has a coordinate that is not finite")
    for count in np.unique(counts[counts > 0]).astype(int).tolist():
        chosen = np.flatnonzero(counts == count)[:, None, None]
        steps = (np.arange(bins * count).reshape(bins, count) + 0.5) / (bins * count)
        places = starts[chosen] + sizes[chosen] * steps
        share = ((places >= -1) & (places <= length)) / count
        parts, lows = np.modf(places.clip(0, length - 1))
        for shift, weight in enumerate([1 - parts, parts]):
            pixels = np.minimum(lows.astype(int) + shift, length - 1)
            np.add.at(result, (chosen, np.arange(bins)[:, None], pixels), weight * share)
    return result


@primitive()
def bin_weights(
    graph: Graph, starts: Array, sizes: Array, *, bins: Int, length: Int, samples: int
) -> Array:
    """Along one axis: the weight of each pixel in the mean of evenly spaced samples of each bin.

    Unless `samples` is positive, a bin has as many as it has pixels.
    """
    result = graph.new_array(starts.dtype, (*starts.shape, bins, length))
    return call(graph, result, _bin_weights, starts, sizes, bins, length, samples)


def _windows(images: Any, rows: Any, columns: Any) -> Iterator[tuple[int, Any, Any, Any]]:
    """For each box that has any weight: its number, the pixels that count, and their weights."""
    for box, image in enumerate(images.tolist()):
        down, across = (np.flatnonzero(each[box].any(0)) for each in (rows, columns))
        if len(down) and len(across):
            y, x = slice(down[0], down[-1] + 1), slice(across[0], across[-1] + 1)
            yield box, (image, slice(None), y, x), rows[box, :, y], columns[box, :, x]


def _pool(x: Any, images: Any, rows: Any, columns: Any) -> Any:
    result = np.zeros((len(images), x.shape[1], rows.shape[1], columns.shape[1]), x.dtype)
    for box, window, down, across in _windows(images, rows, columns):
        result[box] = down @ x[window] @ across.T
    return result


def _spread(g: Any, images: Any, rows: Any, columns: Any, count: int) -> Any:
    result = np.zeros((count, g.shape[1], rows.shape[2], columns.shape[2]), g.dtype)
    for box, window, down, across in _windows(images, rows, columns):
        result[window] += down.T @ g[box] @ across
    return result


@primitive()
def pool_boxes(graph: Graph, x: Array, images: Array, rows: Array, columns: Array) -> Array:
    """For each box, `rows[box] @ x[images[box]] @ columns[box].T`."""
    shape = images.shape[0], x.shape[1], rows.shape[1], columns.shape[1]
    return call(graph, graph.new_array(x.dtype, shape), _pool, x, images, rows, columns)


@primitive()
def pool_boxes_grad(
    graph: Graph, g: Array, images: Array, rows: Array, columns: Array, *, count: Int
) -> Array:
    result = graph.new_array(g.dtype, (count, g.shape[1], rows.shape[2], columns.shape[2]))
    return call(graph, result, _spread, g, images, rows, columns, count)


pool_boxes.gradient(
    lambda g, x_shape, images, rows, columns: pool_boxes_grad(
        g, images, rows, columns, count=x_shape[0]
    ),
    *[None] * 3,
)
pool_boxes_grad.gradient(
    lambda of_g, images, rows, columns: pool_boxes(of_g, images, rows, columns), *[None] * 3
)


def _maxima(x: Any, images: Any, rows: Any, columns: Any) -> Any:
    result = np.full((len(images), x.shape[1], rows.shape[1], columns.shape[1]), -1)
    for box, i, j in np.ndindex(*rows.shape[:2], columns.shape[1]):
        (top, bottom), (left, right) = rows[box, i].tolist(), columns[box, j].tolist()
        if (window := x[images[box], :, top:bottom, left:right]).size:
            down, across = np.divmod(window.reshape(len(window), -1).argmax(1), right - left)
            result[box, :, i, j] = (top + down) * x.shape[3] + left + across
    return result


@primitive()
def find_box_maxima(graph: Graph, x: Array, images: Array, rows: Array, columns: Array) -> Array:
    """Which pixel is the largest in each bin, or -1 in an empty one. A bin is [start, stop]."""
    shape = images.shape[0], x.shape[1], rows.shape[1], columns.shape[1]
    return call(graph, graph.new_array(INT64, shape), _maxima, x, images, rows, columns)
