"""Goes through a parsed model's operations on placeholders, which records our own program."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..files.contents import as_tensor as taken_over
from ..nn.parameter import Parameter
from ..program.builder import Builder
from ..program.schedule import pruned
from ..program.shapes import unknown_size
from ..program.steps import Compute, Input, Operation, Program, Region, Step, TensorType
from ..tensor.core import Tensor
from ..tensor.dtypes import numpy_dtype
from ..tensor.functions.protocols import adopt
from ..tensor.state import switched_to
from . import regions, rules  # noqa: F401 (they fill the table)
from .document import ABSENT, PARAMETER, Block, Node, walk
from .table import RULES, apply
from .values import EXAMPLE_SIZE, Known, as_tensor

_STRUCTURE = {PARAMETER, "data", "feed", "fetch", "shadow_output", "if", "while", "yield"}
_NOT_IN_PLACE = {"batch_norm_", "sync_batch_norm_"}  # only their running statistics change


class Translated(NamedTuple):
    """The program's inputs are the feeds, and then `tensors`."""

    program: Program
    tensors: tuple[Tensor, ...]
    fetch_names: tuple[str, ...]


def _rule_name(node: Node) -> str:
    """An operation that works in place has the rule of the one that does not."""
    return node.name.removesuffix("_")


def check_operations(block: Block) -> None:
    found = {_rule_name(node) for node in walk(block)}
    if missing := sorted(found - RULES.keys() - _STRUCTURE):
        raise ValueError(f"sot lacks these operations of Paddle's: {', '.join(missing)}")


def _target(node: Node) -> int | None:
    """The input that it changes, which its first output then is."""
    if not node.name.endswith("_") or node.name in _NOT_IN_PLACE:
        return None
    return node.inputs[1 if node.name == "assign_out_" else 0]


