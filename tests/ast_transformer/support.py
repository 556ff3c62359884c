"""Checks that a function does what eager code does, and in AST mode that it is one program."""

import sot
from sot.jit.dy2static.program_translator import ASTStaticFunction
from sot.program.steps import If, While, walk
from sot.testing import assert_same_as_plain


def vector(*values):
    return sot.to_tensor([float(value) for value in values], stop_gradient=False)


def vectors():
    """Inputs of one type, which between them take every way through the tests' functions."""
    rows = (1, 2, 3), (-1, -2, -3), (0.5, -4, 0.25), (9, 8, 7), (0.1, 0.1, 0.2), (-0.1, 0.3, 5)
    return [vector(*row) for row in rows]


def counts():
    return [sot.to_tensor(count) for count in (3, 0, 1, 2)]


def regions(converted):
    """The kinds of region in the latest program."""
    steps = walk(converted.concrete_program.main_program.body)
    return {type(step).__name__.lower() for step in steps if isinstance(step, If | While)}


def has_traced(converted, count):
    """Only AST mode counts."""
    return not is_ast(converted) or converted.get_traced_count() == count


def one_program(function, calls=None, *, has=None, only=None, **options):
    """`has` names a kind of region that the program must have, and `only` all that it has."""
    converted = sot.jit.to_static(function, **options)
    for args in calls or [(x,) for x in vectors()]:
        assert_same_as_plain(converted, *args)
    assert sot.stats()["graph_runs"]
    if is_ast(function := getattr(converted, "forward", converted)):
        assert function.get_traced_count() == 1
        assert only is None or only == regions(function)
        assert has is None or has in regions(function)
    return converted


def is_ast(converted):
    return isinstance(converted, ASTStaticFunction)
