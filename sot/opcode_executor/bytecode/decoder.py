"""Translates each version's bytecode into one neutral instruction set.

A unit is one native instruction, or a few that cannot be split, with its neutral operations.
Between units the simulated stack is laid out exactly as CPython's, so Python can take over there.
"""

from __future__ import annotations

import bisect
import dis
import functools
import opcode
import operator
import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NamedTuple

Operation = tuple[str, Any]
Expansion = Callable[["Decoded", int, "Unit"], list[Operation]]

_VERSION = sys.version_info[:2]
_CACHE, _BEGINS_HANDLER = opcode.opmap["CACHE"], opcode.opmap["PUSH_EXC_INFO"]
_JUMPS = frozenset(opcode.hasjrel)
_ARITHMETIC = [
    bytes([opcode.opmap["BINARY_OP"], number])
    for number, (_, symbol) in enumerate(opcode._nb_ops)  # type: ignore[attr-defined]
    if symbol.removesuffix("=") in ("+", "-", "*", "/", "**", "@")
]
_BACKWARDS = {code for name, code in opcode.opmap.items() if "BACKWARD" in name}
_JOINED_TO_NEXT = {"KW_NAMES", "PRECALL"}
_NEVER_FALLS_THROUGH = {
    *("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"),
    *("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"),
}
_FOR_SLOTS = 2 if _VERSION >= (3, 15) else 1
_WITH_SLOTS = 2 if _VERSION >= (3, 14) else 1
_IMPORT_SHIFT = 2 if _VERSION >= (3, 15) else 0
_COMPARISON_SHIFT = {(3, 11): 0, (3, 12): 4}.get(_VERSION, 5)
_FUNCTION_ATTRIBUTES = {
    1: "__defaults__",
    2: "__kwdefaults__",
    4: "__annotations__",
    8: "__closure__",
    16: "__annotate__",
}
_CONVERSIONS = (None, str, repr, ascii)
_SIGNAL_ERRORS = {"BaseException", "Exception", "KeyboardInterrupt", "TimeoutError"}
_ERRORS_OF_WORK = (
    *("ArithmeticError", "FloatingPointError", "OverflowError", "ZeroDivisionError", "LinAlgError"),
    *("AssertionError", "AttributeError", "ImportError", "NameError", "NotImplementedError"),
    *("IndexError", "KeyError", "LookupError", "StopIteration", "TypeError", "ValueError"),
    *("AxisError", "MemoryError", "Warning"),
)
_ONLY_READS = {"DICT_MERGE", "BINARY_OP", "RETURN_VALUE"}  # as do `**locals()` and `% locals()`
_NULL, _POP = ("null", None), ("pop", None)


class Native(NamedTuple):
    name: str
    arg: int
    caches: int
    position: int


class Unit:
    __slots__ = ("end", "falls_through", "natives", "operations", "position", "target")

    def __init__(self, position: int, end: int, natives: list[Native]) -> None:
        self.position, self.end, self.natives = position, end, natives
        last = natives[-1]
        self.falls_through = last.name not in _NEVER_FALLS_THROUGH
        self.target: int | None = None
        if opcode.opmap[last.name] in _JUMPS:
            self.target = end + (-last.arg if "BACKWARD" in last.name else last.arg)
        self.operations: list[Operation] = []

    @property
    def name(self) -> str:
        return self.natives[-1].name

    @property
    def attribute_read(self) -> str | None:
        return dict(self.operations).get("get_attribute")

    def stack_effect(self, jump: bool) -> int:
        codes = ((opcode.opmap[native.name], native.arg) for native in self.natives)
        return sum(
            dis.stack_effect(code, arg if _takes_argument(code) else None, jump=jump)
            for code, arg in codes
        )


def _takes_argument(code: int) -> bool:
    return code in opcode.hasarg if _VERSION >= (3, 12) else code >= opcode.HAVE_ARGUMENT  # type: ignore[attr-defined, unused-ignore]


def count_caches(name: str) -> int:
    """How many code units the interpreter keeps for itself after this instruction."""
    counts: Any = opcode._inline_cache_entries  # type: ignore[attr-defined, unused-ignore]
    return int(counts.get(name, 0) if _VERSION >= (3, 13) else counts[opcode.opmap[name]])


def has_loop(code: CodeType) -> bool:
    return not _BACKWARDS.isdisjoint(code.co_code[::2])


def does_arithmetic(code: CodeType) -> bool:
    """Without decoding it, and so now and then wrongly."""
    return any(map(code.co_code.__contains__, _ARITHMETIC))


