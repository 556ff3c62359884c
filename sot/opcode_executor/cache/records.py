"""What is kept of each translation so that it can be explained. None of it is the user's.

Making a record is cheap. Its wording is left until somebody asks.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._cfast.machine.guards import GuardOp
from ..._events import Event, Where
from ...compiler.lowering.entry import Compiled
from ...compiler.passes.banding import Bands
from ...compiler.passes.tensor.rewritten import Rewritten, parts_of
from ...graph.arrays import Array
from ...graph.graph import Graph, Node
from ...guards.recorder import Guards
from ...guards.sources import show
from ..bytecode.origin import is_users

if TYPE_CHECKING:
    from ...guards.wording import Claim, Failure, GuardList


class Operation(NamedTuple):
    name: str
    inputs: Sequence[Array]
    outputs: Sequence[Array]
    where: Where | None


class Step(NamedTuple):
    """One item of a plan: a call, a kernel, or several kernels that take turns on bands of rows."""

    kind: str
    groups: list[list[int]]  # the positions of the operations in each
    in_place: bool  # a pass has it write its result over an input


def _was_moved(node: Node) -> bool:
    first_meant = {array.buffer for part in parts_of(node) for array in part.outputs}
    return isinstance(node, Rewritten) and any(x.buffer not in first_meant for x in node.outputs)


def _steps(nodes: list[Node], schedule: list[Any]) -> list[Step]:
    positions = {node: position for position, node in enumerate(nodes)}
    steps = []
    for item in schedule:
        if isinstance(item, Bands):
            groups = [[task.node for task in flow.group] for flow in item.flows]
            kind = "kernel"
        elif isinstance(item, Node):
            kind, groups = type(item.op).__name__.lower(), [[item]]
        else:
            continue
        in_place = any(_was_moved(node) for group in groups for node in group)
        parts = ([part for node in group for part in parts_of(node)] for group in groups)
        steps.append(
            Step(kind, [[positions[n] for n in g if n in positions] for g in parts], in_place)
        )
    return steps


class Miss:
    """A call that no entry of a site would take, and the first guard of each that it failed."""

    def __init__(self, translations: Sequence[Translation], state: list[Any]) -> None:
        self.failures = [
            each.guards.failure(state, each.entry.probe(state)) for each in translations
        ]
        self.rivals = [each.guards for each in translations]
        frame: FrameType | None = sys._getframe()
        while frame is not None and not is_users(frame.f_code):
            frame = frame.f_back
        self.caller: Where | None = None
        if frame is not None:
            self.caller = frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_qualname

    def closest(self, new: GuardList | None) -> tuple[int, list[Failure]]:
        """The entry that came nearest to taking the call, and what stood in its way.

        Guards after the first to fail cannot safely be run, so they are compared with the `new`
        entry's, if there is one.
        """
        claims: list[Claim] = new.claims if new else []
        options = [
            (number, first.then(rival.contradicted_by(claims)), first.passed)
            for number, (rival, first) in enumerate(zip(self.rivals, self.failures, strict=True))
            if first is not None
        ]
        best = min(options, key=lambda x: (len(x[1]), -x[2], -x[0]), default=(0, [], 0))
        return best[0], best[1]

    def describe(self, function: str, new: GuardList) -> str:
        called = f", called at {self.caller[0]}:{self.caller[1]}" if self.caller else ""
        return f"recompiled {function}{called}: {'; '.join(map(str, self.closest(new)[1]))}"


class Translation:
    def __init__(
        self,
        compiled: Compiled,
        graph: Graph,
        guards: Guards,
        aliases: dict[str, str],
        stop: Event | None,
    ) -> None:
        self.entry = compiled.entry
        self._guards = guards.roots[0].label, guards.packed, guards.required, aliases
        for row in guards.packed:
            if row.op == GuardOp.IS_REFERENT:  # name it while it is alive
                row.args[1].label = show(row.args[1].value)
        self.operations = [Operation(repr(n.op), n.inputs, n.outputs, n.line) for n in graph.nodes]
        self.steps = _steps(graph.nodes, compiled.schedule)
        self.stop = stop  # the break, fallback or handover that it ends in
        self.miss: Miss | None = None  # why the earlier entries of its site would not do
        self.runner = self.entry  # what its site runs, which for a captured loop wraps `entry`
        self.loop: Any = None
        self.native = compiled.native

    @functools.cached_property
    def guards(self) -> GuardList:
        from ...guards.wording import GuardList

        return GuardList(*self._guards)
