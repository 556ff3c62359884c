"""Nodes in program order, cut into segments by the checkpoints that a failing node leaves by.

Nothing a plan does is seen until it ends, except a write to memory that already existed. So a
node that fails can hand Python any earlier state, as long as no such write came in between.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from .arrays import DTYPES, Array, Buffer, DType, dense_strides
from .symbolic import Int, Shape, SymInt, hint


class Assumptions(Protocol):
    """Answers from the traced call, and sees to it that they hold whenever the graph runs."""

    def equal(self, a: Int, b: Int) -> bool: ...
    def at_least(self, a: Int, b: Int) -> bool: ...
    def must_equal(self, a: Int, b: Int) -> bool: ...
    def known_from(self, value: Int) -> int: ...
    def late(self, stage: Stage, example: Any, label: str) -> Any: ...
    def late_size(self, source: Any, axis: int | None, likely: int) -> SymInt: ...
    def floor_divide(self, a: Int, b: Int) -> Int: ...
    def pin_loop(self, ufunc: Any, index: int, address: int) -> None: ...
    def can_write(self, origin: Any) -> bool: ...
    def is_aligned(self, origin: Any, alignment: int) -> bool: ...
    def may_overlap(self, a: Any, b: Any) -> bool: ...
    def input(self, value: object) -> Any: ...
    def boxed(self, value: Int) -> Any: ...


class Place(NamedTuple):
    """Where NumPy's warning would say that an operation is."""

    filename: str
    line: int
    globals: Any


class Note(NamedTuple):
    """One chance of a floating-point warning. The nodes of one NumPy call share it."""

    number: int
    operation: str
    errors: int  # a bit for each kind that NumPy reports here
    place: Place
    policy: int | None  # see `fperrors`; None for that of the graph's caller


class Build:
    """Makes a Python object, or has an effect, from inputs, arrays and other builds."""

    __slots__ = ("args", "kind")

    def __init__(self, kind: str, *args: Any) -> None:
        self.kind, self.args = kind, args


class Exit(NamedTuple):
    """A way out of the graph: the builds that must run, and what Python is then given."""

    builds: list[Build]
    result: Any  # None to have Python run from where the graph began
    returns: bool
    nodes: int  # how many come before it
    notes: int


class Maker:
    """One use of a tensor operation, which the nodes that it adds have in common."""

    __slots__ = ("is_update", "name", "update")

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_update = False  # of a parameter, by an optimiser
        self.update: object = None  # shared by the operations of an update that is worth moving


class Node:
    __slots__ = (
        "after_write",
        "can_fail",
        "inputs",
        "line",
        "maker",
        "note",
        "op",
        "outputs",
        "shows",
        "stage",
        "work",
    )

    def __init__(
        self, op: Any, inputs: Sequence[Array], outputs: Sequence[Array], note: Note | None
    ) -> None:
        self.op, self.inputs, self.outputs, self.note = op, inputs, outputs, note
        self.maker: Maker | None = None
        self.line: Any = None  # the user's, for reports
        self.stage: Stage | None = None  # set if later nodes need what it finds out
        self.can_fail = False
        self.shows = False  # it writes memory that is older than its segment
        self.after_write = False  # it or an earlier node of its segment does
        self.work = 0  # roughly, the operations on elements that a trace has seen up to here

    def __repr__(self) -> str:
        return f"{list(self.outputs)} = {self.op}{list(self.inputs)}"


class Stage:
    """A point in the plan after which more is known, and where the guards on that are checked.

    It begins with the next node. If that is an effect, which a failed check must not go back
    over, it is `deferred`: it gets a node of its own when something is first computed from it.
    """

    def __init__(
        self, graph: Graph, guess: Any, is_predictable: bool, deferred: Any = None
    ) -> None:
        self.graph, self.guess, self.is_predictable = graph, guess, is_predictable
        self._op, self.position = deferred, len(graph.nodes)

    def begins_at(self, node: Node) -> bool:
        return self._op is None or node.op is self._op

    def reach(self) -> int:
        """The position of its node."""
        nodes = self.graph.nodes
        if self._op and (self.position >= len(nodes) or nodes[self.position].op is not self._op):
            self.graph.add(self._op, [], [self.graph.no_array()], can_fail=True, stage=self)
            self.position = len(nodes) - 1
        return self.position


class NeedsCheckpoint(Exception):
    """A node that can fail has no state to go back to."""


