"""Writes the lists of functions in docs/captured.md from the tracer's own tables."""

import re
import sys
import textwrap
import types
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from sot.opcode_executor.library import handlers, registry  # noqa: E402
from sot.opcode_executor.library.numpy.calls import ROUTINES  # noqa: E402
from sot.opcode_executor.library.numpy.draws import DRAWS  # noqa: E402
from tests.opcode_executor.library.numpy.test_traced import TRACED  # noqa: E402

PAGE = ROOT / "docs" / "captured.md"
_NAMESPACES = {
    "": np,
    "linalg.": np.linalg,
    "fft.": np.fft,
    "lib.stride_tricks.": np.lib.stride_tricks,
    "ndarray.": np.ndarray,
    "ufunc.": np.ufunc,
}


def _public_names(functions):
    """A Python function stands in a table as its code."""
    keys = set(map(id, functions))
    return {
        prefix + name
        for prefix, namespace in _NAMESPACES.items()
        for name, value in vars(namespace).items()
        if not (name.startswith("_") or isinstance(value, type))
        and getattr(value, "__name__", None) == name
        and id(value.__code__ if isinstance(value, types.FunctionType) else value) in keys
    }


def lists():
    for module in handlers.MODULES:
        registry.load(module)
    called = _public_names(getattr(each, "__code__", each) for each in ROUTINES)
    compiled = _public_names(function for function, _ in registry._handlers.values()) - called
    traced = {name for names in TRACED.values() for name in names.split()}
    return {"compiled": compiled - traced, "traced": traced, "called": called, "draws": DRAWS}


def page():
    """As it should be. Each list lies between a comment with its name and an empty line."""
    names = lists()

    def fill(match):
        words = " ".join(f"`{name}`" for name in sorted(names[match[1]]))
        return f"<!-- {match[1]} -->\n{textwrap.fill(words, 100)}\n"

    return re.sub(r"<!-- (\w+) -->\n(?:.+\n)*", fill, PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(page())
