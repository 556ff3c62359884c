import codecs
import importlib.util
import linecache
import traceback
import zipfile
import zipimport

import pytest

import sot
from sot.jit import to_static
from sot.testing import test_ast_only

from .support import one_program, vector

pytestmark = pytest.mark.usefixtures("sot_mode")

PLAIN = "def f(x):\n    if x.sum() > 0:\n        return x * 2\n    return x - 1\n"
NESTED = '''
class Outer:
    class Inner:
        @staticmethod
        def f(x):
            """A docstring
that starts in the first column."""
# so does this comment
            text = """a
  b""" + "c\\
d"
            return x * len(text) if x.sum() > 0 else x
f = Outer.Inner.f
'''
SOURCES = {
    "tabs": PLAIN.replace("    ", "\t").encode(),
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "cr": PLAIN.replace("\n", "\r").encode(),
    "bom": codecs.BOM_UTF8 + PLAIN.encode(),
    "no final newline": PLAIN.rstrip().encode(),
    "form feed": ("\f\ntext = '\u2028\x1c'\n" + PLAIN).encode(),
    "latin-1": ("# -*- coding: latin-1 -*-\n" + PLAIN.replace("x", "\xe9")).encode("latin-1"),
    "gbk": ("# coding: gbk\n" + PLAIN.replace("x", "\u8f93\u5165")).encode("gbk"),
    "names that are normalised": PLAIN.replace("x", "\ufb01\u00b5").encode(),
    "nested, with long strings": NESTED.encode(),
    "future": ("from __future__ import annotations\n" + PLAIN.replace("(x)", "(x: Nil)")).encode(),
    "defined twice": ("def f(x):\n    return x\n" + PLAIN).encode(),
    "one line": b"def f(x): y = x * 2; return y if x[0] > 0 else x\n",
    "three lambdas": b"e, f, g = lambda x: x, lambda x: x * 2 if x[0] > 0 else x, lambda x: -x",
    "lambda in a lambda": b"f = (lambda k: lambda x: x * k if x[0] > 0 else x)(3)",
    "import in a block": b"if True:\n import sot\ndef f(x):\n return sot.tanh(x) if x[0] else x\n",
}


def load(path, data):
    path.write_bytes(data)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    exec(compile(data, str(path), "exec", dont_inherit=True), vars(module))
    return module


@pytest.mark.parametrize("name", SOURCES)
def test_source_is_read_as_it_was_saved(name, tmp_path):
    one_program(load(tmp_path / "model.py", SOURCES[name]).f)


def test_a_module_in_a_zip_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "models.zip", "w") as archive:
        archive.writestr("zipped.py", PLAIN)
    spec = zipimport.zipimporter(str(tmp_path / "models.zip")).find_spec("zipped")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    one_program(module.f)


def test_a_notebook_cell(monkeypatch):
    """IPython keeps a cell in linecache, and compiles each of its statements alone."""
    import ast

    cell, name, namespace = "import sot\n" + PLAIN.replace("x * 2", "sot.tanh(x)"), "<cell-1>", {}
    monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(True), name))
    for statement in ast.parse(cell).body:
        exec(compile(ast.Module([statement], []), name, "exec"), namespace)
    one_program(namespace["f"])


@pytest.mark.parametrize("edited", [PLAIN.replace("2", "3"), PLAIN.replace("-", "+"), "def f(:"])
@test_ast_only
def test_an_edit_since_the_import_is_detected(edited, tmp_path):
    module = load(tmp_path / "model.py", PLAIN.encode())
    (tmp_path / "model.py").write_text(edited)
    with pytest.raises(OSError, match=r"model\.py, line 1\) has changed since it was imported"):
        to_static(module.f)(vector(1))


def test_an_edit_elsewhere_does_no_harm(tmp_path):
    module = load(tmp_path / "model.py", PLAIN.encode())
    (tmp_path / "model.py").write_text("# new\nvalue = 1\n" + PLAIN)
    one_program(module.f)


def test_a_reloaded_module_is_read_again(tmp_path):
    assert to_static(load(tmp_path / "model.py", PLAIN.encode()).f)(vector(1)).item() == 2
    reloaded = load(tmp_path / "model.py", PLAIN.replace("2", "30").encode())
    assert to_static(reloaded.f)(vector(1)).item() == 30


@test_ast_only
def test_without_source():
    exec(PLAIN + "def straight(x):\n    return x + 1\n", namespace := {})
    with pytest.raises(OSError, match=r"could not get the source code of f .*full_graph=False"):
        to_static(namespace["f"])(vector(1))

    one_program(lambda x: namespace["straight"](x))
    with pytest.raises(sot.jit.dy2static.utils.Dygraph2StaticException, match="source code of f"):
        to_static(lambda x: namespace["f"](x))(vector(1))


def test_a_traceback_has_the_users_frames_and_lines(tmp_path):
    text = "def g(x):\n    for i in range(x[0].astype('int64')):\n        if x[1] > 0:\n"
    text += "            x = x + {}['missing']\n    return x\ndef f(x):\n    return g(x)\n"
    module = load(tmp_path / "model.py", text.encode())
    with pytest.raises(KeyError) as raised:
        to_static(module.f)(vector(1, 2))
    frames = traceback.extract_tb(raised.tb)[-2:]
    assert [(frame.filename, frame.name, frame.lineno) for frame in frames] == [
        (module.__file__, "f", 7),
        (module.__file__, "g", 4),
    ]
