"""Measures of how good predictions are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .tensor import methods as _methods  # noqa: F401
from .tensor.core import Tensor
from .tensor.functions.arguments import require
from .tensor.functions.creation import assign

__all__ = ["Accuracy", "Auc", "Metric", "Precision", "Recall", "accuracy"]
__dir__ = __all__.copy


def _hits(scores: Tensor, label: Tensor, k: int) -> Tensor:
    """For each of the `k` best guesses, whether it is right."""
    rows = scores.shape[:-1]
    fits = scores.ndim >= 2 and label.shape in (rows, [*rows, 1])
    require(fits, "accuracy", "each row of scores needs one label", scores, label)
    return scores.topk(k).indices == label.astype("int64").reshape([*rows, 1])


def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The share of rows whose label is among their `k` highest scores."""
    is_right = _hits(input, label, k).any(-1)
    if correct is not None:
        assign(is_right.sum(dtype="int32"), correct)
    if total is not None:
        assign(is_right.numel().astype("int32"), total)
    return is_right.astype("float32").mean()


class Metric:
    """Subclasses define `reset`, `update`, `accumulate` and `name`."""

    def compute(self, *args: Any) -> Any:
        """Turn predictions and labels into the arguments of `update`."""
        return args


class Accuracy(Metric):
    def __init__(self, topk: Sequence[int] = (1,), name: str | None = None) -> None:
        self.topk, self._name = topk, name or "acc"
        self.reset()

    def reset(self) -> None:
        self._right, self._seen = np.zeros(len(self.topk)), 0

    def compute(self, pred: Tensor, label: Tensor, *others: Any) -> Tensor:
        is_one_hot = label.shape == pred.shape and pred.shape[-1] > 1
        return _hits(pred, label.argmax(-1) if is_one_hot else label, max(self.topk)).astype(
            "float32"
        )

    def _shares(self, right: Any, seen: int) -> Any:
        shares = (right / max(seen, 1)).tolist()
        return shares[0] if len(shares) == 1 else shares

    def update(self, correct: Any, *others: Any) -> Any:
        """Returns the accuracy of this batch."""
        rows = np.asarray(correct).reshape(-1, correct.shape[-1])
        right = np.array([rows[:, :k].sum(dtype=float) for k in self.topk])
        self._right, self._seen = self._right + right, self._seen + len(rows)
        return self._shares(right, len(rows))

    def accumulate(self) -> Any:
        return self._shares(self._right, self._seen)

    def name(self) -> list[str]:
        return [self._name] if max(self.topk) == 1 else [f"{self._name}_top{k}" for k in self.topk]


class Precision(Metric):
    """Of two classes: the share of the predicted positives that are right."""

    def __init__(self, name: str = "precision") -> None:
        self._name = name or type(self).__name__.lower()
        self.reset()

    def reset(self) -> None:
        self._right = self._seen = 0

    def _among(self, predicted: Any, actual: Any) -> Any:
        return predicted

    def update(self, preds: Any, labels: Any) -> None:
        """`preds` are the probabilities of class 1."""
        predicted, actual = np.asarray(preds).ravel() >= 0.5, np.asarray(labels).ravel() == 1
        self._right += int((predicted & actual).sum())
        self._seen += int(self._among(predicted, actual).sum())

    def accumulate(self) -> float:
        return self._right / max(self._seen, 1)

    def name(self) -> str:
        return self._name


class Recall(Precision):
    """Of two classes: the share of the positives that are found."""

    def __init__(self, name: str = "recall") -> None:
        super().__init__(name)

    def _among(self, predicted: Any, actual: Any) -> Any:
        return actual


class Auc(Metric):
    """Of two classes: the area under the ROC curve, from a histogram of the scores of each."""

    def __init__(self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc") -> None:
        if curve != "ROC":
            raise ValueError(f"the curve must be 'ROC', not {curve!r}")
        self._num_thresholds, self._name = num_thresholds, name
        self.reset()

    def reset(self) -> None:
        self._stat_pos, self._stat_neg = np.zeros((2, self._num_thresholds + 1))

    def update(self, preds: Any, labels: Any) -> None:
        """Each row of `preds` has the probabilities of the classes 0 and 1."""
        scores, is_positive = np.asarray(preds)[:, 1], np.asarray(labels).ravel() != 0
        if not ((scores >= 0) & (scores <= 1)).all():
            raise ValueError("Auc needs probabilities, which lie between 0 and 1")
        bins = (scores * self._num_thresholds).astype(int)
        np.add.at(self._stat_pos, bins[is_positive], 1)
        np.add.at(self._stat_neg, bins[~is_positive], 1)

    def accumulate(self) -> float:
        """The share of pairs of a positive and a negative that are in order. Ties count half."""
        lower = self._stat_neg.cumsum() - self._stat_neg / 2
        return float(self._stat_pos @ lower / max(self._stat_pos.sum() * self._stat_neg.sum(), 1))

    def name(self) -> str:
        return self._name
