"""All that a trace has done, in append-only lists, so that undoing is cutting them short."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...graph.graph import Graph
from ...guards.recorder import Guards
from .values import Simulated, Value


class Mark:
    """The lengths of the lists. One is taken at every step."""

    __slots__ = ("changes", "checks", "effects", "graph", "nodes")

    def __init__(self, journal: Journal) -> None:
        self.graph = journal.graph.mark()
        self.nodes, self.checks = self.graph[0], len(journal.guards.required)
        self.changes, self.effects = len(journal._changes), len(journal.effects)


class Journal:
    def __init__(self, graph: Graph, guards: Guards) -> None:
        self.graph, self.guards = graph, guards
        self.effects: list[tuple[Value, ...]] = []  # a kind of Build and its arguments
        self._changes: list[tuple[object, str, Any]] = []
        self._warned = 0
        self.before_effect: Callable[[tuple[Value, ...], bool], None]

    def set(self, owner: object, field: str, value: Any) -> None:
        self._changes.append((owner, field, getattr(owner, field)))
        setattr(owner, field, value)

    def defer(self, target: Simulated, kind: str, *args: Value) -> None:
        """Have a write repeated on the real object, if there is one, when the graph is left."""
        if target.source is not None:
            target.changed = True
            self.record(kind, *args)

    def record(self, kind: str, *args: Value, is_output: bool = False) -> None:
        """Have something done when the graph is left, after the warnings of the nodes so far."""
        self.before_effect(args, is_output)
        if (notes := len(self.graph.notes)) > self._warned:
            self.set(self, "_warned", notes)
            self.effects.append(("warn", notes))
        self.effects.append((kind, *args))

    def mark(self) -> Mark:
        return Mark(self)

    def undo(self, mark: Mark) -> None:
        """Guards stay: they are why the trace went as it did."""
        self.graph.truncate(mark.graph)
        del self.effects[mark.effects :]
        while len(self._changes) > mark.changes:
            setattr(*self._changes.pop())
