"""What several models need."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ... import nn

M = TypeVar("M", bound=nn.Layer)


def refuse_pretrained(pretrained: bool) -> None:
    if pretrained:
        raise ValueError(
            "sot downloads no weights: build the model with pretrained=False, then call "
            "model.set_state_dict(sot.load(path)) with Paddle's .pdparams file"
        )


def builder(name: str, model: Callable[..., M], *args: Any, **fixed: Any) -> Callable[..., M]:
    """A function such as `resnet18`, which builds one member of a family."""

    def build(pretrained: bool = False, **options: Any) -> M:
        refuse_pretrained(pretrained)
        return model(*args, **fixed | options)

    build.__name__ = build.__qualname__ = name
    return build


def scaled_builder(name: str, model: Callable[..., M]) -> Callable[..., M]:
    def build(pretrained: bool = False, scale: float = 1.0, **options: Any) -> M:
        refuse_pretrained(pretrained)
        return model(scale, **options)

    build.__name__ = build.__qualname__ = name
    return build


def rounded(channels: float) -> int:
    """To the nearest multiple of 8 that loses at most a tenth."""
    nearest = max(8, int(channels + 4) // 8 * 8)
    return nearest if nearest >= 0.9 * channels else nearest + 8


def named(**layers: nn.Layer) -> nn.Sequential:
    """Layers in a row, under the names that Paddle's state dicts have for them."""
    return nn.Sequential(*layers.items())


def scaling_dropout(chance: float) -> nn.Dropout:
    """The older kind, which scales in evaluation and not in training."""
    return nn.Dropout(chance, mode="downscale_in_infer")
