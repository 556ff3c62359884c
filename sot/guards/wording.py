"""An entry's guards as Python that a user can read, and what was found where one failed."""

from __future__ import annotations

import functools
import re
import types
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._cfast.machine.guards import GuardOp
from .._events import Where
from .._missing import MISSING
from .sources import CONSTANT, INT_CONSTANT, ROOT, Source, show

_FLAGS = {0x1: "c_contiguous", 0x2: "f_contiguous", 0x100: "aligned", 0x400: "writeable"}
_RELATIONS = {
    GuardOp.IS: "is",
    GuardOp.IS_NOT: "is not",
    GuardOp.IS_REFERENT: "is",
    GuardOp.EQUALS: "==",
    GuardOp.INT_EQUAL: "==",
    GuardOp.INT_UNEQUAL: "!=",
    GuardOp.INT_AT_LEAST: ">=",
}
_DEFINITIONS = (type, types.ModuleType, types.CodeType, weakref.ref, type(MISSING))
_MACHINERY = re.compile(
    r"lookup\(|\.__(mro|closure|defaults|kwdefaults|code|globals|builtins)__"  # Python's
    r"|\._(view|node|storage|\w+_hooks)\b"  # of tensors and layers
    r"|an object of type|\b_\w+\(|modes\w*\("  # the tracer's
)
_TENSOR_PART = re.compile(r"(.*)\._(array|stop_gradient)")
_LAYER_PART = re.compile(r"(.*)\._(?:sub_layers|parameters|buffers)\['(\w+)'\]")
_BOUNDS = re.compile(r"\.shape\[|\.strides\[|\d{10}")  # that slices fit, and that ints do


class Claim(NamedTuple):
    """One thing that a guard asks, such as `x.dtype == float32`.

    A `routine` one is about which functions, classes and modules the code uses, or follows from
    the others, so it seldom fails.
    """

    subject: str
    relation: str
    expected: str
    where: Where | None
    op: GuardOp | str
    routine: bool = False
    fixed: bool = True  # whether `expected` is a constant

    def __str__(self) -> str:
        if self.expected == "MISSING":
            return f"{self.subject} is {'not ' * (self.relation == 'is')}defined"
        return f"{self.subject} {self.relation} {self.expected}".rstrip()


class Failure(NamedTuple):
    claim: Claim
    actual: str
    passed: int = 0  # how many rows came before it

    def then(self, others: list[Failure]) -> list[Failure]:
        return [self, *(each for each in others if each.claim.subject != self.claim.subject)]

    def __str__(self) -> str:
        return f"{self.claim} failed" + f": it is {self.actual}" * bool(self.actual)


def _tuple(items: Sequence[object]) -> str:
    return f"({', '.join(map(str, items))}{',' * (len(items) == 1)})"


def _operands(row: Source) -> tuple[Any, ...]:
    """With the one that varies first."""
    is_reversed = row.op in _RELATIONS and row.args[0].op == INT_CONSTANT
    return row.args[::-1] if is_reversed else row.args


Reader = Callable[[Any], str]  # what a claim's subject is, given the value of the check's first


