import copy
import functools
import inspect
import pickle

import numpy as np
import pytest

import sot
from tests.support import captured, compare

X = np.arange(4.0)


class Model:
    gain = 3

    def __call__(self, x):
        return x * self.gain

    def method(self, x, shift=1):
        return x * self.gain + shift

    @sot.symbolic_translate
    @staticmethod
    def static(x):
        return x + 1

    @sot.symbolic_translate
    @classmethod
    def of_class(cls, x):
        return x + cls.gain


def affine(x, a=2, /, b=1, *rest, c=0, **named):
    return x * a + b + c + len(rest) + len(named)


@pytest.mark.parametrize(
    "target",
    [
        affine,
        Model(),
        Model().method,
        functools.partial(affine, c=4),
        np.sqrt,
        np.diff,
        Model.static,
    ],
)
def test_any_callable_is_translated(target):
    captured(target, (X,), (X,))


def test_static_and_class_methods():
    assert (Model().static(X)[0], Model().of_class(X)[0], Model.of_class(X)[0]) == (1, 3, 3)
    assert sot.stats()["graph_runs"] == 3


def test_only_functions_bind_as_methods():
    class Holder:
        bound = sot.symbolic_translate(Model().method)
        function = sot.symbolic_translate(lambda self, x: x + 1)

    assert (Holder().bound(X)[1], Holder().function(X)[1]) == (4, 2)


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [
        ((), {}),
        ((3, 4, 5, 6), {}),
        ((), {"b": 2, "c": 3}),
        ((3,), {"a": 1, "x": 2}),
        ((1, 2), {"b": 3}),
    ],
)
def test_arguments_bind_as_in_python(args, kwargs):
    translated = sot.symbolic_translate(affine)

    def outcome(function):
        try:
            return function(X, *args, **kwargs).tolist()
        except TypeError as error:
            return str(error)

    assert outcome(translated) == outcome(affine)
    assert sot.stats()["graph_runs"] == isinstance(outcome(affine), list)


def test_new_defaults_and_new_code_are_seen():
    def f(x, k=1):
        return x + k

    translated = sot.symbolic_translate(f)
    assert translated(X)[0] == 1
    f.__defaults__ = (5,)
    assert translated(X)[0] == 5
    f.__code__ = (lambda x, k: x - k).__code__
    assert (translated(X)[0], sot.stats()["graph_runs"]) == (-5, 3)


def test_what_is_set_on_the_wrapper_is_set_on_the_function():
    def f(x, k=1, *, c=0):
        f.calls += 1
        return x * k * f.gain + c

    translated = sot.symbolic_translate(f)
    translated.calls, translated.gain = 0, 1
    assert translated(X)[1] == 1
    translated.__defaults__, translated.__kwdefaults__, translated.gain = (2,), {"c": 5}, 10
    assert translated(X)[1] == 25
    assert vars(translated) == {"calls": 2, "gain": 10} and translated.calls == 2
    translated.__code__ = (lambda x, k, *, c: x - f.calls).__code__
    assert (translated(X)[1], sot.stats()["graph_runs"]) == (-1, 3)
    del translated.gain
    assert not hasattr(f, "gain")
    with pytest.raises(TypeError, match="must be set to a tuple"):
        translated.__defaults__ = 3


def test_what_is_set_on_the_wrapper_of_an_object_is_set_on_the_object():
    translated = sot.symbolic_translate(Model())
    translated.gain = 5
    assert translated(X)[1] == 5


def test_a_decorated_function_counts_its_calls_inside_its_graph():
    @sot.symbolic_translate(strict=True)
    def f(x):
        f.calls += 1
        return x * f.calls

    f.calls = 0
    assert [f(X)[1] for _ in range(4)] == [1, 2, 3, 4] and f.calls == 4


def test_taking_another_functions_name_does_not_change_what_is_called():
    translated = functools.wraps(noisy)(sot.symbolic_translate(affine))
    captured(lambda x: translated(x) * 2, (X,))
    assert (translated.__name__, affine.__name__) == ("noisy", "affine")


def test_it_looks_like_the_function():
    async def coroutine():
        pass

    translated = sot.symbolic_translate(affine)
    assert inspect.signature(translated) == inspect.signature(affine)
    assert (translated.__wrapped__, translated.__defaults__) == (affine, (2, 1))
    assert inspect.iscoroutinefunction(sot.symbolic_translate(coroutine))


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda f: pickle.loads(pickle.dumps(f))]
)
@pytest.mark.parametrize("target", [affine, Model(), Model().method, Model.static])
def test_copies_and_pickles_are_translated_too(target, duplicate):
    assert np.array_equal(duplicate(sot.symbolic_translate(target))(X), target(X))
    assert sot.stats()["graph_runs"] >= 1


def test_something_that_cannot_be_called_is_refused():
    with pytest.raises(TypeError, match="needs a callable, not int"):
        sot.symbolic_translate(3)


def noisy(x):
    x += 1
    x.tobytes()


def test_strict_names_the_line_before_anything_has_run():
    x, line = X.copy(), noisy.__code__.co_firstlineno + 2
    compare(noisy, (x,))  # a lenient translation must not satisfy a strict call
    for _ in range(2):
        with pytest.raises(
            sot.GraphBreakError, match=rf"test_translate.py:{line}: `x.tobytes\(\)` calls"
        ):
            sot.symbolic_translate(noisy, strict=True)(x)
    assert np.array_equal(x, X)


def test_strict_errors_are_not_the_functions_to_catch():
    def swallow(x):
        try:
            for _ in range(1000):
                x.tobytes()
        except Exception:
            return None

    with pytest.raises(sot.GraphBreakError, match="tobytes"):
        sot.symbolic_translate(swallow, strict=True)(X)


def test_strict_refuses_a_fallback():
    with pytest.raises(sot.GraphBreakError, match="MaskedArray"):
        sot.symbolic_translate(strict=True)(affine)(np.ma.array(X))


def test_strict_lets_the_programs_own_error_through():
    with pytest.raises(ValueError, match="could not be broadcast"):
        sot.symbolic_translate(affine, strict=True)(X, np.ones(3))


def test_reset_clears_the_counters_and_the_caches():
    translated = sot.symbolic_translate(noisy)
    for _ in range(2):
        translated(X.copy()), translated(X.copy())
        assert sot.stats() == {
            "translations": 1,
            "graph_runs": 2,
            "graph_breaks": 1,
            "fallbacks": 0,
            "internal_errors": 0,
        }
        sot.reset()
        assert not any(sot.stats().values())
