"""What is measured, and the weights and data that every engine gets."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

LEARNING_RATE, MOMENTUM, DECAY = 1e-3, 0.9, 1e-4


OURS = ("sot step", "sot", "sot ast", "sot eager")
TRAINERS = ("torch", "torch.compile", "paddle eager", "paddle")
PEERS = (*TRAINERS, "paddle ast", "paddle predictor", "onnxruntime", "openvino")


class Target(NamedTuple):
    """The best of the rivals' figures over ours is to reach the ratio."""

    ratio: float
    rivals: tuple[str, ...]
    ours: str = "sot"
    figure: str = "seconds"


class Case(NamedTuple):
    model: str
    shape: tuple[int, ...]
    trains: bool
    targets: tuple[Target, ...]
    gigaflops: float = 0  # of one call, with direct convolutions

    @property
    def engines(self) -> list[str]:
        named = {engine for target in self.targets for engine in (target.ours, *target.rivals)}
        return [engine for engine in OURS + PEERS if engine in named]


_SERVERS = ("torch", "torch.compile", "paddle predictor", "onnxruntime", "openvino")
_EAGER = Target(1, ("paddle eager",), "sot eager")
_RECURRENT = (
    Target(3, ("sot eager",), "sot ast"),
    Target(1, ("paddle ast", "paddle eager"), "sot ast"),
)
_RESNET_STEP = (
    Target(2.5, TRAINERS, "sot step"),
    Target(1.5, TRAINERS),
    Target(1.5, TRAINERS, "sot ast"),
    Target(1, ("paddle",), figure="first_call"),
    Target(1, ("torch",), "sot step", "peak"),
)
_MLP_STEP = Target(5, TRAINERS, "sot step"), Target(2, TRAINERS), _EAGER
_TRANSFORMER_STEP = Target(2.5, TRAINERS, "sot step"), Target(1.5, TRAINERS), _EAGER
_TOKENS, _IMAGE = (4, 128, 256), (3, 224, 224)

CASES = {
    "mlp_infer": Case("mlp", (1, 64), False, (Target(2, _SERVERS), _EAGER)),
    "mlp_train": Case("mlp", (32, 64), True, _MLP_STEP),
    "transformer_infer": Case("transformer", _TOKENS, False, (Target(1.2, _SERVERS), _EAGER), 3.49),
    "transformer_train": Case("transformer", _TOKENS, True, _TRANSFORMER_STEP, 10.4),
    "recurrent_infer": Case("recurrent", (4, 100, 32), False, _RECURRENT),
    "recurrent_train": Case("recurrent", (4, 100, 32), True, _RECURRENT),
    "resnet50_infer_1": Case("resnet50", (1, *_IMAGE), False, (Target(1.5, _SERVERS),), 8.18),
    "resnet50_infer_8": Case("resnet50", (8, *_IMAGE), False, (Target(1.5, _SERVERS),), 65.4),
    "resnet50_train": Case("resnet50", (2, *_IMAGE), True, _RESNET_STEP, 48.6),
    "mobilenet_infer": Case("mobilenet", (1, *_IMAGE), False, (Target(1, _SERVERS),), 0.6),
}
# The shape of one input, and the gigaflops that it takes.
_SERVED = {
    "lcnet": (_IMAGE, 0.311),
    "detector": ((3, 320, 320), 0.954),
    "recogniser": ((3, 48, 320), 1.2),
    "vit": (_IMAGE, 2.49),
    "segmenter": ((3, 256, 512), 5.68),
    "bert": ((128,), 2.87),
    "gpt": ((1,), 0.029),
}
CASES |= {
    f"{model}_infer_{batch}": Case(
        model, (batch, *shape), False, (Target(1, _SERVERS),), batch * work
    )
    for model, (shape, work) in _SERVED.items()
    for batch in (1, 8)
}
_CACHED_TOKENS = 128


def served_input(case: Case) -> Any:
    """An array, or for a decoder a list of them: the token, and each layer's keys and values."""
    if case.model not in ("bert", "gpt"):
        return data(case)[0]
    random = np.random.default_rng(0)
    ids = random.integers(1, 8192, case.shape)
    if case.model == "bert":
        ids[:, 100:] = 0
        return ids
    shape = (case.shape[0], 6, _CACHED_TOKENS, 64)
    return [ids, *(random.standard_normal(shape, np.float32) for _ in range(12))]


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
