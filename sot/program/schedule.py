"""Groups a program's tensor operations into blocks, and drops what nothing needs."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..ops.tensor.op import OPS
from .functions import ARITHMETIC, EFFECTS, READS
from .steps import Compute, If, Operation, Region, Value, While, substitute, values_in

_IN_BLOCKS = frozenset({*ARITHMETIC, "size", "writable", "library_in_block"})


class Block(NamedTuple):
    """Operations that are compiled together, with the arithmetic on their own tensors' sizes."""

    steps: tuple[Operation | Compute, ...]
    inputs: tuple[Value, ...] = ()
    outputs: tuple[Value, ...] = ()


def writes(step: Operation | Compute) -> bool:
    """Whether it changes a tensor."""
    if isinstance(step, Operation):
        return OPS[step.op].is_effect
    return step.function.startswith("library") and step.inputs[0].endswith("_")


def schedule(body: Region) -> Region:
    """The same region, in which blocks have taken the place of operations."""
    return pruned(_group(body, {}))


def singly(body: Region) -> Region:
    """The same for a region without inner ones, with a block for each operation."""
    steps: Any = (Block((x,)) if isinstance(x, Operation) else x for x in body.steps)
    return pruned(body._replace(steps=tuple(steps)))


def pruned(body: Region, keeps_errors: bool = True) -> Region:
    """Unless `keeps_errors`, it also loses the steps whose only effect is that they may raise."""
    return _prune(body, range(len(body.results)), set(), keeps_errors)


def _group(region: Region, aliases: dict[Value, Value]) -> Region:
    done: list[Any] = []
    block: list[Operation | Compute] = []
    inside: set[Value] = set()
    has_effects = False

    def renamed(operand: Any) -> Any:
        return substitute(operand, lambda x: aliases.get(x, x) if type(x) is Value else x)

    def end_block() -> None:
        nonlocal has_effects
        if block:
            # A block hands out only tensors, so sizes that are needed later are worked out again.
            again = (s for s in block if isinstance(s, Compute) and s.function not in EFFECTS)
            done.extend([Block(tuple(block)), *again])
        block.clear()
        inside.clear()
        has_effects = False

    for step in region.steps:
        if isinstance(step, Operation):
            block.append(step._replace(inputs=renamed(step.inputs), attrs=renamed(step.attrs)))
            inside.update(step.outputs)
            has_effects |= writes(step)
        elif isinstance(step, If):
            end_block()
            arms = _group(step.then, aliases), _group(step.otherwise, aliases)
            done.append(If(renamed(step.condition), *arms, step.outputs))
        elif isinstance(step, While):
            end_block()
            done.append(While(step.variables, renamed(step.initial), _group(step.body, aliases)))
        elif step.function == "same" and type(step.inputs[0]) is Value:
            aliases[step.output] = renamed(step.inputs[0])
        else:
            step = step._replace(inputs=renamed(step.inputs))
            used = values_in(step.inputs)
            is_free = step.function in ARITHMETIC or (step.function in READS and not has_effects)
            if is_free and inside.isdisjoint(used):
                done.append(step)  # ahead of the block, which need not end for it
            elif step.function in _IN_BLOCKS or (step.function == "ranked" and used[0] in inside):
                has_effects |= writes(step)
                block.append(step)
                inside.add(step.output)
            else:
                end_block()
                done.append(step)
    end_block()
    return Region(tuple(done), renamed(region.results))


def _chosen(items: tuple[Any, ...], positions: Any) -> tuple[Any, ...]:
    return tuple(items[position] for position in positions)


def _only_raises(step: Any, live: set[Value]) -> bool:
    if isinstance(step, Operation):
        return live.isdisjoint(step.outputs) and not writes(step)
    is_call = isinstance(step, Compute) and step.function.startswith(
        ("library", "ranked", "expect")
    )
    return is_call and step.output not in live and not writes(step)


def _prune(region: Region, wanted: Any, live: set[Value], keeps_errors: bool) -> Region:
    """Keep the results at these positions. `live` gains the values that the rest reads."""
    results, kept = _chosen(region.results, wanted), []
    live.update(values_in(results))
    step: Any
    for step in reversed(region.steps):
        if not keeps_errors and _only_raises(step, live):
            continue
        if isinstance(step, Block):
            step = _close(step, live)
            live.update(step.inputs)
        elif isinstance(step, Operation):
            live.update(values_in((step.inputs, step.attrs)))
        elif isinstance(step, If):
            needed = [i for i, output in enumerate(step.outputs) if output in live]
            arms = [_prune(arm, needed, live, keeps_errors) for arm in (step.then, step.otherwise)]
            step = If(step.condition, arms[0], arms[1], _chosen(step.outputs, needed))
            live.add(step.condition)
        elif isinstance(step, While):
            live.add(step.variables[0])
            needed = []
            while needed != (more := [i for i, v in enumerate(step.variables) if v in live]):
                needed, body = more, _prune(step.body, more, live, keeps_errors)
            step = While(_chosen(step.variables, needed), _chosen(step.initial, needed), body)
            live.update(values_in(step.initial))
        elif step.output in live or step.function in EFFECTS:
            live.update(values_in(step.inputs))
        else:
            continue
        kept.append(step)
    return Region(tuple(reversed(kept)), results)


def _close(block: Block, live: set[Value]) -> Block:
    defined: set[Value] = set()
    inputs: dict[Value, None] = {}
    outputs: list[Value] = []
    for step in block.steps:
        read = (step.inputs, step.attrs) if isinstance(step, Operation) else step.inputs
        inputs.update(dict.fromkeys(value for value in values_in(read) if value not in defined))
        made = step.outputs if isinstance(step, Operation) else (step.output,)
        defined.update(made)
        if isinstance(step, Operation) or step.function == "ranked":
            outputs += (value for value in made if value in live)
    return Block(block.steps, tuple(inputs), tuple(outputs))
