"""Attention, and the Transformer. Sequences are [batch, length, width]."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from ...tensor.core import Tensor
from ...tensor.functions.creation import full
from ...tensor.functions.joining import concat
from .. import functional as F
from ..containers import LayerList
from ..layer import Layer
from .common import Dropout, Linear
from .norms import LayerNorm


def _convert_attention_mask(attn_mask: Any, dtype: Any) -> Any:
    """What to add to the scores. Models import it under this name, which is Paddle's."""
    if attn_mask is None:
        return None
    mask = attn_mask.astype(dtype)
    return mask if attn_mask.is_floating_point() else (mask - 1.0) * 1e9


def _heads(attention: MultiHeadAttention, x: Tensor) -> Tensor:
    return x.reshape([0, 0, attention.num_heads, attention.head_dim]).transpose([0, 2, 1, 3])


class MultiHeadAttention(Layer):
    """A mask of floats is added to the scores. One of bools or ints is true where to attend."""

    class Cache(NamedTuple):
        """The keys and values so far, to which each call adds."""

        k: Tensor
        v: Tensor

    class StaticCache(NamedTuple):
        """Keys and values that take the place of a call's own."""

        k: Tensor
        v: Tensor

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        if num_heads < 1 or embed_dim < 1 or embed_dim % num_heads:
            raise ValueError(
                f"MultiHeadAttention: {num_heads} heads cannot share a width of {embed_dim}"
            )
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = kdim or embed_dim, vdim or embed_dim
        self.dropout, self.need_weights = dropout, need_weights
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            Linear(width, embed_dim, weight_attr, bias_attr)
            for width in (embed_dim, self.kdim, self.vdim, embed_dim)
        )

    def compute_kv(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        return _heads(self, self.k_proj(key)), _heads(self, self.v_proj(value))

    def gen_cache(self, key: Tensor, value: Any = None, type: Any = Cache) -> Any:
        if type is self.StaticCache:
            return self.StaticCache(*self.compute_kv(key, value))
        if value is None:
            key = value = key.new_zeros([key.shape[0], self.num_heads, 0, self.head_dim])
        return self.Cache(key, value)

    def _prepare_qkv(self, query: Tensor, key: Tensor, value: Tensor, cache: Any = None) -> Any:
        """The heads of the three, and then the new cache if there is one."""
        q = _heads(self, self.q_proj(query))
        if isinstance(cache, self.StaticCache):
            return q, cache.k, cache.v, cache
        k, v = self.compute_kv(key, value)
        if cache is None:
            return q, k, v
        cache = self.Cache(concat([cache.k, k], 2), concat([cache.v, v], 2))
        return q, cache.k, cache.v, cache

    def forward(
        self,
        query: Tensor,
        key: Any = None,
        value: Any = None,
        attn_mask: Tensor | None = None,
        cache: Any = None,
    ) -> Any:
        key, value = query if key is None else key, query if value is None else value
        q, k, v, *kept = self._prepare_qkv(query, key, value, cache)
        scores = (q * self.head_dim**-0.5).matmul(k, transpose_y=True)
        if attn_mask is not None:
            scores = scores + _convert_attention_mask(attn_mask, scores.dtype)
        weights = F.softmax(scores)
        if self.dropout:
            weights = F.dropout(weights, self.dropout, training=self.training)
        out = self.out_proj(weights.matmul(v).transpose([0, 2, 1, 3]).flatten(2))
        results = (out, weights, *kept) if self.need_weights else (out, *kept)
        return results if len(results) > 1 else out


class _Block(Layer):
    """Attention once or twice and then a feed-forward network, each on a residual branch."""

    _attentions: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        layer_norm_eps: float = 1e-05,
    ) -> None:
        super().__init__()
        self._arguments = (
            *(d_model, nhead, dim_feedforward, dropout, activation, attn_dropout, act_dropout),
            *(normalize_before, weight_attr, bias_attr, layer_norm_eps),
        )
        branches = len(self._attentions) + 1
        weights, biases = (
            x if isinstance(x, list | tuple) else [x] * branches for x in (weight_attr, bias_attr)
        )
        if not len(weights) == len(biases) == branches:
            raise ValueError(f"a list of attributes needs one for each of {branches} branches")
        attn_dropout = dropout if attn_dropout is None else attn_dropout
        for name, weight, bias in zip(self._attentions, weights, biases, strict=False):
            attrs = {"weight_attr": weight, "bias_attr": bias}
            self.add_sublayer(name, MultiHeadAttention(d_model, nhead, attn_dropout, **attrs))
        self.linear1 = Linear(d_model, dim_feedforward, weights[-1], biases[-1])
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, weights[-1], biases[-1])
        for number in range(1, branches + 1):
            self.add_sublayer(f"norm{number}", LayerNorm(d_model, layer_norm_eps))
        for number in range(1, branches + 1):
            self.add_sublayer(f"dropout{number}", Dropout(dropout))
        self.activation, self.normalize_before = getattr(F, activation), normalize_before

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def _attend(
        self,
        x: Tensor,
        attention: Layer,
        norm: Layer,
        dropout: Layer,
        memory: Any,
        mask: Any,
        cache: Any,
    ) -> tuple[Tensor, Any]:
        branch = attention(norm(x) if self.normalize_before else x, memory, memory, mask, cache)
        if cache is not None:
            branch, cache = branch
        x = x + dropout(branch)
        return x if self.normalize_before else norm(x), cache

    def _feed_forward(self, x: Tensor, norm: Layer, dropout: Layer) -> Tensor:
        hidden = self.activation(self.linear1(norm(x) if self.normalize_before else x))
        x = x + dropout(self.linear2(self.dropout(hidden)))
        return x if self.normalize_before else norm(x)


