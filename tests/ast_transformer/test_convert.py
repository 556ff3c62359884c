"""What a function means must survive being rewritten, and so must what it calls."""

import contextlib
import functools
import inspect

import pytest

import sot
from sot import nn
from sot.jit import to_static
from sot.jit.dy2static.utils import Dygraph2StaticException
from sot.testing import test_ast_only

from .support import one_program, vector, vectors

pytestmark = pytest.mark.usefixtures("sot_mode")

calls = 0


def flipped(x, scale=2.0, *, shift=1.0):
    if x.sum() > 0:
        return x * scale
    return x - shift


def doubling(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs) * 2

    return wrapper


@contextlib.contextmanager
def nothing():
    yield


class Base(nn.Layer):
    def __init__(self):
        super().__init__()
        self.__scale = 3.0
        self.linear = nn.Linear(3, 3)

    def __private(self, __x):
        if __x.sum() > 0:
            __x = __x * self.__scale
        return __x

    def forward(self, x):
        return self.__private(self.linear(x))

    @staticmethod
    def static(x):
        return flipped(x)

    @classmethod
    def of_class(cls, x):
        return Base.static(x) * len(cls.__name__)


class Derived(Base):
    def forward(this, x):
        if x[0] > 0:
            x = super().forward(x)
        return super().forward(x) if x[1] > 0 else this.of_class(x)


class Callable:
    def __call__(self, x):
        return flipped(x)


def generated(x):
    for scale in (1.0, 2.0):
        if x[0] > 0:
            x = x * scale
        yield x


CALLEES = {
    "defaults": flipped,
    "partial": functools.partial(flipped, shift=4.0),
    "decorator": doubling(flipped),
    "no_grad": sot.no_grad()(flipped),
    "context decorator": nothing()(flipped),
    "object": Callable(),
    "generator": lambda x: sum(generated(x)),
    "comprehension": lambda x: sot.stack([flipped(x * k) for k in (1, -1)]),
    "map": lambda x: functools.reduce(lambda a, b: flipped(a + b), map(flipped, [x, -x])),
    "translated": sot.symbolic_translate(flipped),
    "ast mode": to_static(flipped),
    "sot mode": sot.jit.to_static(flipped, full_graph=False),
}


@pytest.mark.parametrize("name", CALLEES)
def test_callees_are_converted(name):
    callee = CALLEES[name]
    one_program(lambda x: callee(x) + x, only={"if"})
    one_program(callee, only={"if"})


def test_super_private_names_sublayers_and_hooks():
    model = nn.Sequential(Derived(), nn.ReLU(), Derived())
    model[0].register_forward_post_hook(lambda layer, inputs, output: flipped(output))
    to_static(model)
    for x in vectors():
        sot.testing.assert_same_as_plain(model, x)


def test_closures_and_nonlocal():
    scale, last = 2.0, None

    def function(x):
        nonlocal last
        y = x

        def bump():
            nonlocal y
            y = y * scale

        if x.sum() > 0:
            bump()
        last = y
        return y

    converted = to_static(function)
    assert converted(vector(1)).item() == last.item() == 2
    assert converted(vector(-1)).item() == last.item() == -1
    scale = 5.0
    assert converted(vector(1)).item() == last.item() == 5


@test_ast_only
def test_a_global_is_counted_while_tracing():
    def function(x):
        global calls
        calls += 1
        return flipped(x)

    converted, before = to_static(function), calls
    for x in vectors():
        converted(x)
    assert calls == before + 1


def test_defaults_are_not_evaluated_again():
    made = []

    def function(x, log=made.append("default") or made, *, k: made.append("note") = 2):  # noqa: B008
        return x * k * len(log) if x[0] > 0 else x

    before = list(made)
    one_program(function)
    assert made == before


@test_ast_only
def test_the_frame_is_the_functions_own():
    def function(x):
        class Local:
            size = 2
            double = size and size * 2

            def method(self, y):
                return flipped(y)

        hidden = 3  # noqa: F841
        name = inspect.currentframe().f_code.co_qualname
        return Local().method(x) * Local.double * (True and eval("hidden")), name

    one_program(function)


def test_a_closure_that_escapes_is_plain_python():
    def function(x):
        def later(y):
            for _ in range(2):
                if y.sum() > 0 and len(y):
                    return y * 2
            return y

        return later(x), later

    _, later = to_static(function)(vector(1))
    assert [later(vector(3)).item(), later(vector(-3)).item()] == [6, -3]


@test_ast_only
def test_not_to_static_is_called_as_it_is():
    @sot.jit.not_to_static
    def straight(x):
        return x * 2

    @sot.jit.not_to_static
    def branching(x):
        return x if x.sum() > 0 else -x

    one_program(lambda x: straight(x))
    with pytest.raises(Dygraph2StaticException, match=r"return x if x\.sum"):
        to_static(lambda x: branching(x))(vector(1))
