"""Running a saved model in Paddle's static mode."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..jit.saved import storage
from ..jit.saved.layer import paths_within
from ..jit.saved.model import Model
from ..jit.switches import switches
from ..tensor.places import check_place


class Fetch(NamedTuple):
    """Stands for one output of a program."""

    name: str


class Program:
    """A loaded model, to be given to `Executor.run`."""

    def __init__(self, model: Model) -> None:
        self._model, self._runner = model, model.runner()

    def __str__(self) -> str:
        return str(self._model.program)


class Executor:
    def __init__(self, place: Any = None) -> None:
        if place is not None:
            check_place(place)

    def run(
        self,
        program: Program,
        feed: Mapping[str, Any] | None = None,
        fetch_list: Sequence[Fetch | str] | Fetch | str | None = None,
        return_numpy: bool = True,
    ) -> list[Any]:
        """The outputs in `fetch_list`, for the inputs that `feed` has by name."""
        if not isinstance(program, Program):
            kind = type(program).__name__
            raise TypeError(f"run needs the program from load_inference_model, not {kind}")
        if not isinstance(feed, Mapping | None):
            raise TypeError(f"the feed must be a dict of inputs by name, not {type(feed).__name__}")
        model, feed = program._model, feed or {}
        names = [each.name for each in model.feeds]
        if set(feed) != set(names):
            raise ValueError(f"the feed must have the names {names}, not {list(feed)}")
        chosen = [fetch_list] if isinstance(fetch_list, Fetch | str) else fetch_list or []
        wanted = [each.name if isinstance(each, Fetch) else each for each in chosen]
        if unknown := [name for name in wanted if name not in model.fetch_names]:
            raise ValueError(f"there is no output {unknown[0]!r}, only {model.fetch_names}")
        results = program._runner.predict([feed[name] for name in names], model.tensors)
        outputs = dict(zip(program._runner.fetch_names, results, strict=True))
        return [np.array(outputs[name]) if return_numpy else outputs[name] for name in wanted]


def load_inference_model(
    path_prefix: Any,
    executor: Executor,
    model_filename: str | None = None,
    params_filename: str | None = None,
) -> list[Any]:
    """The program, the names of its feeds and its outputs.

    With a file name, `path_prefix` is the folder that has the files.
    """
    if not switches.static_mode:
        raise AssertionError("load_inference_model works in static mode; call enable_static()")
    model = storage.read(*paths_within(path_prefix, model_filename, params_filename))
    feed_names = [each.name for each in model.feeds]
    return [Program(model), feed_names, list(map(Fetch, model.fetch_names))]