class TransformerEncoderLayer(_Block):
    _attentions = ("self_attn",)

    def forward(self, src: Tensor, src_mask: Any = None, cache: Any = None) -> Any:
        x, cache = self._attend(
            src, self.self_attn, self.norm1, self.dropout1, None, src_mask, cache
        )
        x = self._feed_forward(x, self.norm2, self.dropout2)
        return x if cache is None else (x, cache)

    def gen_cache(self, src: Tensor) -> Any:
        return self.self_attn.gen_cache(src)


class TransformerDecoderLayer(_Block):
    _attentions = ("self_attn", "cross_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Any = None,
        memory_mask: Any = None,
        cache: Any = None,
    ) -> Any:
        own, other = cache or (None, None)
        x, own = self._attend(tgt, self.self_attn, self.norm1, self.dropout1, None, tgt_mask, own)
        x, other = self._attend(
            x, self.cross_attn, self.norm2, self.dropout2, memory, memory_mask, other
        )
        x = self._feed_forward(x, self.norm3, self.dropout3)
        return x if cache is None else (x, (own, other))

    def gen_cache(self, memory: Tensor) -> Any:
        static = self.cross_attn.gen_cache(memory, memory, MultiHeadAttention.StaticCache)
        return self.self_attn.gen_cache(memory), static


class _Stack(Layer):
    def __init__(self, block: Any, num_layers: int, norm: Layer | None) -> None:
        super().__init__()
        others = (type(block)(*block._arguments) for _ in range(num_layers - 1))
        self.layers = LayerList([block, *others])
        self.num_layers, self.norm = num_layers, norm

    def _through(self, x: Tensor, others: tuple[Any, ...], cache: Any) -> Any:
        caches = []
        for number, layer in enumerate(self.layers):
            if cache is None:
                x = layer(x, *others)
            else:
                x, kept = layer(x, *others, cache[number])
                caches.append(kept)
        x = x if self.norm is None else self.norm(x)
        return x if cache is None else (x, caches)

    def gen_cache(self, source: Tensor) -> list[Any]:
        return [layer.gen_cache(source) for layer in self.layers]


class TransformerEncoder(_Stack):
    """The first layer is the one given. The others are made alike, with weights of their own."""

    def __init__(self, encoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(self, src: Tensor, src_mask: Any = None, cache: Any = None) -> Any:
        return self._through(src, (src_mask,), cache)


class TransformerDecoder(_Stack):
    def __init__(self, decoder_layer: Layer, num_layers: int, norm: Layer | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Any = None,
        memory_mask: Any = None,
        cache: Any = None,
    ) -> Any:
        return self._through(tgt, (memory, tgt_mask, memory_mask), cache)


def _shared_out(attrs: Any) -> tuple[Any, Any]:
    """The encoder's and the decoder's. A list has self-attention's first and the network's last."""
    if not isinstance(attrs, list | tuple):
        return attrs, attrs
    if not 1 <= len(attrs) <= 3:
        raise ValueError(f"a list of attributes needs 1 to 3 of them, not {len(attrs)}")
    return [attrs[0], attrs[-1]], [attrs[0], attrs[1 if len(attrs) == 3 else 0], attrs[-1]]


class Transformer(Layer):
    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Any = None,
        bias_attr: Any = None,
        custom_encoder: Layer | None = None,
        custom_decoder: Layer | None = None,
    ) -> None:
        super().__init__()
        sizes, dropouts = (d_model, nhead, dim_feedforward), (attn_dropout, act_dropout)
        settings = *sizes, dropout, activation, *dropouts, normalize_before
        of_encoder, of_decoder = zip(_shared_out(weight_attr), _shared_out(bias_attr), strict=True)
        self.d_model, self.nhead = d_model, nhead
        self.encoder = custom_encoder or TransformerEncoder(
            TransformerEncoderLayer(*settings, *of_encoder), num_encoder_layers, LayerNorm(d_model)
        )
        self.decoder = custom_decoder or TransformerDecoder(
            TransformerDecoderLayer(*settings, *of_decoder), num_decoder_layers, LayerNorm(d_model)
        )

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Any = None,
        tgt_mask: Any = None,
        memory_mask: Any = None,
    ) -> Tensor:
        return self.decoder(tgt, self.encoder(src, src_mask), tgt_mask, memory_mask)

    def generate_square_subsequent_mask(self, length: int) -> Tensor:
        return full([length, length], -math.inf).triu(1)
