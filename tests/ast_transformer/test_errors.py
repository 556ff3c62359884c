"""What cannot be one program is refused, with the user's line and advice."""

import inspect
import traceback

import numpy as np
import pytest

import sot
from sot.jit import to_static
from sot.jit.dy2static.utils import Dygraph2StaticException
from sot.testing import test_ast_only

from .support import vector

pytestmark = pytest.mark.usefixtures("sot_mode")

CASES = {}


def refused(reason):
    return lambda function: CASES.setdefault(function, reason)


@refused(r"`y` differs in rank \(a tensor of float32\[2\] against a tensor of float32\[\]\)")
def rank(x):
    if x.sum() > 0:  # here
        x = x * 2
        y = x
    else:
        y = x.sum()
    return y  # here


@refused("the result differs in dtype")
def dtype(x):
    return x if x.sum() > 0 else x.astype("int64")  # here


@refused(r"the result differs in structure \(a tuple of 2 against a tensor")
def structure(x):
    if x.sum() > 0:  # here
        return x, x
    else:
        return x


@refused(r"differs in structure \(.* against None\)|\(None against")
def falling_off_the_end(x):
    if x.sum() > 0:  # here
        return x


@refused(r"`name` differs in structure \('a' against 'b'\)")
def strings(x):
    name = "b"
    if x.sum() > 0:  # here
        name = "a"
    return x * len(name)  # here


@refused("`y` is bound on only one path(.|\n)*Bind `y` before it")
def bound_in_one_arm(x):
    if x.sum() > 0:  # here
        y = x * 2
    return y + 1  # here


@refused("`x` differs in rank .* before and after a turn")
def rank_changes_in_a_loop(x):
    while x.sum() < 5:  # here
        x = x.unsqueeze(0) * 2  # here
    return x


@refused("`name` differs in structure")
def which_turn_broke(x):
    for name in ("a", "bb", "ccc"):  # noqa: B007
        x = x * 2
        if x.sum() > 7:
            break
    return x * len(name)  # here


@refused("needs the contents of an array")
def numpy_of_a_tensor(x):
    return np.linalg.norm((x * 2).numpy())  # here


@refused("needs the contents of a tensor")
def as_an_array(x):
    return np.asarray(x)  # here


@refused("needs the contents")
def a_swallowed_refusal(x):
    try:
        return x.numpy().tobytes()  # here
    except Exception:
        return x


@refused("the truth of a tensor is needed")
def comprehension_filter(x):
    return [item for item in x if item > 0]  # here


@refused("only `for` can go over them")
def comprehension_over_a_traced_range(x):
    return {id(i): x for i in range(int(x[0]))}  # here


@refused("needs a number that is only known when the program runs")
def dict_key(x):
    return {1: x}[int(x[0])]  # here


@refused("the length of this list depends on a tensor")
def popping(x):
    items = [x]
    for _ in range(int(x[0])):
        items.append(x)
    return items.index(x)  # here


@refused("the length of this list depends on a tensor")
def largest_of_a_growing_list(x):
    return max([x[0] * i for i in range(int(x[1]))])  # here


@refused("a tensor decides whether this changes a set")
def changing_a_set(x):
    seen = set()
    if x.sum() > 0:  # here
        seen.add(1)
    return x * len(seen)


@refused("changes a list_iterator")
def advancing_an_iterator(x):
    scales = iter([2.0] * 9)
    while x.sum() < 5:  # here
        x = x * next(scales)
    return x


@refused("`except` would catch it")
def caught_raise(x):
    try:
        if x.sum() > 0:
            raise KeyError  # here
    except LookupError:
        x = -x
    return x


@refused("an exception left a branch")
def caught_error(x):
    try:
        if x.sum() > 0:
            x = {}["missing"]
    except KeyError:
        x = -x
    return x


@refused("a generator cannot yield")
def yielding(x):
    def positive():
        if x.sum() > 0:
            yield x  # here

    return list(positive())


@refused("endless recursion")
def recursion(x, again=None):
    def halve(y):
        return halve(y / 2) if y.sum() > 1 else y  # here

    return halve(x)


@refused("looks into a string")
def looking_up_by_a_traced_text(x):
    return x * {"size 1": 2}.get("size " + str(int(x[0])), 1)  # here


@refused("looks into a string")
def comparing_a_traced_text(x):
    return x * (f"{x[0]:.{0}f}" == "1")  # here


@refused("which container a name refers to")
def changing_a_chosen_list(x):
    first, second = [x], [-x]
    chosen = first if x.sum() > 0 else second  # here
    chosen[0] = x * 2
    return first[0]


@refused("which container a name refers to")
def changing_a_dict_that_was_chosen(x):
    first = chosen = {"x": x}
    if x.sum() < 0:  # here
        chosen = {"x": -x}
    first["x"] = x * 2
    return chosen["x"]


@refused("`grad_fn` is read")
def reading_the_history(x):
    return x.grad_fn  # here


@refused("this hook refers to a traced value")
def hook_over_a_traced_value(x):
    x.register_hook(lambda grad: grad * x)  # here


@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
@test_ast_only
def test_the_error_shows_the_line_and_what_to_do(function):
    with pytest.raises(Dygraph2StaticException, match=CASES[function]) as raised:
        to_static(function)(vector(1, 2))
    lines, first = inspect.getsourcelines(function)
    for number, line in enumerate(lines, first):
        if line.endswith("# here\n"):
            assert f'File "{__file__}", line {number}, in' in str(raised.value)
            assert line.strip() in str(raised.value)
    assert "full_graph=False" in str(raised.value)
    assert (vector(1) * 2).item() == 2  # the recorder is gone


def innermost_own_line(error):
    frames = traceback.extract_tb(error.__traceback__)
    return [frame.line for frame in frames if frame.filename == __file__][-1]


def test_an_error_of_shapes_keeps_its_type():
    def function(x):
        if x.sum() > 0:
            x = x.reshape([5])
        return x

    with pytest.raises(ValueError, match="reshape") as raised:
        to_static(function)(vector(1, 2))
    assert innermost_own_line(raised.value) == "x = x.reshape([5])"


def test_an_error_at_run_time_has_the_users_line():
    def function(x, n):
        for i in range(n):
            x = x * 2
            x = x + x[i]
        return x

    converted = to_static(function)
    converted(vector(1, 2), sot.to_tensor(2))
    with pytest.raises(IndexError) as raised:
        converted(vector(1, 2), sot.to_tensor(3))
    assert innermost_own_line(raised.value) == "x = x + x[i]"
