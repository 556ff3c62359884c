"""The kinds of network that are served on CPUs, written once for Paddle's names and PyTorch's.

They have the sizes and the operations of the published networks that each docstring names.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple


class Kit(NamedTuple):
    """What the two libraries spell differently."""

    nn: Any
    base: Any  # the class of layers
    conv: Callable[..., Any]  # (inputs, outputs, size, stride, padding, groups, has_bias)
    conv_transpose: Callable[..., Any]
    batch_norm: Callable[..., Any]
    concat: Callable[..., Any]
    pool: Callable[..., Any]  # adaptive, by average


def layer(kit: Kit, forward: Callable[..., Any], **parts: Any) -> Any:
    made = _composed(kit.base)()
    made.function = forward
    for name, part in parts.items():
        setattr(made, name, kit.nn.Sequential(*part) if isinstance(part, list) else part)
    return made


@functools.cache
def _composed(base: Any) -> Any:
    class Composed(base):  # type: ignore[misc]
        def forward(self, x: Any) -> Any:
            return self.function(self, x)

    return Composed


def _unit(kit: Kit, ins: int, outs: int, size: int, stride: Any, act: Any, groups: int = 1) -> Any:
    convolution = kit.conv(ins, outs, size, stride, size // 2, groups, False)
    return kit.nn.Sequential(convolution, kit.batch_norm(outs), *([act()] if act else []))


def _excitation(kit: Kit, width: int) -> Any:
    down, up = (
        kit.conv(a, b, 1, 1, 0, 1, True) for a, b in ((width, width // 4), (width // 4, width))
    )
    gate = [kit.pool(1), down, kit.nn.ReLU(), up, kit.nn.Hardsigmoid()]
    return layer(kit, lambda self, x: x * self.gate(x), gate=gate)


def _residual(kit: Kit, body: list[Any]) -> Any:
    return layer(kit, lambda self, x: x + self.body(x), body=body)


def _lcnet_body(kit: Kit, base: int, strides: list[Any]) -> list[Any]:
    """Its four `strides` come where the width doubles. The last width is 32 times `base`."""
    act, ins = kit.nn.Hardswish, base
    blocks = [(3, 2, 1), (3, 4, strides[0]), (3, 4, 1), (3, 8, strides[1]), (3, 8, 1)]
    blocks += [(3, 16, strides[2]), *[(5, 16, 1)] * 5, (5, 32, strides[3]), (5, 32, 1)]
    layers = [_unit(kit, 3, base, 3, 2, act)]
    for size, times, stride in blocks:
        layers.append(_unit(kit, ins, ins, size, stride, act, ins))
        layers += [_excitation(kit, ins)] if times == 32 else []
        layers.append(_unit(kit, ins, ins := base * times, 1, 1, act))
    return layers


def lcnet(kit: Kit) -> Any:
    """PP-LCNet x1.0, a classifier."""
    nn, body = kit.nn, _lcnet_body(kit, 16, [2, 2, 2, 2])
    head = [kit.pool(1), kit.conv(512, 1280, 1, 1, 0, 1, False), nn.Hardswish(), nn.Flatten()]
    return nn.Sequential(*body, *head, nn.Linear(1280, 1000))


def _inverted(kit: Kit, ins: int, wide: int, outs: int, size: int, stride: int, act: Any) -> Any:
    body = [_unit(kit, ins, wide, 1, 1, act), _unit(kit, wide, wide, size, stride, act, wide)]
    body.append(_unit(kit, wide, outs, 1, 1, None))
    return _residual(kit, body) if (stride, ins) == (1, outs) else kit.nn.Sequential(*body)


def detector(kit: Kit) -> Any:
    """PP-OCRv3's text detector: MobileNetV3 x0.5, a pyramid of features and a DB head."""
    nn, ins = kit.nn, 8
    shapes = [
        [(8, 8, 3, 1), (32, 16, 3, 2), (40, 16, 3, 1)],
        [(40, 24, 5, 2), (64, 24, 5, 1), (64, 24, 5, 1)],
        [(120, 40, 3, 2), (104, 40, 3, 1), (96, 40, 3, 1), (96, 40, 3, 1), (240, 56, 3, 1)],
        [(336, 80, 5, 2), (480, 80, 5, 1), (480, 480, 5, 1)],
    ]
    stem, stages, sides = _unit(kit, 3, 8, 3, 2, nn.Hardswish), [], []
    for number, blocks in enumerate(shapes):
        act, stage = nn.ReLU if number < 2 else nn.Hardswish, []
        for wide, outs, size, stride in blocks:
            stage.append(_inverted(kit, ins, wide, ins := outs, size, stride, act))
        stages.append(nn.Sequential(*stage))
        sides.append(nn.Sequential(kit.conv(ins, 96, 1, 1, 0, 1, False), _excitation(kit, 96)))
    smoothing = [kit.conv(96, 24, 3, 1, 1, 1, False) for _ in shapes]
    head = [_unit(kit, 96, 24, 3, 1, nn.ReLU), kit.conv_transpose(24, 24, 2, 2)]
    head += [kit.batch_norm(24), nn.ReLU(), kit.conv_transpose(24, 1, 2, 2), nn.Sigmoid()]

    def forward(self: Any, x: Any) -> Any:
        x, levels = self.stem(x), []
        for stage, side in zip(self.stages, self.sides, strict=False):
            x = stage(x)
            levels.append(side(x))
        for i in (2, 1, 0):
            levels[i] = levels[i] + nn.functional.interpolate(levels[i + 1], scale_factor=2)
        parts = [self.smoothing[0](levels[0])]
        for i in (1, 2, 3):
            parts.append(nn.functional.interpolate(self.smoothing[i](levels[i]), scale_factor=2**i))
        return self.head(kit.concat(parts, 1))

    return layer(
        kit, forward, stem=stem, stages=stages, sides=sides, smoothing=smoothing, head=head
    )


