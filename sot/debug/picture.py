"""A graph as SVG: data flows down, and the operations of one kernel share a colour."""

from __future__ import annotations

from dataclasses import dataclass, field
from html import escape

from .report import Graph

MOST_OPERATIONS = 200
_COLOURS = 6  # the classes `step0` and so on of page.css
_CHARACTER, _HEIGHT, _ROW, _GAP = 7.3, 34, 58, 14
_LONGEST_LABEL = 34
_MOST_WRITERS = 4  # of an array that is written in parts, the latest are joined to a reader


@dataclass(eq=False)
class _Box:
    label: str
    detail: str
    tooltip: str
    style: str
    parents: list[_Box] = field(default_factory=list)
    row: int = 0
    x: float = 0  # of its middle

    @property
    def width(self) -> float:
        if not self.label:
            return 0
        return 16 + _CHARACTER * min(max(len(self.label), len(self.detail)), _LONGEST_LABEL)

    @property
    def top(self) -> int:
        return _GAP + self.row * _ROW


def _boxes(graph: Graph) -> list[_Box]:
    """Inputs and constants are only named by their readers, which spares the longest edges."""
    boxes: list[_Box] = []
    writers: dict[str, list[_Box]] = {}
    colours: dict[str, int] = {}
    for operation in graph.operations[:MOST_OPERATIONS]:
        if operation.name == "label":
            continue
        colour = colours.setdefault(operation.step, len(colours) % _COLOURS)
        results = f"{', '.join(operation.writes)} = " * bool(operation.writes)
        label = f"{results}{operation.name}({', '.join(operation.reads)})"
        tooltip = f"{operation.text}\n{operation.type}\n{operation.location or ''}"
        box = _Box(label, operation.step or "unused", tooltip, f"step{colour}")
        names = dict.fromkeys(operation.reads)
        box.parents = [
            writer for name in names for writer in writers.get(name, [])[-_MOST_WRITERS:]
        ]
        box.row = 1 + max((parent.row for parent in box.parents), default=-1)
        boxes.append(box)
        for name in operation.writes:
            writers.setdefault(name, []).append(box)
    # Draw each as late as its readers allow, and so near them.
    latest: dict[_Box, int] = {}
    for box in reversed(boxes):
        box.row = latest.get(box, box.row)
        for parent in box.parents:
            latest[parent] = min(latest.get(parent, box.row), box.row - 1)
    return boxes


def _with_waypoints(boxes: list[_Box]) -> list[_Box]:
    """An edge that skips rows gets an empty box in each, so that it passes behind no other."""
    waypoints: dict[tuple[_Box, int], _Box] = {}
    for box in boxes:
        for index, parent in enumerate(box.parents):
            for row in range(parent.row + 1, box.row):
                waypoint = _Box("", "", "", "", [box.parents[index]], row)
                box.parents[index] = waypoints.setdefault((parent, row), waypoint)
    return [*boxes, *waypoints.values()]


def _place(boxes: list[_Box]) -> None:
    """Put each box below its parents, as far as its neighbours on the left allow."""
    rows: dict[int, list[_Box]] = {}
    for box in boxes:
        rows.setdefault(box.row, []).append(box)
    for _, row in sorted(rows.items()):
        edge = 0.0
        wanted = {box: min((parent.x for parent in box.parents), default=0) for box in row}
        for box in sorted(row, key=lambda box: (not box.parents, wanted[box])):
            box.x = max(wanted[box] if box.label else 0, edge + _GAP + box.width / 2)
            edge = box.x + box.width / 2


def _edge(parent: _Box, box: _Box) -> str:
    start, middle = parent.top + _HEIGHT, box.top - (_ROW - _HEIGHT) // 2
    curve = f"{parent.x:.0f} {middle} {box.x:.0f} {middle} {box.x:.0f} {box.top}"
    return f'<path d="M{parent.x:.0f} {start}C{curve}{f"v{_HEIGHT}" * (not box.label)}"/>'


def _draw(box: _Box) -> str:
    def text(words: str, drop: int, style: str) -> str:
        words = words if len(words) <= _LONGEST_LABEL else f"{words[: _LONGEST_LABEL - 1]}…"
        return f'<text class="{style}" x="{box.x:.0f}" y="{box.top + drop}">{escape(words)}</text>'

    return (
        f'<g class="{box.style}"><title>{escape(box.tooltip)}</title>'
        f'<rect x="{box.x - box.width / 2:.0f}" y="{box.top}" width="{box.width:.0f}"'
        f' height="{_HEIGHT}" rx="6"/>'
        f"{text(box.label, 15, 'label')}{text(box.detail, 28, 'detail')}</g>"
    )


def draw(graph: Graph) -> str:
    boxes = _with_waypoints(_boxes(graph))
    _place(boxes)
    width = max(box.x + box.width / 2 for box in boxes) + _GAP
    height = max(box.top for box in boxes) + _HEIGHT + _GAP
    edges = (_edge(parent, box) for box in boxes for parent in box.parents)
    return (
        f'<svg role="img" aria-label="The operations of the graph" width="{width:.0f}"'
        f' height="{height}" viewBox="0 0 {width:.0f} {height}">'
        f"{''.join(edges)}{''.join(_draw(box) for box in boxes if box.label)}</svg>"
    )
