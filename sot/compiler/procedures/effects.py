"""The kinds of memory that each operation reads and changes.

Two operations that name no kind in common can pass each other. EVERYTHING is read by all that
read the heap, and changed by all that may run Python code.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ..regions.language import OPERATIONS, Instruction

Kind = Hashable
EVERYTHING = "everything"
ELEMENTS, ITEMS, _SIZES = "elements of arrays", "items of lists", "sizes of lists"
_ANY_KEY, _ANY_NAME = "the contents of a dict, a set or a deque", "an entry whose name is not known"
_READS: dict[str, tuple[Kind, ...]] = {
    **dict.fromkeys(
        ("lookup", "length", "member", "by_ints", "require_that", "dict_identity"), (_ANY_KEY,)
    ),
    "list_item": (ITEMS,),
    "list_size": (_SIZES,),
    "watches_overflow": (),
}
MAKERS = ("box_", "new_", "character", "compute", "change", "consult", "perform")
RELEASERS = ("assign", "give", "clear", "set_")


def cell(number: int) -> Kind:
    return "cell", number


def reads(line: Instruction) -> Sequence[Kind]:
    name, args = line.name, line.args
    if name in ("peek", "require_empty"):
        return (cell(args[0].value),)
    if name in ("attribute", "entry"):
        return EVERYTHING, _ANY_NAME, ("name", args[1].start)
    if name == "field":
        return EVERYTHING, ("field", args[1].value)
    if name.startswith("load_"):
        return EVERYTHING, ELEMENTS
    if name in _READS or OPERATIONS[name].kind == "read":
        return EVERYTHING, *_READS.get(name, ())
    return ()


def changes(line: Instruction) -> Sequence[Kind]:
    name, args = line.name.removesuffix("_d"), line.args
    if name == "clear":
        return [cell(args[0].value + index) for index in range(args[1].value)]
    if name == "give":
        return cell(args[0].value), cell(args[1].value)
    if name in ("consult", "perform"):
        return cell(args[0].value), EVERYTHING
    if name == "change":
        return cell(args[0].value), _ANY_KEY, ITEMS, _SIZES
    if name == "assign" or name.startswith(MAKERS) or name == "box":
        return (cell(args[0].value),)
    if line.request:
        work = line.request.work
        if work.runs_python:
            return cell(work.result), EVERYTHING
        return cell(work.result), *work.changes
    if name == "set_attribute" or (name == "set_entry" and args[2].value != 0):
        return _ANY_KEY, ("name", args[1].start)
    if name == "set_entry":  # D says that the key is no text
        return (_ANY_KEY,) if args[3].value else (_ANY_KEY, _ANY_NAME)
    if name == "set_field":
        return (("field", args[1].value),)
    if name.startswith("store"):
        return (ELEMENTS,)
    return {"set_item": (ITEMS,), "append": (ITEMS, _SIZES), "require_calm": (EVERYTHING,)}.get(
        name, ()
    )
