"""Losses that sum over every way to align a sequence with its labels.

Each builds a lattice of states, with the log-probability of each move at each step, for
`log_paths`. Neither has a second derivative.
"""

from __future__ import annotations

import math

from ...ops.tensor.elementwise import where
from ...ops.tensor.neural.lattices import log_paths
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require
from ...tensor.functions.creation import arange
from ...tensor.functions.joining import concat, stack
from ._arguments import require_choice, widened
from .activations import log_softmax
from .losses import REDUCTIONS, reduced


def _gradient_scaled(x: Tensor, factor: Tensor | float) -> Tensor:
    """The same values, which must be finite."""
    return x.detach() + (x - x.detach()) * factor


def _lengths(name: str, batch: int, labels: Tensor, *lengths: Tensor) -> list[Tensor]:
    fits = labels.ndim == 2 and labels.shape[0] == batch and all(x.size == batch for x in lengths)
    require(fits, name, "each sequence needs a row of labels and two lengths", labels, *lengths)
    return [x.astype("int64").reshape([-1, 1]) for x in lengths]


def _padded(labels: Tensor, lengths: Tensor, blank: int) -> Tensor:
    """With one more column, and blanks in the place of whatever follows the end of a row."""
    labels = labels.astype("int64")
    labels = concat([labels, labels.new_full([labels.shape[0], 1], blank)], 1)
    return where(arange(labels.shape[1]) < lengths, labels, blank)


def ctc_loss(
    log_probs: Tensor,
    labels: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    reduction: str = "mean",
    norm_by_times: bool = False,
    zero_infinity: bool = False,
) -> Tensor:
    """`log_probs` is [time, batch, classes], and gets a softmax. `labels` is [batch, longest].

    The mean is of each loss over its number of labels. `norm_by_times` divides only the gradient,
    by the input's length. As in Paddle, labels too long for their input have a loss of 0, whatever
    `zero_infinity` says.
    """
    require_choice("ctc_loss", "reduction", reduction, *REDUCTIONS)
    fits = log_probs.ndim == 3 and 0 <= blank < log_probs.shape[2]
    require(fits, "ctc_loss", f"it needs [time, batch, classes], with a class {blank}", log_probs)
    steps, counts = _lengths("ctc_loss", log_probs.shape[1], labels, input_lengths, label_lengths)
    labels = _padded(labels, counts, blank)
    # The states are a blank, a label, a blank and so on. A move goes on by 0, 1 or 2 of them.
    classes = stack([labels * 0 + blank, labels], 2).flatten(1)
    states = arange(classes.shape[1])
    may_skip = (states % 2 == 1) & (classes != classes.roll(2, 1))
    emitted = log_softmax(widened(log_probs))[:, arange(labels.shape[0]).unsqueeze(1), classes]
    moves = stack([emitted, emitted, where(may_skip, emitted, -math.inf)], 1)
    is_end = (states == 2 * counts) | (states == 2 * counts - 1)
    losses = -log_paths(moves, steps, is_end & (counts < labels.shape[1]))[0]
    losses = where(losses == math.inf, 0, losses)
    if norm_by_times:
        losses = _gradient_scaled(losses, 1 / steps.flatten().astype(losses.dtype).clip(1))
    if reduction == "mean":
        losses = losses / counts.flatten().astype(losses.dtype).clip(1)
    return reduced("ctc_loss", losses, reduction).astype(log_probs.dtype)


def rnnt_loss(
    input: Tensor,
    label: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    fastemit_lambda: float = 0.001,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`input` holds log-probabilities, as [batch, time, longest + 1, classes].

    `fastemit_lambda` adds that share to the gradient of emitting a label.
    """
    fits = input.ndim == 4 and label.shape[-1] + 1 == input.shape[2] and 0 <= blank < input.shape[3]
    rule = f"it needs [batch, time, labels + 1, classes], with a class {blank}"
    require(fits, "rnnt_loss", rule, input, label)
    batch, longest, width, _ = input.shape
    times, counts = _lengths("rnnt_loss", batch, label, input_lengths, label_lengths)
    # A state counts the labels emitted. A step emits one or takes a frame, so time is step - state.
    states, rows = arange(width), arange(batch).unsqueeze(1)
    time = arange(longest + width - 1).reshape([-1, 1, 1]) - states
    scores, is_live = widened(input), (time >= 0) & (time < times)
    at = rows, time.clip(0, longest - 1), states
    waits = where(is_live, scores[..., blank][at], -math.inf)
    emitted = scores[(*at, _padded(label, counts, blank))]
    emitted = where(emitted.isinf(), emitted, _gradient_scaled(emitted, 1 + fastemit_lambda))
    emits = where(is_live & (states < counts), emitted, -math.inf).roll(1, 2)
    is_end = (states == counts) & (times >= 0) & (times <= longest)
    losses = -log_paths(stack([waits, emits], 1), times + counts, is_end)[0]
    return reduced("rnnt_loss", losses, reduction).astype(input.dtype)