def may_add_to_locals(code: CodeType) -> bool:
    """Before 3.13 a frame has one dict for `locals()`, which keeps what is put into it."""
    if _VERSION >= (3, 13) or {"locals", "vars"}.isdisjoint(code.co_names):
        return False
    steps = [x for x in dis.get_instructions(code) if x.opname not in ("PRECALL", "EXTENDED_ARG")]
    return any(
        (load.opname, call.opname, call.arg) == ("LOAD_GLOBAL", "CALL", 0)
        and load.argval in ("locals", "vars")
        and use.opname not in _ONLY_READS
        for load, call, use in zip(steps, steps[1:], steps[2:], strict=False)
    )


class Decoded:
    """A code object's instructions, decoded when first needed. It keeps no reference to it."""

    def __init__(self, code: CodeType) -> None:
        self.copy = code.replace()  # a call outlives its code if that assigns to `__code__`
        self.raw, self.constants, self.names = code.co_code, code.co_consts, code.co_names
        own_cells = (name for name in code.co_cellvars if name not in code.co_varnames)
        self.slot_names = (*code.co_varnames, *own_cells, *code.co_freevars)
        self.locations = list(code.co_positions())
        self.handlers = dis.Bytecode(code).exception_entries if code.co_exceptiontable else []  # type: ignore[attr-defined]
        self.has_loop = has_loop(code)
        self._units: dict[int, Unit] = {}

    def unit(self, position: int) -> Unit:
        if (unit := self._units.get(position)) is None:
            unit = self._units[position] = self._decode(position)
        return unit

    def all_units(self) -> list[Unit]:
        units = [self.unit(0)]
        while units[-1].end * 2 < len(self.raw):
            units.append(self.unit(units[-1].end))
        return units

    def line(self, position: int) -> int:
        return self.locations[self.unit(position).natives[-1].position][0] or 0

    def span(self, position: int) -> Any:
        """The lines and columns of the unit's source, or None where Python has kept none."""
        location = self.locations[self.unit(position).natives[-1].position]
        return None if None in location else location

    def handler(self, position: int) -> Any:
        """The exception table's entry for a unit, if any. Its offsets are in bytes."""
        if not self.handlers:
            return None
        offset = 2 * self.unit(position).natives[-1].position
        entry = self.handlers[bisect.bisect(self.handlers, (offset + 1,)) - 1]  # they are in order
        return entry if entry.start <= offset < entry.end else None

    @functools.cached_property
    def catches(self) -> bool:
        return _BEGINS_HANDLER in self.raw[::2]

    def has_cleanup(self, position: int) -> bool:
        """Whether an exception here would run an `except`, a `finally` or an `__exit__`."""
        return any(unit.name == "PUSH_EXC_INFO" for unit in self._handlers_around(position))

    def has_except(self, position: int) -> bool:
        """Whether an exception here would meet an `except` clause."""
        for unit in self._handlers_around(position):
            if unit.name == "PUSH_EXC_INFO":
                unit = self.unit(unit.end)
                if unit.name == "POP_TOP":  # a bare one
                    return True
                while unit.name.startswith(("LOAD", "BUILD_TUPLE")):
                    unit = self.unit(unit.end)
                if unit.name == "CHECK_EXC_MATCH":
                    return True
        return False

    def scopes(self, position: int) -> list[int]:
        """The handlers of the `try` and `with` statements around a position, innermost first."""
        return [x.position for x in self._handlers_around(position) if x.name == "PUSH_EXC_INFO"]

    def is_with(self, handler: int) -> bool:
        return self.unit(self.unit(handler).end).name == "WITH_EXCEPT_START"

    def expects_signal(self, handler: int) -> bool:
        """Whether it catches more than the errors of the work in it, as far as names tell."""
        if self.is_with(handler):
            return "suppress" in self.names and not _SIGNAL_ERRORS.isdisjoint(self.names)
        unit = self.unit(self.unit(handler).end)
        while unit.name != "POP_TOP":  # which begins a bare `except`
            names: list[str] = []
            while unit.name.startswith(("LOAD", "BUILD_TUPLE", "NOP")):
                if unit.name.startswith("LOAD"):
                    name = getattr(loaded := unit.operations[0][1], "__name__", loaded)
                    names[len(names) - (unit.name == "LOAD_ATTR") :] = [str(name)]
                unit = self.unit(unit.end)
            if unit.name != "CHECK_EXC_MATCH":
                return False
            if not all(name.endswith(_ERRORS_OF_WORK) for name in names):
                return True
            unit = self.unit(self.unit(unit.end).target or 0)
        return True

    def _handlers_around(self, position: int) -> Iterator[Unit]:
        """The first instruction of each, innermost first."""
        while (entry := self.handler(position)) is not None:
            yield self.unit(position := entry.target // 2)

    def starts_loop(self, position: int) -> bool:
        unit = self.unit(position)
        return unit.name == "GET_ITER" and self.unit(unit.end).name == "FOR_ITER"

    def delegates(self, position: int) -> bool:
        """Whether a generator that is to go on from here is in a `yield from`."""
        native = self.unit(position).natives[-1]
        return native.name == "RESUME" and native.arg & 3 == 2

    def skip_loop_cleanup(self, position: int) -> int:
        """FOR_ITER leaves by jumping over these instructions, so nothing can stop among them."""
        if self.unit(position).name == "END_FOR":
            position = self.unit(position).end
            if _VERSION >= (3, 13):
                position = self.unit(position).end
        return position

    def _decode(self, start: int) -> Unit:
        raw, position, arg, natives = self.raw, start, 0, []
        while True:
            name, end = opcode.opname[raw[2 * position]], position + 1
            arg |= raw[2 * position + 1]
            while 2 * end < len(raw) and raw[2 * end] == _CACHE:
                end += 1
            if name == "EXTENDED_ARG":
                arg <<= 8
            else:
                natives.append(Native(name, arg, end - position - 1, position))
                if name not in _JOINED_TO_NEXT:
                    break
                arg = 0
            position = end
        unit = Unit(start, end, natives)
        expand = _EXPANSIONS.get(name)
        unit.operations = expand(self, arg, unit) if expand else [("unsupported", name)]
        return unit


def _callable_slots(load: Operation, with_null: int) -> list[Operation]:
    """A callable with the NULL that goes beside it. Methods are bound, so there is always one."""
    if not with_null:
        return [load]
    return [load, _NULL] if _VERSION >= (3, 13) else [load, _NULL, ("swap", 2)]


def _binary(arg: int) -> list[Operation]:
    symbol = opcode._nb_ops[arg][1]  # type: ignore[attr-defined]
    return [("get_item", None)] if symbol == "[]" else [("binary", symbol)]


def _compare(arg: int) -> list[Operation]:
    operations: list[Operation] = [("binary", opcode.cmp_op[arg >> _COMPARISON_SHIFT])]
    return [*operations, ("to_bool", None)] if _VERSION >= (3, 13) and arg & 16 else operations


def _call(code: Decoded, arg: int, unit: Unit) -> list[Operation]:
    first = unit.natives[0]
    return [("call", (arg, code.constants[first.arg] if first.name == "KW_NAMES" else ()))]


def _call_unpacking(arg: int) -> list[Operation]:
    has_keywords_slot = _VERSION >= (3, 14) or arg & 1
    return [*[_NULL] * (not has_keywords_slot), ("call_unpacking", None)]


def _make_function(arg: int) -> list[Operation]:
    flags = [flag for flag in (8, 4, 2, 1) if arg & flag and _VERSION < (3, 13)]
    return [("make_function", None), *(("set_function", _FUNCTION_ATTRIBUTES[f]) for f in flags)]


def _intrinsic(arg: int) -> list[Operation]:
    name = opcode._intrinsic_1_descs[arg]  # type: ignore[attr-defined]
    known = {
        "INTRINSIC_UNARY_POSITIVE": ("unary", operator.pos),
        "INTRINSIC_LIST_TO_TUPLE": ("list_to_tuple", None),
    }
    if name == "INTRINSIC_STOPITERATION_ERROR":  # done on leaving the generator, as in 3.11
        return []
    return [known.get(name, ("unsupported", name))]


def _load_attribute(code: Decoded, arg: int, unit: Unit) -> list[Operation]:
    if _VERSION == (3, 11):
        return _callable_slots(("get_attribute", code.names[arg]), unit.name == "LOAD_METHOD")
    return _callable_slots(("get_attribute", code.names[arg >> 1]), arg & 1)


def _jump_if(code: Decoded, arg: int, unit: Unit) -> list[Operation]:
    if unit.name.endswith("NONE"):
        test = [("constant", None), ("is", "NOT_NONE" in unit.name)]
        return [*test, ("branch", (True, unit.target))]
    return [("branch", (unit.name.endswith("TRUE"), unit.target))]


def _format_value(arg: int) -> list[Operation]:
    if not arg & 4:
        return [("convert", _CONVERSIONS[arg & 3]), ("constant", ""), ("format", None)]
    return [("swap", 2), ("convert", _CONVERSIONS[arg & 3]), ("swap", 2), ("format", None)]


def _fixed(*operations: Operation) -> Expansion:
    return lambda code, arg, unit: list(operations)


def _with_arg(name: str) -> Expansion:
    return lambda code, arg, unit: [(name, arg)]


def _with_name(name: str) -> Expansion:
    return lambda code, arg, unit: [(name, code.names[arg])]


def _from_arg(expand: Callable[[int], list[Operation]]) -> Expansion:
    return lambda code, arg, unit: expand(arg)


def _two_slots(first: str, second: str) -> Expansion:
    return _from_arg(lambda arg: [(first, arg >> 4), (second, arg & 15)])


def _add_to(method: Any, count: int = 1) -> Expansion:
    return _from_arg(lambda arg: [("add_to", (method, count, arg))])


_SPELLINGS: dict[str, Expansion] = {
    "NOP RESUME NOT_TAKEN COPY_FREE_VARS": _fixed(),
    "POP_TOP END_FOR POP_ITER": lambda code, arg, unit: [_POP] * -unit.stack_effect(False),
    "PUSH_NULL": _fixed(_NULL),
    "COPY": _with_arg("copy"),
    "SWAP": _with_arg("swap"),
    "LOAD_CONST": lambda code, arg, unit: [("constant", code.constants[arg])],
    "LOAD_SMALL_INT": _with_arg("constant"),
    "LOAD_COMMON_CONSTANT": _from_arg(lambda arg: [("constant", opcode._common_constants[arg])]),  # type: ignore[attr-defined]
    "LOAD_ASSERTION_ERROR": _fixed(("constant", AssertionError)),
    "LOAD_FAST LOAD_FAST_BORROW LOAD_FAST_CHECK LOAD_CLOSURE": _with_arg("load"),
    "LOAD_FAST_AND_CLEAR": _with_arg("take"),
    "STORE_FAST": _with_arg("store"),
    "DELETE_FAST": _from_arg(lambda arg: [("load", arg), _POP, _NULL, ("store", arg)]),
    "LOAD_FAST_LOAD_FAST LOAD_FAST_BORROW_LOAD_FAST_BORROW": _two_slots("load", "load"),
    "STORE_FAST_LOAD_FAST": _two_slots("store", "load"),
    "STORE_FAST_STORE_FAST": _two_slots("store", "store"),
    "MAKE_CELL": _with_arg("make_cell"),
    "LOAD_DEREF": _with_arg("load_cell"),
    "STORE_DEREF": _with_arg("store_cell"),
    "DELETE_DEREF": _from_arg(lambda arg: [("load_cell", arg), _POP, _NULL, ("store_cell", arg)]),
    "LOAD_GLOBAL": lambda code, arg, unit: _callable_slots(
        ("load_global", code.names[arg >> 1]), arg & 1
    ),
    "STORE_GLOBAL": _with_name("store_global"),
    "DELETE_GLOBAL": lambda code, arg, unit: [_NULL, ("store_global", code.names[arg])],
    "LOAD_ATTR LOAD_METHOD": _load_attribute,
    "STORE_ATTR": _with_name("set_attribute"),
    "DELETE_ATTR": lambda code, arg, unit: [_NULL, ("swap", 2), ("set_attribute", code.names[arg])],
    "LOAD_SUPER_ATTR": lambda code, arg, unit: [
        ("super", bool(arg & 2)),
        *_callable_slots(("get_attribute", code.names[arg >> 2]), arg & 1),
    ],
    "LOAD_SPECIAL": _from_arg(
        lambda arg: [("get_special", opcode._special_method_names[arg]), _NULL]  # type: ignore[attr-defined]
    ),
    "BEFORE_WITH": _fixed(("copy", 1), ("get_special", "__exit__"), ("swap", 2), ("enter", None)),
    "BINARY_OP": _from_arg(_binary),
    "COMPARE_OP": _from_arg(_compare),
    "IS_OP": _with_arg("is"),
    "CONTAINS_OP": _with_arg("contains"),
    "UNARY_NEGATIVE": _fixed(("unary", operator.neg)),
    "UNARY_POSITIVE": _fixed(("unary", operator.pos)),
    "UNARY_INVERT": _fixed(("unary", operator.invert)),
    "UNARY_NOT": _fixed(("to_bool", None), ("constant", False), ("is", False)),
    "TO_BOOL": _fixed(("to_bool", None)),
    "CALL_INTRINSIC_1": _from_arg(_intrinsic),
    "BINARY_SUBSCR": _fixed(("get_item", None)),
    "STORE_SUBSCR": _fixed(("set_item", None)),
    "DELETE_SUBSCR": _fixed(("delete_item", None)),
    "BINARY_SLICE": _fixed(("build_slice", 2), ("get_item", None)),
    "STORE_SLICE": _fixed(("build_slice", 2), ("set_item", None)),
    "BUILD_SLICE": _with_arg("build_slice"),
    "BUILD_TUPLE": _with_arg("build_tuple"),
    "BUILD_LIST": _with_arg("build_list"),
    "BUILD_SET": _with_arg("build_set"),
    "BUILD_MAP": _with_arg("build_dict"),
    "BUILD_CONST_KEY_MAP": _with_arg("build_dict_with_keys"),
    "BUILD_STRING": _with_arg("build_string"),
    "LIST_TO_TUPLE": _fixed(("list_to_tuple", None)),
    "LIST_APPEND": _add_to(list.append),
    "LIST_EXTEND": _add_to(list.extend),
    "SET_ADD": _add_to(set.add),
    "SET_UPDATE": _add_to(set.update),
    "MAP_ADD": _add_to(dict.__setitem__, 2),
    "DICT_UPDATE": _from_arg(lambda arg: [("merge_dict", (arg, True))]),
    "DICT_MERGE": _from_arg(lambda arg: [("merge_dict", (arg, False))]),
    "UNPACK_SEQUENCE": _from_arg(lambda arg: [("unpack", (arg, None))]),
    "UNPACK_EX": _from_arg(lambda arg: [("unpack", (arg & 255, arg >> 8))]),
    "FORMAT_VALUE": _from_arg(_format_value),
    "FORMAT_SIMPLE": _fixed(("constant", ""), ("format", None)),
    "FORMAT_WITH_SPEC": _fixed(("format", None)),
    "CONVERT_VALUE": _from_arg(lambda arg: [("convert", _CONVERSIONS[arg])]),
    "JUMP_FORWARD JUMP_BACKWARD JUMP_BACKWARD_NO_INTERRUPT": lambda code, arg, unit: [
        ("jump", unit.target)
    ],
    " ".join(name for name in opcode.opmap if name.startswith("POP_JUMP")): _jump_if,
    "JUMP_IF_TRUE_OR_POP JUMP_IF_FALSE_OR_POP": lambda code, arg, unit: [
        ("branch_or_pop", ("TRUE" in unit.name, unit.target))
    ],
    "GET_ITER GET_YIELD_FROM_ITER": _fixed(("iterate", None), *[_NULL] * (_FOR_SLOTS - 1)),
    "FOR_ITER": lambda code, arg, unit: [
        ("next", (_FOR_SLOTS, unit.target, unit.stack_effect(True)))
    ],
    "CALL": _call,
    "CALL_KW": _from_arg(lambda arg: [("call", (arg, None))]),
    "CALL_FUNCTION_EX": _from_arg(_call_unpacking),
    "MAKE_FUNCTION": _from_arg(_make_function),
    "SET_FUNCTION_ATTRIBUTE": _from_arg(lambda arg: [("set_function", _FUNCTION_ATTRIBUTES[arg])]),
    "RETURN_VALUE": _fixed(("return", None)),
    "RETURN_CONST": lambda code, arg, unit: [("constant", code.constants[arg]), ("return", None)],
    "RETURN_GENERATOR": _fixed(("constant", None), ("yield", None)),
    "YIELD_VALUE": _fixed(("yield", None)),
    "SEND": lambda code, arg, unit: [("send", (_FOR_SLOTS, unit.target, _VERSION == (3, 11)))],
    "END_SEND": lambda code, arg, unit: [("swap", 2), _POP] * _FOR_SLOTS,
    "IMPORT_NAME": lambda code, arg, unit: [("import", code.names[arg >> _IMPORT_SHIFT])],
    "IMPORT_FROM": _with_name("import_from"),
    "RAISE_VARARGS": _with_arg("raise"),
    "RERAISE": _fixed(("raise_again", None)),
    "PUSH_EXC_INFO": _fixed(("begin_handling", None)),
    "POP_EXCEPT": _fixed(("end_handling", None)),
    "CHECK_EXC_MATCH": _fixed(("match_exception", None)),
    "WITH_EXCEPT_START": _fixed(("exit_with_exception", _WITH_SLOTS)),
    "MATCH_SEQUENCE": _fixed(("match_kind", "sequence")),
    "MATCH_MAPPING": _fixed(("match_kind", "mapping")),
    "MATCH_KEYS": _fixed(("match_keys", None)),
    "MATCH_CLASS": _with_arg("match_class"),
    "GET_LEN": _fixed(("length", None)),
}
_EXPANSIONS = {name: expand for names, expand in _SPELLINGS.items() for name in names.split()}