def _attention(kit: Kit, width: int, heads: int) -> Any:
    """It takes the tokens, a mask or None, and the keys and values of earlier tokens or None."""

    def forward(self: Any, inputs: Any) -> Any:
        x, mask, past = inputs
        batch, length, _ = x.shape
        qkv = self.qkv(x).reshape([batch, length, 3, heads, width // heads]).permute(2, 0, 3, 1, 4)
        q, k, v = qkv[0], qkv[1], qkv[2]
        if past is not None:
            k, v = kit.concat([past[0], k], 2), kit.concat([past[1], v], 2)
        scores = q @ k.permute(0, 1, 3, 2) * (width // heads) ** -0.5
        if mask is not None:
            scores = scores + mask
        mixed = kit.nn.functional.softmax(scores, -1) @ v
        return self.out(mixed.permute(0, 2, 1, 3).reshape([batch, length, width])), (k, v)

    return layer(kit, forward, qkv=kit.nn.Linear(width, 3 * width), out=kit.nn.Linear(width, width))


def _block(kit: Kit, width: int, heads: int, hidden: int, act: Any, forward: Any) -> Any:
    nn, attention = kit.nn, _attention(kit, width, heads)
    mlp = [nn.Linear(width, hidden), act(), nn.Linear(hidden, width)]
    norms = {"first": nn.LayerNorm(width), "second": nn.LayerNorm(width)}
    return layer(kit, forward, attention=attention, mlp=mlp, **norms)


def _norm_before(self: Any, x: Any) -> Any:
    x = x + self.attention((self.first(x), None, None))[0]
    return x + self.mlp(self.second(x))


def _as_tokens(_: Any, x: Any) -> Any:
    return x.flatten(2).permute(0, 2, 1)


def recogniser(kit: Kit) -> Any:
    """PP-OCRv3's text recogniser: PP-LCNet's blocks, two of SVTR's, and 6,625 characters."""
    nn, body = kit.nn, _lcnet_body(kit, 16, [1, (2, 1), (2, 1), (2, 2)])
    neck = [
        kit.pool((1, 40)),
        _unit(kit, 512, 64, 3, 1, nn.SiLU),
        _unit(kit, 64, 120, 1, 1, nn.SiLU),
    ]
    blocks = [_block(kit, 120, 8, 240, nn.SiLU, _norm_before) for _ in range(2)]
    head = [nn.LayerNorm(120), nn.Linear(120, 64), nn.Linear(64, 6625), nn.Softmax(-1)]
    return nn.Sequential(*body, *neck, layer(kit, _as_tokens), *blocks, *head)


def vit(kit: Kit) -> Any:
    """DeiT-Tiny, with the mean of the tokens in the place of a class token."""
    nn, patches = kit.nn, kit.conv(3, 192, 16, 16, 0, 1, True)
    blocks = [_block(kit, 192, 3, 768, nn.GELU, _norm_before) for _ in range(12)]
    head = [nn.LayerNorm(192), layer(kit, lambda _, x: x.mean(1)), nn.Linear(192, 1000)]
    return nn.Sequential(patches, layer(kit, _as_tokens), *blocks, *head)


def _dense_block(kit: Kit, ins: int, outs: int, stride: int) -> Any:
    """STDC's: ever narrower convolutions, whose results are joined."""
    relu, widths = kit.nn.ReLU, [outs // 2, outs // 4, outs // 8, outs // 8]
    entry = _unit(kit, ins, widths[0], 1, 1, relu)
    down = [_unit(kit, widths[0], widths[0], 3, 2, None, widths[0])] if stride > 1 else []
    chain = [_unit(kit, a, b, 3, 1, relu) for a, b in itertools.pairwise(widths)]

    def forward(self: Any, x: Any) -> Any:
        x = self.entry(x)
        parts = [x]
        if stride > 1:
            parts, x = [kit.nn.functional.avg_pool2d(x, 2, 2)], self.down(x)
        for unit in self.chain:
            x = unit(x)
            parts.append(x)
        return kit.concat(parts, 1)

    return layer(kit, forward, entry=entry, **({"down": down} if down else {}), chain=chain)


def segmenter(kit: Kit) -> Any:
    """PP-LiteSeg with STDC1, for 19 classes at the image's full size."""
    nn, relu, widths = kit.nn, kit.nn.ReLU, (64, 256, 512, 1024)
    stem = [_unit(kit, 3, 32, 3, 2, relu), _unit(kit, 32, 64, 3, 2, relu)]
    stages = [
        nn.Sequential(_dense_block(kit, a, b, 2), _dense_block(kit, b, b, 1))
        for a, b in itertools.pairwise(widths)
    ]
    context = [nn.Sequential(kit.pool(n), _unit(kit, 1024, 128, 1, 1, relu)) for n in (1, 2, 4)]
    sides = [_unit(kit, a, b, 3, 1, relu) for a, b in ((256, 64), (512, 128), (1024, 128))]
    fusing = [_unit(kit, a, b, 3, 1, relu) for a, b in ((64, 32), (128, 64), (128, 128))]
    head = [_unit(kit, 32, 32, 3, 1, relu), kit.conv(32, 19, 1, 1, 0, 1, False)]

    def resized(x: Any, like: Any) -> Any:
        return nn.functional.interpolate(x, [like.shape[2], like.shape[3]], mode="bilinear")

    def forward(self: Any, image: Any) -> Any:
        x, levels = self.stem(image), []
        for stage in self.stages:
            x = stage(x)
            levels.append(x)
        high = resized(self.context[0](x), x)
        for i in (1, 2):
            high = high + resized(self.context[i](x), x)
        for i in (2, 1, 0):
            low = self.sides[i](levels[i])
            high = resized(high, low)
            share = nn.functional.sigmoid(low.mean(1, True) + high.mean(1, True))
            high = self.fusing[i](high * share + low * (1 - share))
        return resized(self.head(high), image)

    parts = {"stages": stages, "context": context, "sides": sides, "fusing": fusing, "head": head}
    return layer(kit, forward, stem=stem, **parts)


def _norm_after(self: Any, inputs: Any) -> Any:
    x, mask = inputs
    x = self.first(x + self.attention((x, mask, None))[0])
    return self.second(x + self.mlp(x)), mask


def bert(kit: Kit) -> Any:
    """BERT at the size of MiniLM-L6. Token 0 is padding."""
    nn, words = kit.nn, kit.nn.Embedding(8192, 384)
    blocks = [_block(kit, 384, 12, 1536, nn.GELU, _norm_after) for _ in range(6)]

    def forward(self: Any, ids: Any) -> Any:
        x = self.norm(self.words(ids))
        mask = (ids == 0).to(x.dtype)[:, None, None, :] * -1e4
        return self.blocks((x, mask))[0]

    return layer(kit, forward, words=words, norm=nn.LayerNorm(384), blocks=blocks)


def _with_cache(self: Any, inputs: Any) -> Any:
    x, past = inputs
    mixed, present = self.attention((self.first(x), None, past))
    x = x + mixed
    return x + self.mlp(self.second(x)), present


def gpt(kit: Kit) -> Any:
    """One step of GPT-2's decoding. It takes a token, then each layer's keys and values."""
    nn, words = kit.nn, kit.nn.Embedding(8192, 384)
    blocks = [_block(kit, 384, 6, 1536, nn.GELU, _with_cache) for _ in range(6)]

    def forward(self: Any, inputs: Any) -> Any:
        x, cache = self.words(inputs[0]), []
        for i, block in enumerate(self.blocks):
            x, present = block((x, inputs[1 + 2 * i : 3 + 2 * i]))
            cache += present
        return self.head(x), *cache

    return layer(
        kit, forward, words=words, blocks=blocks, head=[nn.LayerNorm(384), nn.Linear(384, 8192)]
    )


NETWORKS = {
    each.__name__: each for each in (lcnet, detector, recogniser, vit, segmenter, bert, gpt)
}
