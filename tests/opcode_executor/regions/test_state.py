"""A loop leaves objects, and shows them to others, exactly as Python's would."""

import math
import random
import sys
from unittest import mock

import numpy as np
import pytest

import sot
from tests.support import compare

from .support import loops, whole

X = np.linspace(0, 1, 200)
UNKNOWN = float("nan")
pytestmark = pytest.mark.usefixtures("tier")


@pytest.fixture(params=["off", "always"])
def tier(request):
    sot.set_flags({"FLAGS_sot_native": request.param})


class Particle:
    limit = 5.0

    def __init__(self):
        self.x = self.y = 0.0

    @property
    def position(self):
        return self.x, (self.y, 1)

    @property
    def listed(self):
        return (self.x, [self.y])

    @property
    def span(self):
        return slice(self.x, self.y)


@pytest.mark.parametrize("name", ["position", "listed", "span"])
def test_a_property_gives_the_current_values_of_what_the_loop_assigns(name):
    def walk(p, steps):
        path = []
        for i in range(len(steps)):
            p.x += steps[i]
            p.y -= steps[i]
            path.append(getattr(p, name))
        return path

    (whole if name == "position" else compare)(walk, (Particle(), X))


@pytest.mark.parametrize("scale", [1, 10])
def test_an_attribute_of_the_class_is_copied_only_when_it_is_assigned(scale):
    def scan(p, x):
        for i in range(len(x)):
            if x[i] > p.limit:
                p.limit = x[i]

    compare(scan, (Particle(), X * scale))
    assert loops()


def test_an_inner_loop_goes_on_over_the_list_that_its_body_changed():
    def run(bodies, mass):
        for step in range(80):
            for body in bodies:
                mass[step] += body[0]
                if step == 40:
                    bodies.pop()

    compare(run, ([np.ones(2) for _ in range(4)], np.zeros(80)))
    assert loops()


def test_a_bytearray_that_the_loop_changes_through_an_array():
    def run(size):
        data, total = bytearray(size), 0
        array = np.frombuffer(data, np.uint8)
        for i in range(size - 1):
            array[i + 1] = i % 7
            total += data[i]
        return total

    assert compare(run, (100,))["graph_runs"]


def test_nans_and_sentinels_keep_their_identity():
    def clean(x, listed):
        out, best, worst = [], np.inf, math.nan
        for value in x:
            out.append(np.nan if value > 0.5 else UNKNOWN if value > 0.2 else np.nan + 1)
            if value > 2:
                best = worst = float(value)
        for value in listed:
            out.append(value)
        return out.count(np.nan), out.count(UNKNOWN), best is np.inf, worst is math.nan

    compare(clean, (X, [1.0, np.nan] * 50))
    assert loops()


def test_a_nan_is_still_a_number():
    def fill(x, out):
        last = np.nan
        for i in range(len(x)):
            out[i] = last * 2 if i % 2 else np.nan
            if x[i] > 0.5:
                last = float(x[i])
        return math.isnan(last)

    whole(fill, (X, np.zeros(200)))


@pytest.mark.parametrize("on_class", [False, True])
@pytest.mark.parametrize("name", ["random", "uniform"])
def test_a_patched_method_of_a_generator_is_called(name, on_class):
    def fill(x, rng):
        for i in range(len(x)):
            x[i] = rng.random() + rng.uniform(0, 1)
        return x.sum()

    translated, rng = sot.symbolic_translate(fill), random.Random(0)
    assert translated(np.zeros(200), rng) == fill(np.zeros(200), random.Random(0)) and loops()
    with mock.patch.object(random.Random if on_class else rng, name, return_value=0.5) as patched:
        translated(np.zeros(200), rng)
    assert patched.call_count == (400 if name == "random" else 200)


def test_no_hidden_reference_outlives_the_loop():
    def keep_large(x):
        out, n = np.empty(len(x)), 0
        for i in range(len(x)):
            if x[i] > 0.5:
                out[n] = x[i]
                n += 1
        references = sys.getrefcount(out)
        out.resize(n)
        return out, references

    compare(keep_large, (X,))
    assert loops()


@pytest.mark.parametrize("turns", [2, 100])
def test_a_view_that_overlaps_itself(turns):
    def bump(size):
        a = np.lib.stride_tricks.as_strided(np.zeros(20), (10, size), (8, 8))
        for _ in range(turns):
            a += 1
            a[1] *= 0.5
        return a.sum()

    assert compare(bump, (5,), (5,))["graph_runs"]


def in_a_graph(writer, reader):
    writer[:] = np.arange(1000.0)
    return (reader[::-1] * 2).sum()


def in_a_loop(writer, reader):
    for i in range(1, len(writer)):
        writer[i] = reader[i - 1] + 1
    return reader[-1]


@pytest.mark.parametrize("update", [in_a_graph, in_a_loop])
def test_two_mappings_of_one_file(update, tmp_path):
    def mappings(name):
        (tmp_path / name).write_bytes(bytes(8000))
        return [np.asarray(np.memmap(tmp_path / name, np.float64, mode)) for mode in ("r+", "r")]

    translated, apart = sot.symbolic_translate(update), np.zeros(1000)
    apart.flags.writeable = False
    translated(np.zeros(1000), apart)
    assert translated(*mappings("a")) == update(*mappings("b")) and sot.stats()["graph_runs"]


@pytest.mark.parametrize("side", [20, 100])
def test_the_sum_of_a_strided_window_has_numpys_bits(side):
    def sums(image):
        out = np.zeros(70)
        for i in range(70):
            out[i] = image[:side, i : i + side].sum() + image[:side, i : i + side].mean()
        return out

    compare(sums, (np.random.default_rng(0).standard_normal((120, 200)),))
    assert loops()


def test_a_view_with_two_names_is_one_object():
    def last_and_best(rows):
        for i in range(len(rows)):
            row = rows[i]
            if row[0] > 0.5:
                best = row
        return best is row

    assert compare(last_and_best, (X.reshape(100, 2),), (X[::-1].reshape(100, 2),))["graph_runs"]


def test_a_nan_that_is_appended_keeps_its_identity():
    def collect(values, large):
        given, computed = [], []
        for i in range(300):
            given.append(float(values[i % 3]))
            product = large * (i % 100)
            computed.append(product)
            computed.append(product)
        return given.count(values[0]), len(set(computed))

    compare(collect, ([float("nan"), 1.0, 2.0], float("inf")))
    assert loops()