class GuardList:
    """The rows of a finished guard program. `aliases` has the source's names for some paths."""

    def __init__(
        self,
        function: str,
        rows: list[Source],
        lines: Mapping[Source, Any],
        aliases: Mapping[str, str],
    ) -> None:
        self.function, self.rows, self.lines, self.aliases = function, rows, lines, aliases

    def _shorten(self, path: str) -> str:
        """Spell a path as the function's source would."""
        own = re.escape(self.function)
        if match := re.fullmatch(rf"{own}\.__(?:globals|builtins)__\['(\w+)'\]", path):
            return match[1]
        if match := re.fullmatch(r"(.*)\.__class__", path):
            return f"type({match[1]})"
        if match := _TENSOR_PART.fullmatch(path):
            return match[1] + {"array": "", "stop_gradient": ".stop_gradient"}[match[2]]
        if match := _LAYER_PART.fullmatch(path):
            return (
                f"{match[1]}.{match[2]}" if match[2].isidentifier() else f"{match[1]}[{match[2]}]"
            )
        if path.startswith("("):  # arithmetic
            path = re.sub(r"([%/]) \((\w+)\)", r"\1 \2", path.replace("+ -", "- "))
        return self.aliases.get(path, path)

    def name(self, source: Source) -> str:
        return source.text(self._shorten)

    def _claims_of(self, row: Source) -> Iterator[tuple[Claim, Reader]]:
        claim = functools.partial(Claim, where=self.lines.get(row), op=row.op)
        if row.op == GuardOp.ARRAY:
            yield from self._array_claims(row, claim)
        elif row.op in _RELATIONS:
            yield self._relation(row, claim)
        elif row.op in (GuardOp.HAS_TYPE, GuardOp.UNBOX):
            cls = int if row.op == GuardOp.UNBOX else row.args[1].value
            subject = f"type({self.name(row.args[0])})"
            routine = row.args[0].op == GuardOp.CALL or bool(_MACHINERY.search(subject))
            routine = routine or not issubclass(cls, int | float | complex | np.generic)
            yield claim(subject, "is", show(cls), routine=routine), lambda x: show(type(x))
        elif row.op in (GuardOp.HAS_SHAPE, GuardOp.HAS_STRIDES):
            field = "shape" if row.op == GuardOp.HAS_SHAPE else "strides"
            subject, sizes = f"{self.name(row.args[0])}.{field}", list(map(self.name, row.args[1]))
            sizes = ["any" if x == f"{subject}[{axis}]" else x for axis, x in enumerate(sizes)]
            fixed = all(size.op == INT_CONSTANT for size in row.args[1])
            yield (
                claim(subject, "==", _tuple(sizes), routine=field == "strides", fixed=fixed),
                lambda x: str(getattr(x, field)),
            )
        elif row.op == GuardOp.HAS_KEYS:
            subject = f"tuple({self.name(row.args[0])})"
            yield claim(subject, "==", self.name(row.args[1])), lambda x: show(tuple(dict.keys(x)))
        else:
            is_check = isinstance(row.op, int) and row.op >= GuardOp.IS
            text = self.name(row) + " succeeds" * (not is_check)
            routine = row.op not in (GuardOp.DISJOINT, GuardOp.ALL_DISJOINT)
            yield claim(text, "", "", routine=routine, fixed=False), lambda x: ""

    def _relation(self, row: Source, claim: Callable[..., Claim]) -> tuple[Claim, Reader]:
        subject, expected = _operands(row)
        left, right = self.name(subject), self.name(expected)
        relation = _RELATIONS[row.op]  # type: ignore[index]
        fixed, is_identity = expected.op in (CONSTANT, INT_CONSTANT), relation.startswith("is")
        if row.op == GuardOp.INT_AT_LEAST:
            relation = relation if subject is row.args[0] else "<="
            routine = bool(_BOUNDS.search(f"{left} {right}"))
        elif isinstance(expected.value, _DEFINITIONS) or callable(expected.value):
            routine = True
        elif row.op == GuardOp.EQUALS and subject.op == GuardOp.CLASS_ATTRIBUTE:
            routine = False
        else:
            is_unaliased = relation == "is not" and not fixed
            routine = is_unaliased or bool(_MACHINERY.search(f"{left} {right}"))
        # What an object is does not say why it is, or is not, the same as another.
        read = (lambda x: "") if is_identity and not fixed else show
        return claim(left, relation, right, routine=routine, fixed=fixed), read

    def _array_claims(
        self, row: Source, claim: Callable[..., Claim]
    ) -> Iterator[tuple[Claim, Reader]]:
        array, (rank, mask, flags) = self.name(row.args[0]), row.args[2]
        yield claim(f"type({array})", "is", "ndarray", routine=True), lambda x: show(type(x))
        yield claim(f"{array}.dtype", "==", show(row.args[1].value)), lambda x: show(x.dtype)
        yield claim(f"{array}.ndim", "==", str(rank), routine=True), lambda x: str(x.ndim)
        for bit, flag in _FLAGS.items():
            if mask & bit:
                subject, wanted = f"{array}.flags.{flag}", str(bool(flags & bit))
                reader = functools.partial(lambda flag, x: str(getattr(x.flags, flag)), flag)
                yield claim(subject, "is", wanted, routine=True), reader

    @functools.cached_property
    def claims(self) -> list[Claim]:
        checks = (row for row in self.rows if row in self.lines)
        found: dict[str, Claim] = {}
        for claim, _ in (pair for row in checks for pair in self._claims_of(row)):
            found.setdefault(str(claim), claim)
        return list(found.values())

    def failure(self, state: Sequence[Any], values: list[Any]) -> Failure | None:
        """The claim that a state fails, given the values of the rows that it passed."""
        if len(values) == len(self.rows):
            return None
        row, value = self.rows[len(values)], None
        if isinstance(subject := _operands(row)[0], Source):
            if subject.op == ROOT:
                value = state[subject.args[0]]
            else:
                value = (
                    subject.value
                    if isinstance(subject.op, str)
                    else values[self.rows.index(subject)]
                )
        claims = list(self._claims_of(row))
        for claim, read in claims:
            actual = "not defined" if value is MISSING else read(value)
            if actual != claim.expected or claim.relation not in ("is", "=="):
                return Failure(claim, actual, len(values))
        is_namesake = len(claims) == 1 and actual
        return Failure(
            claims[0][0], "another object of that name" if is_namesake else "", len(values)
        )

    def contradicted_by(self, others: list[Claim]) -> list[Failure]:
        """Its claims for which the others expect something else."""
        wanted = {(x.subject, x.relation): x.expected for x in others if x.fixed and not x.routine}
        return [
            Failure(claim, actual)
            for claim in self.claims
            if claim.fixed and claim.relation in ("is", "==")
            if (actual := wanted.get(claim[:2], claim.expected)) != claim.expected
        ]
