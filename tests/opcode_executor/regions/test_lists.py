"""Long lists, whose items a loop fetches one at a time."""

import numpy as np
import pytest

import sot
from tests.opcode_executor.regions.support import loops, whole
from tests.opcode_executor.regions.test_calls import called
from tests.support import compare

RNG = np.random.default_rng(0)
SERIES = [RNG.normal(size=size) for size in RNG.integers(1, 9, 80)]
NUMBERS = np.sort(RNG.normal(size=9000)).tolist()
UNALIGNED = np.ones(33, np.uint8)[1:].view(float)


def by_index(series):
    out = np.zeros(len(series))
    for k in range(len(series)):
        for i in range(len(series[k])):
            out[k] = max(out[k], series[k][0] - series[~k][-1] * series[k][i])
    return out


def by_iteration(series):
    kept, total = [], 0.0
    for k, row in enumerate(series):
        total += (row * k).sum()
        kept.append(row)
    return total, row, kept


def written(series):
    for row in series:
        row[0] += row.sum()


def first_above(numbers, wanted):
    low, high = 0, len(numbers)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if numbers[middle] < wanted[0] else (low, middle)
    return wanted * low


def sampled(numbers, out):
    for i in range(len(out)):
        out[i] = numbers[i * 7 % 8999 - 50] * 2


@pytest.mark.parametrize("native", ["off", "always"])
@pytest.mark.parametrize("function", [by_index, by_iteration])
def test_a_list_of_vectors(function, native):
    sot.set_flags({"FLAGS_sot_native": native})
    whole(function, (SERIES,))


@pytest.mark.parametrize("function", [by_index, by_iteration, written])
@pytest.mark.parametrize(
    "odd",
    [np.ones(3, "f"), np.ones((2, 2)), np.arange(6.0)[::-2], np.empty(0), UNALIGNED, [1.0], None],
    ids=repr,
)
def test_an_item_that_is_unlike_the_first(function, odd):
    compare(function, (SERIES,), ([*SERIES[:70], odd, *SERIES[71:]],), (SERIES[:3],))


def test_a_vector_may_overlap_what_the_loop_writes():
    def f(x, series):
        for row in series:
            x[1:5] = row + x[0]
            x[0] = row[1] / 2

    compare(lambda x: f(x, [x[k % 3 : k % 3 + 4] for k in range(80)]), (np.arange(7.0),))
    assert loops()


def test_a_long_list_of_numbers_is_not_copied_for_a_short_loop():
    whole(sampled, (NUMBERS, np.zeros(100)))
    assert called() == {"list_item"}
    for odd in (3, np.nan, 2**70, "text"):
        compare(sampled, ([*NUMBERS[:20], odd, *NUMBERS[21:]], np.zeros(100)))
    compare(sampled, (NUMBERS[:400], np.zeros(100)))


def test_a_nan_keeps_its_identity():
    def last(numbers, out):
        for i in range(len(out)):
            out[i] = item = numbers[i]
        return item

    numbers = [*NUMBERS[:99], np.nan, *NUMBERS]
    assert sot.symbolic_translate(last)(numbers, np.zeros(100)) is np.nan and loops()


def test_it_is_copied_for_a_long_one():
    whole(sampled, (NUMBERS, np.zeros(5000)))
    assert not called()


def test_a_binary_search_reads_only_what_it_needs():
    compare(first_above, *((NUMBERS, np.array([x])) for x in (0.0, 1.0, -9.0)))
    assert called() == {"list_item"}
