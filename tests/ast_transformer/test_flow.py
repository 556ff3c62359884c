import collections
import dataclasses
import math

import pytest

import sot
from sot.jit import to_static

from .support import has_traced, one_program, vector, vectors

pytestmark = pytest.mark.usefixtures("sot_mode")

CASES = []
case = CASES.append
Pair = collections.namedtuple("Pair", "low high")


@dataclasses.dataclass
class Box:
    item: object
    label: str = "box"


@case
def if_elif_else(x):
    if x.sum() > 10:
        y = x * x
    elif x.sum() > 0:
        y = x + 1
    else:
        y = -x
    return y * x


@case
def if_alone(x):
    y = x * 2
    if x.max() > 1:
        y = y * x
    return y


@case
def conditional_expression(x):
    return x * 2 if x.sum() > 0 else (x * x if x[0] > 0 else x - 1)


@case
def boolean_tests(x):
    if (x.sum() > 0 and not x[0] > 5) or x[1:2] < -3:
        return x * 3
    return x


@case
def boolean_values(x):
    return x[0] > 0 and x[1] > 0, x[0] > 0 or x[1] > 0, not x[2] > 0, x[0] and x[1]


@case
def short_circuit_protects_an_index(x):
    i = int(x[0])
    return x[i] if i >= 0 and i < 3 and x[i] > 0 else x[0]


@case
def chained_comparison(x):
    return x * 2 if 0 < x.sum() < 10 else x


@case
def early_returns(x):
    if x[0] < 0:
        if x[1] < 0:
            return x * 5
        y = x + 1
    else:
        y = x * x
    if y.sum() > 50:
        return y
    z = y.reshape([3, 1])
    return z.sum(axis=1)


@case
def numbers_stay_python_numbers(x):
    scale, count, flag = 0.1, 0, False
    if x.sum() > 0:
        scale, count, flag = 0.3, 2, True
    return x * scale + count, scale * 2, count // 2, flag, isinstance(count, int)


@case
def reads_of_numbers(x):
    total = x.sum().item()
    return x / math.sqrt(abs(total) + 1), int(x[0]), float(x[1]), bool(x[2]), round(total, 1)


@case
def arms_of_different_sizes(x):
    y = x[:2] if x.sum() > 0 else sot.concat([x, x])
    return y.reshape([y.shape[0], 1]) * len(y), y.shape


@case
def structures(x):
    if x.sum() > 0:
        result = {"pair": Pair(x, x * 2), "rest": [x + 1, None, Box(x * x)]}
    else:
        result = {"pair": Pair(-x, x), "rest": [x - 1, None, Box(x)]}
    return result


@case
def containers_changed_in_an_arm(x):
    items, table, box = [x, x], {"scale": 1.0}, Box(x)
    alias = items
    if x.sum() > 0:
        items[0], table["scale"], box.item = x * x, 2.5, x + 1
    return alias[0] * table["scale"] * box.item


@case
def a_list_grows_in_an_arm(x):
    items = [x]
    if x.sum() > 0:
        items.append(x * x)
    return sot.stack(items), len(items), items[-1], items


@case
def unread_variables_may_disagree(x):
    if x.sum() > 0:
        temporary = x.sum()
        y = x * temporary
    else:
        temporary = "unused"
        other = y = x * 2  # noqa: F841
    return y


@case
def writes_and_views(x):
    y = x * 1
    view = y.reshape([3, 1])
    if x.sum() > 0:
        view[0] = 9.0
        chosen = y[1:]
    else:
        chosen = y[:2]
    chosen[0] = x[2] * 2
    return y, view, chosen, y.inplace_version


@case
def overwriting_what_backward_needs(x):
    y = x.exp()
    if x.sum() > 0:
        y[0] = 0.0
    return y


@case
def grad_modes(x):
    with sot.no_grad():
        y = x * 2 if x.sum() > 0 else x * 3
    z = x * y
    if x[0] > 0:
        z = z.detach()
    return y, z


@case
def random_numbers(x):
    if x.sum() > 0:
        x = x + sot.rand([3])
    return x * sot.rand([3])


@case
def builtins_that_compare(x):
    every = all(value > 0 for value in x)
    return max(x[0], x[1]), min(x), every, any([x[0] > 5, x[2] > 4]), int(x[0]) in (1, 9)


@case
def try_and_finally(x):
    try:
        if x.sum() > 0:
            return x * 2
        y = x * 3
    except KeyError:
        y = None
    else:
        y = y + 1
    finally:
        x = None
    return y


@case
def anything_goes_after_an_early_return(x):
    seen, scales = set(), iter([2.0, 3.0])
    if x.sum() > 0:
        return x
    seen.add(1)
    return x * next(scales) * len(seen)


@case
def walrus_and_match(x):
    match x.ndim:
        case 1 if x.shape[0] == 3:
            if (total := x.sum()) > 0:
                return x * total
    return x


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_one_program_equals_eager(function):
    one_program(function, only=set() if function.__name__ == "reads_of_numbers" else {"if"})


def test_control_flow_on_python_values_stays_python():
    def function(x, mode):
        for turn in range(4):
            if turn == 1:
                continue
            if mode == "short" and turn == 2:
                break
            x = x * 2 + turn
        else:
            return x, "ran out"
        return x, mode or "none"

    for mode in ("short", "long"):
        converted = one_program(function, [(x, mode) for x in vectors()], only=set())
        with sot.no_grad():
            converted(vector(1, 2, 3), mode)
            before = sot.stats()["graph_runs"]
            converted(vector(1, 2, 3), mode)
        assert sot.stats()["graph_runs"] == before + 1


def test_an_argument_that_is_written_reaches_the_caller():
    def function(x, outputs):
        if x.sum() > 0:
            x[0] = -5.0
        outputs.append(x * 2)

    one_program(function, [(x.detach(), [x]) for x in vectors()])


def test_print_runs_on_every_call_in_the_arm_that_is_taken(capsys):
    def function(x):
        print("start", x, [x[0]], sep="|")
        if x.sum() > 0:
            print(f"sum {x.sum().item():.2f} of {x!s}", "{:>3}".format(int(x[0])))  # noqa: UP032
        return x * 2

    converted = to_static(function)
    for x in vectors()[:3]:
        function(x)
        expected = capsys.readouterr().out
        converted(x)
        assert capsys.readouterr().out == expected


class TooLarge(Exception):
    def __init__(self, limit, value):
        super().__init__(f"{value} is over {limit}")
        self.limit = limit


def test_assert_and_raise_happen_only_when_their_test_says_so():
    def function(x):
        assert x[0] > 0, f"{float(x[0])} is not positive"
        if x[0] > 5:
            raise TooLarge(5, float(x[0]))
        else:
            y = x * 2
        return y

    converted = to_static(function)
    assert converted(vector(1, 2)).tolist() == [2, 4]
    with pytest.raises(AssertionError, match=r"^-1\.0 is not positive") as failed:
        converted(vector(-1, 2))
    assert "assert x[0] > 0" in str(failed.traceback[-1].statement)
    with pytest.raises(TooLarge, match=r"^7\.0 is over 5$") as raised:
        converted(vector(7, 2))
    assert raised.value.limit == 5
    assert has_traced(converted, 1)
