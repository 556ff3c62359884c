"""Released names must keep working, so none may come or go by accident.

After adding one on purpose: python -m tests.test_public_names > tests/public_names.txt
"""

import inspect
from pathlib import Path

import sot


def parameters_of(value):
    """Of what is written in Python: the signatures of built-ins differ between versions."""
    function = value.__init__ if inspect.isclass(value) else value
    if not inspect.isfunction(function):
        return ""
    parameters = inspect.signature(function).parameters.values()
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    names = (stars.get(each.kind, "") + each.name for each in parameters if each.name != "self")
    return f"({', '.join(names)})"


def public_names(module):
    for name in sorted(dir(module)):
        value, path = getattr(module, name), f"{module.__name__}.{name}"
        if inspect.ismodule(value):
            if value.__name__ == path:
                yield from public_names(value)
        elif module is not sot.tensor or value is not getattr(sot, name, None):
            yield path + parameters_of(value)


def members_of(cls):
    functions = set(dir(sot))
    for name in dir(cls):
        if not name.startswith("_") and not (cls is sot.Tensor and name in functions):
            yield f"{cls.__name__}.{name}"


def listing():
    classes = sot.Tensor, sot.nn.Layer, sot.jit.StaticFunction, sot.inference.Config
    return [*public_names(sot), *(name for cls in classes for name in members_of(cls))]


def test_the_public_names_are_those_listed():
    assert listing() == Path(__file__).with_name("public_names.txt").read_text().splitlines()


if __name__ == "__main__":
    print(*listing(), sep="\n")
