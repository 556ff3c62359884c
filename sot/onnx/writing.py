"""From a layer to a checked ONNX file."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .._version import __version__
from ..files import atomic
from ..graph.symbolic import SymInt
from ..jit.input_spec import EXAMPLE_SIZE, InputSpec
from ..jit.saved.export import model_of
from ..jit.saved.model import Model, fetches
from ..program.numbers import is_number
from ..program.shapes import unknown_size
from ..program.steps import Input
from ..tensor.core import Tensor
from ..tensor.dtypes import numpy_dtype
from ..tensor.state import switched_to
from . import numbers
from .control import Maybe
from .graph import OLDEST_OPSET, Graph, NeedsOpset, Node, NotExportable, Subgraph, as_proto, code_of
from .nodes import INT64
from .recorder import Recorder
from .replay import Replay, required
from .storing import store

_DEFAULT_OPSET = 9  # Paddle's, which stands for no wish at all
_LAST_WITH_MORE_DTYPES = 18  # until this operator set, common nodes kept gaining dtypes
_SMALL = 1024  # bytes of an array that may be a shape, which the checker and runtimes must see


def _named_feeds(model: Model, input_spec: Any) -> list[Input]:
    """A spec may also fix the sizes that a loaded model leaves free."""
    specs = [x for x in fetches(input_spec) if isinstance(x, InputSpec | Tensor | np.ndarray)]
    stems = [feed.name.removeprefix("_jst.0.").rpartition(".")[0] for feed in model.feeds]
    feeds = []
    for position, (feed, stem) in enumerate(zip(model.feeds, stems, strict=True)):
        kind = feed.type
        assert kind is not None
        if feed.name.startswith("_jst.0.") and stems.count(stem) == 1:
            feed = feed._replace(name=stem)
        if len(specs) == len(stems) and isinstance(spec := specs[position], InputSpec):
            sizes = zip(spec.shape, kind.shape, strict=True)
            shape = tuple(own if size < 0 else size for size, own in sizes)
            feed = feed._replace(type=kind._replace(shape=shape))
        feeds.append(feed)
    return feeds


def _outputs(g: Recorder, result: Any) -> Iterator[Tensor]:
    if type(result) is Maybe:
        yield from _outputs(g, required(g, result))
    elif isinstance(result, dict | list | tuple):
        for item in result.values() if isinstance(result, dict) else result:
            yield from _outputs(g, item)
    elif is_number(result):
        yield numbers.as_tensor(g, result)
    elif isinstance(result, Tensor):
        yield g.twin(result)
    elif result is not None:
        raise NotExportable("a result that is no tensor or number, or a list of them that grows")


def _described(name: str, tensor: Any) -> onnx.ValueInfoProto:
    sizes = enumerate(tensor._array.shape)
    shape = [f"{name}_size_{axis}" if type(size) is SymInt else size for axis, size in sizes]
    return helper.make_tensor_value_info(name, code_of(tensor._dtype), shape)


def _checked(g: Recorder, name: str) -> str:
    """ONNX cannot raise. A failed check makes an index too large, on which the output depends."""
    if g.name(g.failed) == g.graph.constant(False):
        return name
    zero = g("Gather", g.ints([0]), g.typed(g.failed, INT64))
    return g("Reshape", name, g("Add", g("Shape", name), zero))


def _recorded(g: Recorder, model: Model, feeds: list[Input]) -> Subgraph:
    weights = list(zip(model.program.inputs[len(feeds) :], model.tensors, strict=True))
    g.weight_names = {id(tensor): each.name for each, tensor in weights}
    known, inputs = {each.value: tensor for each, tensor in weights}, []
    for value, name, kind in feeds:
        assert kind is not None
        shape = tuple(unknown_size(EXAMPLE_SIZE) if size is None else size for size in kind.shape)
        known[value] = g.placeholder(numpy_dtype(kind.dtype), shape, True)
        g.bind(known[value], name)
        inputs.append(_described(name, known[value]))
    if not (results := list(_outputs(g, Replay(g, known).region(model.program.body)))):
        raise NotExportable("a model without results")
    made = [_checked(g, g.name(result)) for result in results]
    wanted = model.output_names or [f"fetch_name_{i}" for i in range(len(results))]
    names = list(map(g.graph.new_name, wanted))
    last = [Node("Identity", (a,), (b,), {}) for a, b in zip(made, names, strict=True)]
    return Subgraph(
        [*g.graph.scopes[0].values(), *last], inputs, list(map(_described, names, results))
    )


def _outline(
    model: Model, feeds: list[Input], opset: int
) -> tuple[onnx.ModelProto, dict[str, Any]]:
    """The model, checked, and its large arrays, which it does not hold yet."""
    graph, read = Graph(opset, [feed.name for feed in feeds]), set[str]()
    with switched_to(None, False):
        g = Recorder(graph)
    try:
        with switched_to(g, False):
            proto = as_proto(_recorded(g, model, feeds), "model", read)
    finally:
        vars(g).clear()  # its placeholders refer to it, and that cycle would keep the weights
    arrays = {name: array for name, array in graph.arrays.items() if name in read}
    large = {name: array for name, array in arrays.items() if array.nbytes > _SMALL}
    proto.initializer.extend(
        numpy_helper.from_array(arrays[x], x) for x in arrays if x not in large
    )
    proto.input.extend(
        helper.make_tensor_value_info(name, code_of(x.dtype), x.shape) for name, x in large.items()
    )
    versions = [helper.make_opsetid("", opset)]
    outline = helper.make_model(
        proto,
        opset_imports=versions,
        ir_version=helper.find_min_ir_version_for(versions),
        producer_name="sot",
        producer_version=__version__,
    )
    try:
        onnx.checker.check_model(outline, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        if opset < _LAST_WITH_MORE_DTYPES:
            raise NeedsOpset(opset + 1) from None
        raise NotExportable(f"what ONNX's checker refuses here: {error}") from None
    del outline.graph.input[len(feeds) :]
    return outline, large


def write(layer: Any, prefix: Any, input_spec: Any, asked: Any, configs: dict[str, Any]) -> None:
    path, newest = atomic.path_of(prefix, "a model's path"), onnx.defs.onnx_opset_version()
    if type(asked) is not int or not 7 <= asked <= newest:
        raise ValueError(f"opset_version must be an int from 7 to {newest}, not {asked!r}")
    model = model_of(layer, input_spec, False, **configs)
    feeds, opset = _named_feeds(model, input_spec), max(asked, OLDEST_OPSET)
    while True:
        try:
            outline, arrays = _outline(model, feeds, opset)
            break
        except NeedsOpset as needed:
            opset = needed.version
        except NotExportable as error:
            raise ValueError(f"this cannot be exported to ONNX: {error}") from None
    if opset != asked and asked != _DEFAULT_OPSET:
        warnings.warn(f"the model needs operator set {opset}, not {asked}", stacklevel=3)
    store(outline, arrays, path.with_name(f"{path.name}.onnx"))
