"""The release of Paddle whose names and results `sot` has, as its build for CPUs reports it.

The version of `sot` itself is `sot.__version__`.
"""

from __future__ import annotations

from collections.abc import Callable

__all__ = [
    *("cinn", "commit", "cuda", "cudnn", "full_version", "major", "minor", "mkl", "nccl"),
    *("patch", "rc", "show", "tensorrt", "xpu"),
]
__dir__ = __all__.copy

full_version = "3.3.1"
major, minor, patch = full_version.split(".")
rc = "0"
commit = ""


def _answering(text: str) -> Callable[[], str]:
    return lambda: text


cuda = cudnn = xpu = cinn = _answering("False")
nccl, tensorrt, mkl = _answering("0"), _answering("None"), _answering("OFF")


def show() -> None:
    print(f"full_version: {full_version}\nmajor: {major}\nminor: {minor}\npatch: {patch}\nrc: {rc}")
    print(f"cuda: {cuda()}\ncudnn: {cudnn()}\nnccl: {nccl()}\ncinn: {cinn()}")
