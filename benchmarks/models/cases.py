"""What is measured, and the weights and data that every engine gets."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

LEARNING_RATE, MOMENTUM, DECAY = 1e-3, 0.9, 1e-4


class Case(NamedTuple):
    model: str
    shape: tuple[int, ...]
    trains: bool
    target: float  # how many times faster than the fastest peer
    gigaflops: float = 0  # of one call, with direct convolutions
    rivals: tuple[str, ...] = ()  # the peers that the target names, if not all


CASES = {
    "mlp_infer": Case("mlp", (1, 64), False, 1, rivals=("onnxruntime",)),
    "mlp_train": Case("mlp", (32, 64), True, 2),
    "transformer_infer": Case("transformer", (4, 128, 256), False, 1.2, 3.49),
    "transformer_train": Case("transformer", (4, 128, 256), True, 1.5, 10.4),
    "resnet50_infer_1": Case("resnet50", (1, 3, 224, 224), False, 1.5, 8.18),
    "resnet50_infer_8": Case("resnet50", (8, 3, 224, 224), False, 1.5, 65.4),
    "resnet50_train": Case("resnet50", (2, 3, 224, 224), True, 1.5, 48.6),
    "mobilenet_infer": Case("mobilenet", (1, 3, 224, 224), False, 1, 0.6),
}


def data(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """The input, and a class for each row of the output."""
    random = np.random.default_rng(0)
    rows = case.shape[0] * (case.shape[1] if case.model == "transformer" else 1)
    return random.standard_normal(case.shape, np.float32), random.integers(0, 10, rows)


def weights(shapes: list[tuple[int, ...]]) -> Iterator[np.ndarray]:
    """For the matrices and filters in order, each with its outputs first."""
    random = np.random.default_rng(1)
    for shape in shapes:
        yield random.standard_normal(shape, np.float32) * np.float32(np.prod(shape[1:]) ** -0.5)


def threads() -> int:
    return int(os.environ["OMP_NUM_THREADS"])
