import itertools

import pytest

import sot
from sot.jit import to_static
from sot.testing import test_ast_only

from .support import counts, one_program, vectors

pytestmark = pytest.mark.usefixtures("sot_mode")

CASES = []
case = CASES.append


@case
def while_on_a_tensor(x, n):
    while x.abs().sum() < 20:
        x = x * 2
    return x


@case
def range_of_a_tensor(x, n):
    total = 0
    for i in range(n):
        total = total + x * x[i] * i
    return total + x


@case
def range_with_start_and_step(x, n):
    for i in range(n * 2, 0, -2):
        x = x.tanh() * i
    return x


@case
def python_counters(x, n):
    turns, scale = 0, 1.0
    while turns < n:
        turns += 1
        scale /= 3
        x = x * scale + turns
    return x, turns, scale


@case
def swapping(x, n):
    a, b = x, x * 2
    for _ in range(n):
        a, b = b, a * b
    return a, b


@case
def break_continue_else(x, n):
    for i in range(n):
        if x[i] < 0:
            continue
        if x[i] > 2.5:
            break
        x = x * 1.5
    else:
        x = -x
    return x


@case
def bound_unless_it_continues(x, n):
    for i in range(n):
        if x[i] > 0:
            if x[0] > 5:
                continue
            y = x * 2
        else:
            y = x + 1
        x = x + y
    return x


@case
def return_from_nested_loops(x, n):
    for i in range(n):
        for j in range(i + 1):
            x = x * 1.25
            if x[j] > 3:
                return x * i, j
        x = x + 0.5
    return x, -1


@case
def while_true(x, n):
    while True:
        x = x * 3
        if x.abs().max() > 30:
            return x


@case
def a_long_python_range_with_a_break(x, n):
    for i in range(10**9):  # noqa: B007
        x = x * 2
        if x.abs().max() > 30:
            break
    return x, i


@case
def counting_for_ever(x, n):
    for i in itertools.count(2, 3):
        if i > n * 4:
            break
        x = x + i
    return x


@case
def a_tensor_that_grows(x, n):
    for _ in range(n):
        x = sot.concat([x, x[-1:] * 2])
    return x, x.shape[0], x.mean()


@case
def rows_of_an_unknown_count(x, n):
    total = sot.zeros([])
    for i, (a, b) in enumerate(zip(x[:n], reversed(x[:n]), strict=True), 1):
        total = total + a * b * i
    return total


@case
def appending(x, n):
    states, sizes = [x], []
    for i in range(n):
        states.append((states[-1] * x).tanh())
        if x[i] > 0:
            sizes.append(i)
    for state in states[1:]:
        x = x + state
    return sot.stack(states), sot.concat(states, axis=0), sum(states), x, sizes, len(states)


@case
def a_list_that_is_extended_and_rebound(x, n):
    items = [x]
    for i in range(n):
        items += [x * i]
        items = [*items, x]
    return sot.concat(items)


@case
def a_product_from_one(x, n):
    product = 1
    for _ in range(n):
        product = product * x
    return product * x


@case
def writing_in_place(x, n):
    y = view = x * 1
    for _ in range(n):
        y.scale_(2.0)
        view = view[len(view) // 2 :]
        view[0] = view[0] * 3
    return y, view


@case
def starting_from_none(x, n):
    best = None
    for i in range(n):
        if best is None or x[i] > best:
            best = x[i]
    return best


@case
def a_tuple_of_states(x, n):
    state = {"pair": (x, x * 0)}
    for _ in range(n):
        h, c = state["pair"]
        state = {"pair": (h * c + 1, c + h)}
    return state


@case
def python_lists_indexed_by_the_counter(x, n):
    scales, steps = [0.5, 2.0, 3.0], [sot.tanh, lambda v: v * v, sot.sin]
    for i in range(n):
        x = steps[i](x) * scales[i] + [x, -x][i % 2]
    return x


@case
def writing_rows(x, n):
    rows = sot.zeros([3, 3])
    for i in range(n):
        rows[i] = x * (i + 1)
    return rows


@case
def slices_that_are_cut_short(x, n):
    for i in range(n):
        part = x[2 * i : 2 * i + 2]
        x = x + part.sum() * part.shape[0]
    return x


@case
def a_closure_changes_the_state(x, n):
    def step():
        nonlocal x
        x = x * 0.5 + 1

    for _ in range(n):
        step()
    return x


def calls():
    return list(zip(vectors() * 2, sorted(counts() * 3, key=int, reverse=True), strict=True))


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_one_program_equals_eager(function):
    one_program(function, calls(), has="while")


def test_a_short_python_loop_with_a_tensor_break_is_unrolled():
    def function(x):
        for name in ("tanh", "exp", "square", "sin"):
            x = getattr(x, name)()
            if x.sum() > 3:
                break
            if x[0] < 0:
                continue
            x = x + len(name)
        return x

    one_program(function, only={"if"})


@pytest.mark.parametrize(("rows", "expected"), [(4, set()), (200, {"while"})])
def test_only_many_rows_make_a_region(rows, expected):
    def function(x):
        total = x[0]
        for row in x:
            total = total * 0.5 + row
        return total

    x = sot.rand([rows, 2])
    x.stop_gradient = False
    one_program(function, [(x,)], only=expected)


def test_a_variable_that_no_turn_bound_is_unbound():
    def function(x, n):
        for i in range(n):
            y = x * i
        return y

    converted, x = to_static(function), vectors()[0]
    assert converted(x, sot.to_tensor(3)).tolist() == [2, 4, 6]
    with pytest.raises(UnboundLocalError):
        converted(x, sot.to_tensor(0))


@test_ast_only
def test_python_side_effects_of_a_body_happen_once():
    log = []

    def function(x, n):
        for _ in range(n):
            log.append("turn")
            x = x * 2
        return x

    converted = to_static(function)
    for x, n in calls():
        converted(x, n)
    assert log == ["turn"]
