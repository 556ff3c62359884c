"""Checks that a function is one program, which does on every call what eager code does."""

import sot
from sot.program.steps import If, While, walk
from sot.testing import assert_same_as_plain


def full_graph(function, **options):
    return sot.jit.to_static(function, full_graph=True, **options)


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


def one_program(function, calls=None, **options):
    converted = full_graph(function, **options)
    for args in calls or [(x,) for x in vectors()]:
        assert_same_as_plain(converted, *args)
    assert converted.get_traced_count() == 1
    return converted
