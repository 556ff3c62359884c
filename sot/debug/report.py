"""What `sot.explain` finds, as plain data. The JSON output has the same names."""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass, field
from typing import Any

JSON_VERSION = 1


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    """To three figures."""
    for unit, size in (("us", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}" if seconds >= 1e-6 else "0 us"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    function: str
    source: str

    def __str__(self) -> str:
        return f"{self.file.removeprefix(os.path.join(os.getcwd(), ''))}:{self.line}"


@dataclass
class Guard:
    """A `routine` guard is about which functions and classes are used, or about memory layout."""

    text: str
    location: Location | None
    routine: bool

    def __str__(self) -> str:
        return self.text


@dataclass
class Operation:
    name: str
    text: str
    type: str
    reads: list[str]  # the names of the arrays, whatever part of them it takes
    writes: list[str]
    location: Location | None
    step: str  # the kernel or call of the plan that does it; empty if nothing needs it


@dataclass
class Graph:
    operations: list[Operation]
    plan: list[str]
    tier: str
    c_source: str | None
    loop_lines: list[int]  # if it is a whole loop, whose operations work on registers

    def __str__(self) -> str:
        return "\n".join(operation.text for operation in self.operations)


@dataclass(eq=False)
class Break:
    """A place where Python runs one instruction (`kind` is "break") or the rest ("fallback").

    Or, with the kind "loop", why Python turns a loop around its translated body, and with
    "exit", why a compiled loop is left on some of its turns.
    """

    kind: str
    topic: str
    location: Location
    reason: str
    hint: str
    runs: int
    lines: list[int]  # of a fallback or a loop: those of the function that it leaves to Python

    @property
    def title(self) -> str:
        return {"break": "graph break", "loop": "Python loop", "exit": "loop exit"}.get(
            self.kind, self.kind
        )

    def __str__(self) -> str:
        return f"{self.title} at {self.location}: {self.reason}"


@dataclass
class Line:
    """The time that Python spent on one of the user's lines, and in the libraries that it calls."""

    location: Location
    seconds: float
    package: str  # the third party's in which most of that was spent, if any
    cause: Break | None
    is_captured: bool  # whether it is part of some translation, too


@dataclass
class Difference:
    guard: str
    expected: str
    actual: str
    location: Location | None

    def __str__(self) -> str:
        return f"{self.guard} failed" + f": it is {self.actual}" * bool(self.actual)


@dataclass
class Recompile:
    """Why `entry` was made although `closest` existed."""

    entry: int
    closest: int
    caller: Location | None
    differences: list[Difference]
    hint: str

    def __str__(self) -> str:
        return "; ".join(map(str, self.differences))


@dataclass
class Entry:
    number: int
    start: Location
    is_continuation: bool  # it starts after a break or within a loop, and not with the call
    hits: int
    side_exits: int  # hits that had to hand their work back to Python
    ending: str
    guards: list[Guard]
    graph: Graph | None


@dataclass
class Seconds:
    tracing: float = 0
    guards: float = 0
    kernels: float = 0
    python: float = 0

    @property
    def total(self) -> float:
        return self.tracing + self.guards + self.kernels + self.python

    def __str__(self) -> str:
        parts = dataclasses.asdict(self).items()
        return ", ".join(f"{name} {1000 * seconds:.2f} ms" for name, seconds in parts)


@dataclass
class Comparison:
    """Seconds for the same work. `translated` includes `tracing`."""

    plain: float
    translated: float
    tracing: float

    @property
    def speedup(self) -> float:
        return self.plain / self.translated

    @property
    def warm_speedup(self) -> float:
        """With tracing left out, as in a run that is much longer."""
        return self.plain / max(self.translated - self.tracing, 1e-9)


class _Findings:
    breaks: list[Break]
    recompiles: list[Recompile]
    entries: list[Entry]

    @property
    def graphs(self) -> list[Graph]:
        return [entry.graph for entry in self.entries if entry.graph]

    @property
    def guards(self) -> list[Guard]:
        return [guard for entry in self.entries for guard in entry.guards]

    @property
    def fallbacks(self) -> list[Break]:
        return [each for each in self.breaks if each.kind == "fallback"]

    @property
    def summary(self) -> str:
        counts = {
            "graph": len(self.graphs),
            "recompile": len(self.recompiles),
            "graph break": len(self.breaks) - len(self.fallbacks),
            "fallback": len(self.fallbacks),
        }
        return ", ".join(counted(count, noun) for noun, count in counts.items())


@dataclass
class Function(_Findings):
    name: str
    location: Location
    package: str  # the third party's that it belongs to, if any
    breaks: list[Break]
    recompiles: list[Recompile]
    python_loops: list[Break]
    loop_exits: list[Break]
    entries: list[Entry]
    seconds: Seconds
    comparison: Comparison | None = None  # of its runs since both sides were timed

    @property
    def captured_lines(self) -> set[tuple[str, int]]:
        """By file and number, with those of the functions that were traced into it."""
        work = [x for graph in self.graphs for x in graph.operations] + self.guards
        loops = {(self.location.file, line) for graph in self.graphs for line in graph.loop_lines}
        return loops | {(at.file, at.line) for each in work if (at := each.location)}

    @property
    def findings(self) -> list[Break]:
        return self.breaks + self.python_loops + self.loop_exits


@dataclass
class Check:
    """The outcome of `--check`. `skipped` counts, by reason, what could not be compared."""

    calls: int = 0
    compared: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    difference: str | None = None


class Report(_Findings):
    """The functions that a call or a program used, worst first. Print it to read it.

    `graphs`, `guards`, `breaks` and `recompiles` gather those of all the functions. `breaks`
    includes the `fallbacks`. `result` is what the explained call returned.
    """

    def __init__(self, functions: list[Function], seconds: Seconds, lines: list[Line]) -> None:
        self.functions, self.seconds, self.lines = functions, seconds, lines
        self.entries = [entry for function in functions for entry in function.entries]
        self.breaks = [each for function in functions for each in function.breaks]
        self.recompiles = [each for function in functions for each in function.recompiles]
        self.comparison: Comparison | None = None
        self.obstacle: str | None = None  # why nothing could be translated
        self.check: Check | None = None
        self.result: Any = None
        self.program = ""  # the text of its program, if the call was of a function in AST mode

    @property
    def headline(self) -> str:
        if self.functions:
            return f"{counted(len(self.functions), 'function')}: {self.summary}"
        if self.obstacle:
            return f"Nothing was translated, because {self.obstacle}."
        return "It ran as one program, in AST mode." if self.program else "Nothing was translated."

    def to_text(self, verbose: bool = False) -> str:
        """`verbose` adds the routine guards, every graph in full, and the generated C."""
        from .terminal import render

        return render(self, verbose).plain

    def to_json(self) -> str:
        import json

        document = {
            "version": JSON_VERSION,
            "functions": self.functions,
            "seconds": self.seconds,
            "comparison": self.comparison,
            "lines": self.lines,
            "obstacle": self.obstacle,
            "check": self.check,
        }
        return json.dumps(document, indent=2, default=dataclasses.asdict)

    def to_html(self) -> str:
        """One page that needs no other file."""
        from .page import whole_page

        return whole_page(self)

    def __repr__(self) -> str:
        return self.to_text()

    def __rich__(self) -> object:
        from .terminal import render

        return render(self, verbose=False)

    def _repr_html_(self) -> str:
        from .page import fragment

        return fragment(self)
