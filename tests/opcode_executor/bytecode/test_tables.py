"""CPython reads back the tables that are encoded for it."""

import argparse
import dis
import inspect
import itertools
import types

import pytest

from sot.opcode_executor.bytecode.decoder import Decoded, count_caches
from sot.opcode_executor.bytecode.tables import encode_handlers, encode_locations


def within(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from within(constant)


@pytest.fixture(scope="module")
def codes():
    far = "def f():" + "\n" * 5000 + " " * 300 + "while f(\n\n): yield"
    return list(within(compile(inspect.getsource(argparse) + far, "example.py", "exec")))


def test_locations(codes):
    for code in codes:
        positions = list(code.co_positions())
        runs = [(len(list(run)), place) for place, run in itertools.groupby(positions)]
        table = encode_locations(code.co_firstlineno, runs)
        assert list(code.replace(co_linetable=table).co_positions()) == positions


def test_handlers(codes):
    assert any(code.co_exceptiontable for code in codes)
    for code in codes:
        entries = dis.Bytecode(code).exception_entries
        in_units = [(x.start // 2, x.end // 2, x.target // 2, x.depth, x.lasti) for x in entries]
        assert encode_handlers(in_units) == code.co_exceptiontable


def test_caches(codes):
    natives = {x[::2] for code in codes for unit in Decoded(code).all_units() for x in unit.natives}
    assert all(count_caches(name) == caches for name, caches in natives)