class Graph:
    """Without `locate` it stands for no Python code, so a node that fails raises its own error."""

    def __init__(
        self,
        assume: Assumptions,
        errors_may_raise: bool = False,
        locate: Callable[[], Place] | None = None,
    ) -> None:
        self.assume, self.errors_may_raise, self.locate = assume, errors_may_raise, locate
        self.can_restart = locate is not None
        # Both are None until the traced code changes `np.errstate`. See `fperrors`.
        self.policy: int | None = None
        self.callers_policy: int | None = None
        self.maker: Maker | None = None  # tensor operations issue no floating-point warnings
        self.trains = False  # it holds a backward pass or an optimiser's step
        self.is_trusting = False
        self.strategy: Any = None  # which passes to run; None for all that help
        self.storages: dict[Buffer, Any] = {}  # where the storage of each input tensor is found
        self.find_line: Callable[[], Any] = lambda: None
        self.before_node: Callable[[Node], None] | None = None
        self.keeps_gil = False  # so that no other thread comes between its reads and its effects
        self.nodes: list[Node] = []
        self.notes: list[Note] = []
        self.checkpoints: list[Exit] = []
        self._same_size: dict[Int, Int] = {}

    @property
    def needs_checkpoint(self) -> bool:
        start = self.checkpoints[-1].nodes if self.checkpoints else 0
        return self.can_restart and len(self.nodes) > start and self.nodes[-1].after_write

    @contextlib.contextmanager
    def trusting(self, is_trusting: bool) -> Iterator[None]:
        """Add nodes that need no way back, such as a backward pass over indices already checked.

        Should one fail after a write, the plan raises its error.
        """
        before, self.is_trusting = self.is_trusting, is_trusting
        try:
            yield
        finally:
            self.is_trusting = before

    def mark(self) -> tuple[int, ...]:
        return len(self.nodes), len(self.notes), len(self.checkpoints), len(self._same_size)

    def truncate(self, mark: tuple[int, ...]) -> None:
        del self.nodes[mark[0] :], self.notes[mark[1] :], self.checkpoints[mark[2] :]
        while len(self._same_size) > mark[3]:
            self._same_size.popitem()

    def note(self, operation: str, errors: int = 15) -> Note | None:
        is_ignored = self.policy is not None and not self.policy & errors
        if self.maker or self.locate is None or is_ignored:
            return None
        self.notes.append(Note(len(self.notes), operation, errors, self.locate(), self.policy))
        return self.notes[-1]

    def add(
        self,
        op: Any,
        inputs: Sequence[Array],
        outputs: Sequence[Array],
        note: Note | None = None,
        can_fail: bool = False,
        *,
        has_effects: bool = False,
        stage: Stage | None = None,
    ) -> None:
        """A node that `has_effects` changes something other than arrays, such as a generator."""
        node = Node(op, inputs, outputs, note)
        node.stage = stage
        node.maker, node.line = self.maker, self.find_line()
        may_raise = self.errors_may_raise if self.policy is None else self.policy > 15
        node.can_fail = can_fail or (note is not None and may_raise)
        if self.is_trusting and stage is None:
            node.can_fail = False
        node.after_write = self.needs_checkpoint
        if node.can_fail and node.after_write:
            raise NeedsCheckpoint
        if has_effects or any(output.buffer.segment < len(self.checkpoints) for output in outputs):
            node.shows = node.after_write = True
        if self.before_node:
            self.before_node(node)
        self.nodes.append(node)

    def new_array(
        self, dtype: DType, shape: Shape, order: Sequence[int] | None = None, scalar: bool = False
    ) -> Array:
        """An uninitialised array, in C order by default. `scalar` applies if it has no axes."""
        strides = dense_strides(shape, dtype.itemsize, order or range(len(shape)))
        return Array(Buffer(dtype, shape, strides, len(self.checkpoints)), scalar and not shape)

    def no_array(self) -> Array:
        """The output of a node that makes none. It never gets memory."""
        return self.new_array(DTYPES["?"], (), scalar=True)

    def unify(self, a: Int, b: Int) -> bool:
        """Whether two sizes are equal. If so, `canonical` spells them alike from now on."""
        if a == b:
            return True
        if not self.assume.must_equal(a, b):
            return False
        a, b = sorted(map(self.canonical, (a, b)), key=self.assume.known_from)
        # Nodes go by this from where the later of the two is known, so it is checked there.
        # The equalities that imply it may only be checked further on.
        self.assume.must_equal(a, b)
        if isinstance(b, SymInt) and a != b:
            self._same_size[b] = a
        elif isinstance(a, SymInt) and a != b:
            self._same_size[a] = b
        return True

    def canonical(self, size: Int) -> Int:
        while size in self._same_size:
            size = self._same_size[size]
        return size

    def is_one(self, size: Int) -> bool:
        """Whether a size is 1. A size that is not is still free to be 1 in a later call."""
        return hint(size) == 1 and self.assume.equal(size, 1)
