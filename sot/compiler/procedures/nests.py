"""The loops among a procedure's points, each with one way in, and an order to write them in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from .program import Point

_MAX_COPIED = 4000  # instructions


class Node:
    """A point, or a copy of one. A point that is not among its `targets` is a way out."""

    def __init__(self, point: Point) -> None:
        self.point = point
        self.targets: dict[Point, Node] = {}


class Loop:
    """`members` are its nodes and inner loops, each after all that lead to it, the head first."""

    def __init__(self, head: Node) -> None:
        self.head = head
        self.members: list[Member] = [head]

    def nodes(self) -> Iterator[Node]:
        for member in self.members:
            yield from member.nodes() if isinstance(member, Loop) else [member]

    def inner(self) -> list[Loop]:
        return [member for member in self.members if isinstance(member, Loop)]

    @property
    def size(self) -> int:
        return sum(len(node.point.code) for node in self.nodes())


Member: TypeAlias = "Node | Loop"


def graph_from(start: Point) -> list[Node]:
    """All that can be reached without a stub."""
    nodes = {start: Node(start)}
    pending = [start]
    while pending:
        node = nodes[pending.pop()]
        for line in node.point.code:
            if isinstance(line.label, Point) and not (target := line.label.current).stub:
                if target not in nodes:
                    nodes[target] = Node(target)
                    pending.append(target)
                node.targets[target] = nodes[target]
    return list(nodes.values())


def _postorder(start: Node, edges: Any, seen: set[Node]) -> list[Node]:
    order, stack = [], [(start, iter(edges(start)))]
    seen.add(start)
    while stack:
        _, following = stack[-1]
        if (child := next((x for x in following if x not in seen), None)) is None:
            order.append(stack.pop()[0])
        else:
            seen.add(child)
            stack.append((child, iter(edges(child))))
    return order


def _components(head: Node, inside: set[Node]) -> list[list[Node]]:
    """Those that are strongly connected once no edge leads to the head, in topological order."""

    def successors(node: Node) -> Iterable[Node]:
        return [x for x in node.targets.values() if x in inside and x is not head]

    order = _postorder(head, successors, set())
    predecessors: dict[Node, list[Node]] = {node: [] for node in order}
    for node in order:
        for successor in successors(node):
            predecessors[successor].append(node)
    seen: set[Node] = set()
    return [_postorder(x, predecessors.get, seen) for x in reversed(order) if x not in seen]


class Nest:
    """Finds loops. Code that jumps into the middle of one is given its own copy of that part."""

    def __init__(self) -> None:
        self._copied = 0

    def loop(self, head: Node, inside: set[Node]) -> Loop:
        while True:
            components = _components(head, inside)
            heads = {id(x): min(x, key=_rank) for x in components if len(x) > 1}
            everything = [node for component in components for node in component]
            if not any(
                self._reroute(set(x), heads[id(x)], everything, inside)
                for x in components
                if len(x) > 1
            ):
                break
        loop = Loop(head)
        loop.members += [
            self.loop(heads[id(x)], set(x)) if len(x) > 1 else x[0] for x in components[1:]
        ]
        return loop

    def _reroute(self, loop: set[Node], head: Node, others: list[Node], inside: set[Node]) -> bool:
        """Gives whether anything led into the loop but for its head."""
        middle = loop - {head}
        edges = [
            (node, point)
            for node in others
            if node not in loop
            for point, target in node.targets.items()
            if target in middle
        ]
        seen: set[Node] = set()
        reached = []
        for node, point in edges:
            if (target := node.targets[point]) not in seen:
                reached += _postorder(
                    target, lambda x: [y for y in x.targets.values() if y in middle], seen
                )
        self._copied += sum(len(node.point.code) for node in reached)
        copies = {node: Node(node.point) for node in reached if self._copied <= _MAX_COPIED}
        for original, copy in copies.items():
            copy.targets = {point: copies.get(x, x) for point, x in original.targets.items()}
        for node, point in edges:
            if copies:
                node.targets[point] = copies[node.targets[point]]
            else:
                del node.targets[point]
        inside.update(copies.values())
        return bool(edges)


def _rank(node: Node) -> tuple[Any, ...]:
    """The top of the outermost loop of the source comes first."""
    top = node.point.top
    return (0, *top.rank, -top.heat) if top else (1,)
