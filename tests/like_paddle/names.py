"""The public names of a namespace of `sot` or of Paddle, and their signatures, as plain data."""

import importlib
import inspect
import tomllib

from .cases import HERE

NAMESPACES = tomllib.loads((HERE / "namespaces.toml").read_text())


def find(package, namespace):
    """The module or class that `package` has in the place of one of Paddle's, or None."""
    found = package
    for word in namespace.split(".")[1:]:
        try:
            found = getattr(found, word, None) or importlib.import_module(
                f"{found.__name__}.{word}"
            )
        except ImportError:
            return None
    return found


def public_names(owner):
    return sorted(getattr(owner, "__all__", None) or (x for x in dir(owner) if x[0] != "_"))


def _default(value):
    if isinstance(value, list | tuple):
        return list(map(_default, value))
    return value if isinstance(value, int | float | str | None) else type(value).__name__


def parameters(owner, name):
    """`[name]` or `[name, default]` for each, without a method's first. None if they are unknown.

    A name is marked as in `*args`, `**kwargs`, `keyword_only=` and `positional_only/`.
    """
    value = getattr(owner, name, None)
    try:
        found = list(inspect.signature(value).parameters.values())
    except (TypeError, ValueError):
        return None
    if inspect.isclass(owner) and not isinstance(
        inspect.getattr_static(owner, name), staticmethod | classmethod | type
    ):
        found = found[1:] if found and found[0].kind < found[0].VAR_POSITIONAL else found
    forms = "{}/", "{}", "*{}", "{}=", "**{}"  # in the order of `inspect`'s kinds
    return [
        [forms[each.kind].format(each.name)]
        + ([] if each.default is each.empty else [_default(each.default)])
        for each in found
    ]
