"""Generates sequences from a recurrent cell, a token at a time."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ..tensor.core import Tensor
from ..tensor.functions.creation import arange, full
from ..tensor.functions.joining import stack
from ..tensor.functions.selection import where
from .decoding import gather_tree
from .functional import log_softmax
from .layers.recurrent import each_tensor, first_tensor

_IMPOSSIBLE = -1e9  # finite, so that sums of it still rank


class Decoder:
    """What `dynamic_decode` drives."""

    tracks_own_finished = False  # true if it reorders its sequences, and so their flags

    def initialize(self, inits: Any) -> tuple[Any, Any, Tensor]:
        """The first inputs, the first states, and which sequences are finished."""
        raise NotImplementedError

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The outputs, the next states, the next inputs, and which sequences are finished."""
        raise NotImplementedError

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Any) -> tuple[Any, Any]:
        return outputs, final_states


class BeamSearchDecoder(Decoder):
    """Its tensors are [batch, beam, ...], which the cell sees as [batch * beam, ...]."""

    tracks_own_finished = True

    class OutputWrapper(NamedTuple):
        scores: Tensor
        predicted_ids: Tensor
        parent_ids: Tensor

    class StateWrapper(NamedTuple):
        cell_states: Any
        log_probs: Tensor
        finished: Tensor
        lengths: Tensor

    def __init__(
        self,
        cell: Any,
        start_token: int,
        end_token: int,
        beam_size: int,
        embedding_fn: Callable[[Tensor], Any] | None = None,
        output_fn: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        self.cell, self.embedding_fn, self.output_fn = cell, embedding_fn, output_fn
        self.start_token, self.end_token, self.beam_size = start_token, end_token, beam_size

    @staticmethod
    def tile_beam_merge_with_batch(x: Tensor, beam_size: int) -> Tensor:
        return x.repeat_interleave(beam_size, 0)

    def _merge_batch_beams(self, x: Tensor) -> Tensor:
        return x.flatten(0, 1)

    def _split_batch_beams(self, x: Tensor) -> Tensor:
        return x.unflatten(0, [-1, self.beam_size])

    def _expand_to_beam_size(self, x: Tensor) -> Tensor:
        return self._split_batch_beams(self.tile_beam_merge_with_batch(x, self.beam_size))

    def _embedded(self, tokens: Tensor) -> Any:
        return tokens if self.embedding_fn is None else self.embedding_fn(tokens)

    def initialize(self, initial_cell_states: Any) -> tuple[Any, Any, Tensor]:
        shape = [first_tensor(initial_cell_states).shape[0], self.beam_size]
        # The beams start alike, so only the first may be continued.
        scores = where(arange(self.beam_size) == 0, full(shape, 0.0, "float32"), _IMPOSSIBLE)
        cell_states = each_tensor(self._expand_to_beam_size, initial_cell_states)
        finished, lengths = full(shape, False, "bool"), full(shape, 0, "int64")
        states = self.StateWrapper(cell_states, scores, finished, lengths)
        return self._embedded(full(shape, self.start_token, "int64")), states, finished

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, ...]:
        merged = each_tensor(self._merge_batch_beams, (inputs, states.cell_states))
        logits, cell_states = each_tensor(self._split_batch_beams, self.cell(*merged, **kwargs))
        logits = logits if self.output_fn is None else self.output_fn(logits)
        words = logits.shape[-1]
        # A finished beam goes on only with the end token, at no cost.
        only_end = where(arange(words) == self.end_token, logits.new_zeros([]), _IMPOSSIBLE)
        gains = where(states.finished.unsqueeze(2), only_end, log_softmax(logits))
        scores, chosen = (gains + states.log_probs.unsqueeze(2)).flatten(1).topk(self.beam_size)
        parents, tokens = chosen // words, chosen % words
        rows = arange(parents.shape[0]).unsqueeze(1)
        kept = cell_states, states.finished, states.lengths
        cell_states, finished, lengths = each_tensor(lambda x: x[rows, parents], kept)
        lengths, finished = (
            lengths + (~finished).astype("int64"),
            finished | (tokens == self.end_token),
        )
        states = self.StateWrapper(cell_states, scores, finished, lengths)
        return self.OutputWrapper(scores, tokens, parents), states, self._embedded(tokens), finished

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Any) -> tuple[Any, Any]:
        return gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states


def _flat(structure: Any) -> tuple[Tensor, ...]:
    found: list[Tensor] = []
    each_tensor(found.append, structure)
    return tuple(found)


def _unless(finished: Tensor, before: Tensor, after: Tensor) -> Tensor:
    added = [1] * (before.ndim - finished.ndim)
    return where(finished.reshape([*finished.shape, *added]), before, after)


def dynamic_decode(
    decoder: Any,
    inits: Any = None,
    max_step_num: int | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Step until every sequence is finished, or as in Paddle for `max_step_num + 1` steps.

    It returns the outputs and the last states. With `impute_finished`, a finished sequence's states
    stay as they are. `is_test` matters only to Paddle's static programs.
    """

    def advance(count: int, inputs: Any, states: Any, finished: Tensor, lengths: Tensor) -> Any:
        time = full([1], count, "int64")
        outputs, after, inputs, ended = decoder.step(time, inputs, states, **kwargs)
        if decoder.tracks_own_finished:
            return outputs, (inputs, after, ended, getattr(after, "lengths", lengths))
        if impute_finished:
            after = each_tensor(partial(_unless, finished), states, after)
        return outputs, (inputs, after, ended | finished, lengths + (~finished).astype("int64"))

    inputs, states, finished = decoder.initialize(inits)
    first, carried = advance(0, inputs, states, finished, finished.astype("int64") * 0)
    # Each step is kept as a flat tuple, which a list may gain within a converted loop.
    steps, count = [_flat(first)], 1
    while not carried[2].all() and (max_step_num is None or count <= max_step_num):
        latest, carried = advance(count, *carried)
        steps.append(_flat(latest))
        count += 1
    stacked = [stack([step[i] for step in steps]) for i in range(len(_flat(first)))]
    outputs, (_, states, _, lengths) = each_tensor(lambda _: stacked.pop(0), first), carried
    outputs, states = decoder.finalize(outputs, states, lengths)
    if not output_time_major:
        outputs = each_tensor(lambda x: x.moveaxis(0, 1), outputs)
    return (outputs, states, lengths) if return_length else (outputs, states)
