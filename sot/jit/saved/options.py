"""The options of `jit.save` that leave out some of a model's inputs or outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...program.schedule import pruned
from ...program.steps import Program, Value, free_values
from ..input_spec import Variable
from .model import Model, fetches


def with_outputs(model: Model, output_spec: Sequence[Any]) -> Model:
    """Each is a position among the flat results, or one of a converted function's `outputs`."""
    if not isinstance(output_spec, list | tuple):
        raise TypeError(f"output_spec must be a list, not {type(output_spec).__name__}")
    body = model.program.body
    results, chosen = fetches(body.results[0]), []
    for wanted in output_spec:
        if isinstance(wanted, Variable) and wanted.position is not None:
            wanted = wanted.position
        if type(wanted) is not int:
            raise TypeError(
                "output_spec takes positions among the results, or items of a converted "
                f"function's `outputs`, not a {type(wanted).__name__}"
            )
        if not -len(results) <= wanted < len(results):
            raise ValueError(f"output_spec names result {wanted}, and there are {len(results)}")
        chosen.append(results[wanted])
    if not chosen:
        raise ValueError("output_spec names no result")
    body = pruned(
        body._replace(results=(chosen[0] if len(chosen) == 1 else tuple(chosen),)),
        keeps_errors=False,
    )
    kept = {*free_values(body), *(feed.value for feed in model.feeds)}
    return _with_inputs(model._replace(program=model.program._replace(body=body)), kept)


def with_feeds(model: Model, names: Sequence[str]) -> Model:
    if unknown := set(names) - {feed.name for feed in model.feeds}:
        known = [feed.name for feed in model.feeds]
        raise ValueError(f"input_names_after_prune names {sorted(unknown)}; the inputs are {known}")
    read = set(free_values(model.program.body))
    left_out = [feed for feed in model.feeds if feed.name not in names]
    if needed := [feed.name for feed in left_out if feed.value in read]:
        raise ValueError(f"input_names_after_prune leaves out {needed}, which the outputs need")
    everything = {each.value for each in model.program.inputs}
    return _with_inputs(model, everything - {feed.value for feed in left_out})


def _with_inputs(model: Model, kept: set[Value]) -> Model:
    inputs, feeds = model.program.inputs, len(model.feeds)
    tensors = zip(inputs[feeds:], model.tensors, strict=True)
    return model._replace(
        program=Program(tuple(each for each in inputs if each.value in kept), model.program.body),
        tensors=tuple(tensor for each, tensor in tensors if each.value in kept),
        keys=tuple(
            key for each, key in zip(inputs, model.keys, strict=False) if each.value in kept
        ),
    )