class _Translation:
    """A write makes a new value, which takes the old one's place in `values`.

    `homes` has the number under which the output of an operation in place is kept.
    """

    def __init__(self, block: Block) -> None:
        self.values: dict[int, Any] = {ABSENT: None}
        self.homes: dict[int, int] = {}
        for node in walk(block):
            if (target := _target(node)) is not None:
                self.homes[node.outputs[0].number] = self.home(target)

    def home(self, number: int) -> int:
        return self.homes.get(number, number)

    def read(self, node: Node) -> list[Any]:
        if unknown := [number for number in node.inputs if self.home(number) not in self.values]:
            raise ValueError(f"its {node.name} uses the value {unknown[0]!r}, which is not defined")
        return [self.values[self.home(number)] for number in node.inputs]

    def run(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if node.name in ("if", "while"):
                self.control_flow(node)
            elif node.name not in _STRUCTURE:
                self.operation(node)

    def operation(self, node: Node) -> None:
        inputs, declared = self.read(node), node.outputs[0].type if node.outputs else None
        try:
            results = apply(_rule_name(node), inputs, node.attrs | {"declared": declared})
            results = results if type(results) is tuple else (results,)
            lists = (output for output in node.outputs if type(output.type) is list)
            self.values |= {
                output.number: [] for output in lists
            }  # which are unpacked, used or not
            for output, result in zip(node.outputs, results, strict=False):
                _check_rank(result, output.type)
                self.values[self.home(output.number)] = result
        except Exception as error:  # a rule given a damaged file's arguments can raise anything
            raise ValueError(f"its {node.name} cannot be translated: {error}") from None

    def control_flow(self, node: Node) -> None:
        """What the blocks write to is handed on, after the values that Paddle names."""
        targets = (_target(each) for block in node.blocks for each in walk(block))
        homes = dict.fromkeys(self.home(number) for number in targets if number is not None)
        written = [number for number in homes if number in self.values]

        def inner(block: Block, *given: Any) -> list[Any]:
            outer, last = self.values, block.nodes[-1] if block.nodes else None
            self.values = outer | dict(zip((*block.arguments, *written), given, strict=True))
            self.run(block.nodes)
            results = self.read(last) if last and last.name == "yield" else []
            results += [self.values[number] for number in written]
            self.values = outer
            return results

        condition, *initial = self.read(node)
        before = [self.values[number] for number in written]
        if len(node.blocks) != (2 if node.name == "if" else 1):
            raise ValueError(f"its {node.name} has {len(node.blocks)} blocks")
        if node.name == "if":
            arms = [functools.partial(inner, block, *before) for block in node.blocks]
            results = regions.branch(condition, arms)
        else:
            body = functools.partial(inner, node.blocks[0])
            results = regions.loop(condition, initial + before, body)
        numbers = [*(output.number for output in node.outputs), *written]
        self.values.update(zip(numbers, results, strict=True))


def _check_rank(result: Any, declared: Any) -> None:
    if isinstance(result, Tensor | Known) and type(declared) is TensorType:  # noqa: SIM102
        if result.ndim != len(declared.shape):
            raise ValueError(f"it gives {result.ndim} axes, and the file says {declared}")


def _without_places(steps: Sequence[Step]) -> tuple[Step, ...]:
    """They would all be the line that loaded the model."""

    def bare(step: Any) -> Any:
        if isinstance(step, Operation | Compute):
            return step._replace(place=None)
        parts = (
            x._replace(steps=_without_places(x.steps)) if type(x) is Region else x for x in step
        )
        return type(step)(*parts)

    return tuple(map(bare, steps))


def _feed(builder: Builder, node: Node, frees_batch: bool) -> tuple[Input, Any]:
    name, kind = str(node.attrs["name"]), node.outputs[0].type
    if type(kind) is not TensorType:
        raise ValueError(f"its input {name} is no tensor of a dtype that sot has")
    shape = [unknown_size(EXAMPLE_SIZE) if size is None else size for size in kind.shape]
    if frees_batch and len(shape) > 1 and kind.shape[0]:
        shape[0] = unknown_size(kind.shape[0])
    placeholder = builder.placeholder(numpy_dtype(kind.dtype), tuple(shape), True)
    return Input(builder.value_of(placeholder), name, builder.type_of(placeholder)), placeholder


def _apart(builder: Builder, results: list[Any], inputs: list[Any]) -> list[Any]:
    """Rules leave copies out, but a caller may write to a result and must change nothing else."""
    twins = [builder.twin(tensor) for tensor, _ in builder.captured.values()]
    taken = {id(tensor._storage) for tensor in (*inputs, *twins)}
    separate = []
    for result in results:
        separate.append(result.clone() if id(result._storage) in taken else result)
        taken.add(id(result._storage))
    return separate


def _recorded(builder: Builder, block: Block, given: dict[str, Any], frees: bool) -> Translated:
    translation, feeds, held = _Translation(block), [], {}
    for node in sorted(walk(block), key=lambda node: node.attrs.get("col", 0)):
        if node.name in ("data", "feed"):
            feed, translation.values[node.outputs[0].number] = _feed(builder, node, frees)
            feeds.append(feed)
        elif node.name == PARAMETER:
            held[node.outputs[0].number] = given[node.attrs["name"]]
    placeholders = [x for x in translation.values.values() if x is not None]
    translation.values |= held
    translation.run(block.nodes)
    fetches = sorted((x for x in block.nodes if x.name == "fetch"), key=lambda x: x.attrs["col"])
    results = [as_tensor(translation.read(node)[0]) for node in fetches]
    if not (results and all(isinstance(result, Tensor) for result in results)):
        raise ValueError("it has no outputs, or one that is no tensor")
    if any(translation.values[number] is not tensor for number, tensor in held.items()):
        raise ValueError("it changes its own parameters, as a program for training does")
    results = _apart(builder, results, [*placeholders, *held.values()])
    result = builder.operand(results if len(results) > 1 else results[0])
    names = {id(tensor): name for name, tensor in given.items()}
    captured = builder.captured.values()
    inputs = [Input(value, names.get(id(x), "state"), builder.type_of(x)) for x, value in captured]
    body = pruned(Region(_without_places(builder.steps), (result,)))
    fetch_names = tuple(str(node.attrs["name"]) for node in fetches)
    return Translated(Program((*feeds, *inputs), body), tuple(x for x, _ in captured), fetch_names)


def translate(block: Block, arrays: dict[str, Any]) -> Translated:
    """Paddle takes any batch, whatever the file says, so first sizes are left free if possible."""

    def attempt(frees_batch: bool) -> Translated:
        with switched_to(None, True):
            builder = Builder()
        try:
            with switched_to(builder, True):
                return _recorded(builder, block, tensors, frees_batch)
        finally:
            builder.forget()

    tensors = {}
    for node in walk(block):
        if node.name == PARAMETER:
            array = taken_over(arrays[node.attrs["name"]])._array
            is_frozen = node.attrs["stop_gradient"] or array.dtype.kind not in "fc"
            tensors[node.attrs["name"]] = adopt(Parameter(), array, is_frozen)
    try:
        return attempt(frees_batch=True)
    except ValueError:
        return attempt(frees_batch=False)
