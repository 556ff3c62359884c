"""The keywords of PyTorch's that Paddle also takes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_SYNONYMS = (
    *(("dim", "axis"), ("input", "x"), ("target", "label"), ("eps", "epsilon")),
    *(("x1", "x"), ("x2", "y"), ("lambd", "threshold"), ("return_indices", "return_mask")),
    *(("output_size", "output_sizes"), ("kernel_size", "kernel_sizes"), ("stride", "strides")),
    *(("padding", "paddings"), ("dilation", "dilations"), ("recurse", "include_sublayers")),
    *(("persistent", "persistable"), ("modules", "sublayers"), ("module", "sublayer")),
    ("module", "layer"),
)


def synonyms_for(parameters: Collection[str]) -> dict[str, str]:
    return {a: b for a, b in _SYNONYMS if a not in parameters and b in parameters}


def rename(kwargs: dict[str, Any], synonyms: dict[str, str]) -> None:
    for word in list(kwargs):
        if word in synonyms and synonyms[word] not in kwargs:
            kwargs[synonyms[word]] = kwargs.pop(word)


def with_synonyms(method: F) -> F:
    synonyms = synonyms_for(method.__code__.co_varnames[: method.__code__.co_argcount])

    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        rename(kwargs, synonyms)
        return method(*args, **kwargs)

    return cast(F, call)
