"""Containers from outside whose classes extend the built-in ones."""

import collections
import contextlib
import enum

import numpy as np
import pytest

import sot
from tests.support import break_graph, captured, compare

X = np.arange(4.0)


class Items(list):
    def __iter__(self):
        return reversed(self)


class Doubling(collections.OrderedDict):
    def __setitem__(self, key, value):
        super().__setitem__(key, value * 2)


class Short(tuple):
    def __len__(self):
        return 1


def test_an_ordered_dict_is_guarded_in_its_own_order():
    def f(x, table):
        for value in table.values():
            x = x * 2 + value
        return x

    first, second = (collections.OrderedDict(a=1, b=2) for _ in range(2))
    second.move_to_end("a")
    translated = sot.symbolic_translate(f, strict=True)
    for table in (first, second, first):
        assert np.array_equal(translated(X, table), f(X, table))


def test_writes_reach_the_real_containers():
    def f(x, table, groups, recent, items):
        table["c"] = x + 1
        table.move_to_end("a")
        del table["b"]
        groups["new"].append(x * 2)
        recent.append(x - 1)
        items.append(len(items))
        return [*table], len(groups), [*items]

    groups, recent = collections.defaultdict(list), collections.deque([1, 2], 2)
    captured(f, (X, collections.OrderedDict(a=1, b=2), groups, recent, Items([5, 6])))


def test_a_deque_that_is_only_added_to_is_not_guarded_by_length():
    history = collections.deque()
    translated = sot.symbolic_translate(lambda x: history.append(x + 1), strict=True)
    for _ in range(20):
        translated(X)
    assert (len(history), sot.stats()["translations"]) == (20, 1)


@pytest.mark.parametrize("make", [Items, collections.deque, collections.OrderedDict.fromkeys])
def test_two_arguments_may_be_one_container(make):
    def f(x, a, b):
        a.clear()
        return x + len(b)

    one = make([1, 2])
    captured(f, (X, one, make([1, 2])), (X, one, one))


@pytest.mark.parametrize("make", [Items, collections.deque, collections.OrderedDict.fromkeys])
def test_a_break_in_a_loop_over_one(make):
    def f(x):
        for k in make([1, 2, 3]):
            x = x * 2 + k
            break_graph()
        return x

    compare(f, (X,))


def test_overrides_that_c_would_call_are_respected():
    def f(x, table, short):
        table.update(a=1)
        table.setdefault("b", 2)
        return x + len(short) + short[1], Doubling(c=3)

    compare(f, (X, Doubling(), Short((1, 2))))


def test_objects_that_are_keys_stay_apart():
    color = enum.Enum("Color", "RED GREEN")

    def f(x, a, b):
        table = {a: 1}
        table[b] = 2
        with contextlib.suppress(KeyError):
            x = x + table[color.GREEN]
        return x * len(table)

    captured(f, (X, color.RED, color.GREEN), (X, color.RED, color.RED), (X, color.GREEN, color.RED))


def test_a_shape_of_a_tensor_is_a_list_that_equals_a_tuple():
    def f(x, size):
        joined = (1,) + size[1:] + [2]
        return x + size[0], size == (2, 3), size != [2, 3], joined, f"{size}", size * 2

    captured(f, (X, sot.Size([2, 3])))


def test_what_is_set_on_a_ufunc_is_read_afresh(monkeypatch):
    def f(x):
        return x * 2 + getattr(np.cbrt, "offset", 0), np.cbrt.__doc__

    translated, x = sot.symbolic_translate(f), np.ones(3)
    assert translated(x)[0][0] == 2
    monkeypatch.setitem(vars(np.cbrt), "offset", 5)
    monkeypatch.setitem(vars(np.cbrt), "__doc__", "other")
    values, text = translated(x)
    assert (values[0], text) == (7, "other") and sot.stats()["graph_runs"]
