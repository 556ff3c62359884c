"""Which attributes and variables a piece of code may read, and which it only writes to."""

from __future__ import annotations

import dis
import enum
import re
import weakref
from types import CodeType

from .source import nested_code

_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_SUPER_ATTR")
_WRITES = ("STORE_", "DELETE_")
# Methods of the built-in containers that add to one, and tell nothing of what it holds.
_ADDING = frozenset({"append", "appendleft", "extend", "extendleft", "add", "update", "insert"})
# With one of these, the user's code can read attributes that it does not name.
_READ_ANY_ATTRIBUTE = frozenset(
    {"__dict__", "__getattribute__", "attrgetter", "methodcaller", "getmembers"}
)
# In front of a name, these make keys that are no variable's: for a module that the code imports,
# and for a built-in function that it loads.
_IMPORTED, _BUILT_IN = "import ", "builtins "
_REFLECTIVE = ("vars", "eval", "getattr")


class Use(enum.IntEnum):
    NONE = 0
    WRITTEN = 1  # only as in `self.calls += 1` or `log.append(text)`, so no result depends on it
    READ = 2


Uses = dict[str, Use]
_cache: weakref.WeakKeyDictionary[CodeType, Uses] = weakref.WeakKeyDictionary()


def uses_in(code: CodeType) -> Uses:
    """A string counts as a name that is read, since it may be given to `getattr`."""
    if code not in _cache:
        uses: Uses = {}
        for part in (code, *nested_code(code)):
            merge(uses, _own_uses(part))
        _cache[code] = uses
    return _cache[code]


def reads_any_attribute(code: CodeType, is_rewritten: bool) -> bool:
    """Whether it can read names that it computes. Rewritten code reports those of `getattr`."""
    names = uses_in(code).keys()
    reflective = _REFLECTIVE[:2] if is_rewritten else _REFLECTIVE
    return not names.isdisjoint([*_READ_ANY_ATTRIBUTE, *(_BUILT_IN + name for name in reflective)])


def imports_in(code: CodeType) -> list[str]:
    """The modules that its `import` statements name."""
    return [name.removeprefix(_IMPORTED) for name in uses_in(code) if name.startswith(_IMPORTED)]


def merge(uses: Uses, more: Uses) -> bool:
    """Returns whether that added anything."""
    new = {name: use for name, use in more.items() if use > uses.get(name, Use.NONE)}
    uses.update(new)
    return bool(new)


def _own_uses(code: CodeType) -> Uses:
    """Goes by source positions, which mean the same in every Python version.

    In `a.b[i] += 1` and `a.b.append(x)`, the loads of `a` and `b` start where the target does.
    """
    instructions = [(each, *_span(each)) for each in dis.get_instructions(code)]
    targets = {
        start: end
        for each, start, end in instructions
        if each.opname.startswith(_WRITES) or (each.opname in _LOADS and each.argval in _ADDING)
    }
    for each, start, end in instructions:
        if each.opname.startswith("CALL") and end < targets.get(start, end):
            del targets[start]  # as in `a.b(c).add(d)`, where the call reads `a`
    targets.pop((0, 0), None)

    uses = dict.fromkeys((*code.co_names, *code.co_freevars), Use.WRITTEN)
    for each, start, end in instructions:
        if each.opname.startswith("IMPORT") or (
            each.opname in _LOADS and end > targets.get(start, (-1, -1))
        ):
            uses[each.argval] = Use.READ
        if each.opname == "IMPORT_NAME":
            uses[_IMPORTED + each.argval] = Use.READ
        if each.opname == "LOAD_GLOBAL" and each.argval in _REFLECTIVE:
            uses[_BUILT_IN + each.argval] = Use.READ
    constants = (x for item in code.co_consts for x in (item if type(item) is tuple else (item,)))
    texts = [item for item in constants if type(item) is str]
    names = [text for text in texts if text.isidentifier()]
    for text in texts:  # the names in an expression, or in a template such as "{0.scale}"
        expressions = [text] if _BUILT_IN + "eval" in uses else re.findall(r"{(.*?)}", text)
        names += re.findall(r"\w+", " ".join(expressions))
    return uses | dict.fromkeys(names, Use.READ)


def _span(instruction: dis.Instruction) -> tuple[tuple[int, int], tuple[int, int]]:
    """Its first and last line and column, or zeros if Python kept none."""
    line, last_line, column, last_column = instruction.positions or (None,) * 4
    if line is None or last_line is None or column is None or last_column is None:
        return (0, 0), (0, 0)
    return (line, column), (last_line, last_column)
