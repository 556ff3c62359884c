"""Checks of what is installed."""

from __future__ import annotations

import functools
import importlib
import re
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .. import nn, optimizer
from ..tensor.functions.creation import ones
from ..version import full_version

_DISTRIBUTIONS = {"cv2": "opencv-python-headless", "PIL": "pillow", "sklearn": "scikit-learn"}


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    """Import a module, or else say how to install it."""
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        package = module_name.partition(".")[0]
        advice = f"{module_name} is needed: pip install {_DISTRIBUTIONS.get(package, package)}"
        raise ImportError(err_msg or advice, name=module_name) from error


def _numbers(version: str) -> list[int]:
    if not isinstance(version, str):
        raise TypeError(f"a version must be a string, not {type(version).__name__}")
    if not re.fullmatch(r"\d+(\.\d+){0,3}", version):
        raise ValueError(f"a version has one to four numbers, as in '2.6.1', unlike {version!r}")
    return [*map(int, version.split(".")), 0, 0, 0][:4]


def require_version(min_version: str, max_version: str | None = None) -> None:
    """Raise unless `sot.version.full_version` lies within the bounds."""
    highest = full_version if max_version is None else max_version
    if not _numbers(min_version) <= _numbers(full_version) <= _numbers(highest):
        wanted = f"{min_version} to {max_version}" if max_version else f"{min_version} or later"
        raise RuntimeError(f"Paddle {wanted} is required, and sot stands for {full_version}")


def deprecated(
    update_to: str = "", since: str = "", reason: str = "", level: int = 0
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Note in a function's docstring that it is deprecated. Level 1 also warns, and 2 raises."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        message = f"{function.__module__}.{function.__name__} is deprecated"
        message += f"{since and ' since '}{since}.{reason and ' '}{reason}"
        message += f" Use {update_to} instead." if update_to else ""

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if level == 2:
                raise RuntimeError(message)
            if level == 1:
                warnings.warn(message, DeprecationWarning, stacklevel=2)
            return function(*args, **kwargs)

        call.__doc__ = f"{message}\n\n{function.__doc__ or ''}"
        return call

    return decorate


def run_check() -> None:
    """Train a layer for one step, and say whether that worked."""
    layer = nn.Linear(2, 1, nn.initializer.Constant(1))
    layer(ones([1, 2])).sum().backward()
    optimizer.SGD(0.25, layer.parameters()).step()
    if (weights := layer.weight.tolist()) != [[0.75], [0.75]]:
        raise RuntimeError(f"a step of training gave the weights {weights}, which is wrong")
    print("sot is installed, and trains on the CPU.")
