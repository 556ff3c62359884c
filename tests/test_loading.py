"""Each part of sot is loaded on first use, and Python's own lazy imports change nothing."""

import os
import subprocess
import sys

import numpy as np
import pytest

import sot
from tests.support import compare

has_lazy_imports = pytest.mark.skipif(sys.version_info < (3, 15), reason="they are new in 3.15")


def run(program, *options):
    environment = {name: x for name, x in os.environ.items() if not name.startswith("FLAGS_")}
    command = [sys.executable, *options, "-c", f"import sys\nif True:{program}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr


def test_a_small_function_loads_only_what_it_needs():
    run("""
        import sot
        assert "numpy" not in sys.modules
        translated = sot.symbolic_translate(lambda x: np.exp(x * 2) + x)
        assert "sot.opcode_executor.interpreter.tracer" not in sys.modules
        import numpy as np
        assert translated(np.zeros(3))[0] == 1 == sot.stats()["graph_runs"]
        unneeded = ("sot.tensor", "sot.ops.tensor", "numpy.fft", "dataclasses")
        unneeded += ("sot.opcode_executor.regions", "sot.opcode_executor.library.python.")
        assert not (loaded := [name for name in sys.modules if name.startswith(unneeded)]), loaded
    """)


def test_tensors_load_neither_optimisers_nor_loaders_nor_files():
    run("""
        import sot
        assert sot.Tensor and sot.nn.functional
        unneeded = ("sot.optimizer", "sot.io", "sot.files", "sot.metric")
        assert not (loaded := [name for name in sys.modules if name.startswith(unneeded)]), loaded
        assert sot.save and sot.load and sot.batch and sot.optimizer.lr and sot.io.DataLoader
    """)


def test_the_first_use_of_a_package_is_no_break():
    run("""
        import sot
        density = sot.symbolic_translate(lambda x: sot.distribution.Normal(x, x).mean, strict=True)
        x = sot.ones([1])
        assert "sot.distribution" not in sys.modules
        assert density(x) == density(x) == 1
    """)


def test_a_star_import_under_the_alias_gives_paddles_names():
    run("""
        import sot
        sot.install_as_paddle()
        from paddle import *
        assert (add, save, Model, stats) == (sot.add, sot.save, sot.Model, sot.stats)
        assert not {"int", "io", "signal"} & set(globals())
    """)


def test_each_handler_is_found_in_just_one_of_the_modules_that_are_searched_for_it():
    run("""
        import copy, logging, numpy.random, pkgutil
        from sot.opcode_executor import library
        from sot.opcode_executor.library import handlers, registry

        class Table(dict):
            def __setitem__(self, key, pair):
                frame = sys._getframe(1)
                while not frame.f_globals["__name__"].endswith(handlers.MODULES):
                    frame = frame.f_back
                home = frame.f_globals["__name__"].partition("library.")[2]
                assert home in handlers.modules_for(pair[0]), (home, pair[0])
                assert homes.setdefault(key, home) == home, (home, pair[0])
                super().__setitem__(key, pair)

        homes, registry._handlers = {}, Table()
        for module in pkgutil.walk_packages(library.__path__, f"{library.__name__}."):
            if ".tensors" not in module.name:  # loaded with the first tensor, and never searched
                registry.load(module.name.partition("library.")[2])
        assert set(homes.values()) == set(handlers.MODULES)
    """)


def test_a_first_call_that_is_interrupted_while_it_loads_the_tracer_spoils_no_later_one():
    run("""
        import numpy as np, sot

        class Interrupter:
            seen = set()

            def find_spec(self, name, *_):
                if name.startswith("sot.opcode_executor") and name not in self.seen:
                    self.seen.add(name)
                    raise KeyboardInterrupt

        def f(x):
            return np.mean([x[i] * len(x) for i in range(2)])

        translated = sot.symbolic_translate(f)
        sys.meta_path.insert(0, Interrupter())
        while True:
            try:
                assert translated(np.ones(3)) == 3
                break
            except KeyboardInterrupt:
                pass
        assert len(Interrupter.seen) > 20 and sot.stats()["graph_runs"] == 1
    """)


@has_lazy_imports
@pytest.mark.parametrize(
    "program",
    [
        "sot.symbolic_translate(lambda x: np.roll(x, len(x)) * 2, strict=True)(np.ones(3))",
        "sys.set_lazy_imports_filter(lambda *_: True); assert (sot.ones([2]) + 1).sum() == 4",
        "from sot.nn import Linear; sot.jit.to_static(Linear(2, 2))(sot.ones([2])).backward()",
    ],
)
def test_it_works_where_all_imports_are_lazy(program):
    prelude = "import numpy as np, sot; np, sot"
    run(f" {prelude}; {program}; assert not sot.stats()['internal_errors']", "-Xlazy_imports=all")


@has_lazy_imports
@pytest.mark.parametrize(
    "source",
    [
        "lazy from example_settings import OFF\ndef f(x): return x * 2 if OFF else x * 3",
        "lazy from example_settings import OFF\ndef f(x): return x * 2, OFF, [OFF]",
        "lazy import numpy as np\ndef f(x): return np.exp(x * 2)",
        "__lazy_modules__ = ['example_settings']\nfrom example_settings import SCALE\n"
        "def f(x): return x * SCALE",
        "import example_settings as s\ndef f(x): return x * s.pi, hasattr(s, 'tau')",
        "def f(x):\n from example_settings import pi\n return x * 2, pi",
        "lazy from example_settings import SCALE\n"
        "def f(x):\n for i in range(99): x = x + SCALE\n return x",
    ],
)
def test_a_lazy_import_is_never_taken_for_its_value(source, tmp_path, monkeypatch):
    settings = "OFF, SCALE = False, 3.0\nlazy from math import pi, tau"
    (tmp_path / "example_settings.py").write_text(settings)
    monkeypatch.syspath_prepend(tmp_path)
    code, x = compile(source, "example.py", "exec"), np.ones(3)
    for _ in range(2):  # the second time, the code has translations that have seen the value
        exec(code, scope := {"__name__": "example"})
        result = sot.symbolic_translate(scope["f"])(x)
        assert repr(result) == repr(scope["f"](x))
        assert compare(scope["f"], (x,), strict=True)["graph_runs"]
        sys.modules.pop("example_settings", None)


@has_lazy_imports
def test_a_package_has_the_submodule_that_was_imported_lazily():
    run("""
        import json, numpy as np, sot
        lazy from json import tool
        translated = sot.symbolic_translate(lambda x: x * hasattr(json, "tool"), strict=True)
        assert "tool" not in vars(json) and translated(np.ones(1)) == translated(np.ones(1)) == 1
    """)


@has_lazy_imports
def test_a_lazy_import_that_fails_raises_in_the_function():
    source = "lazy import no_such_module as m\ndef f(x):\n x += 1\n return m"
    exec(source, scope := {"__name__": "example"})
    compare(scope["f"], (np.ones(3),))


def test_a_function_that_the_program_replaced_stays_replaced():
    run("""
        import sot
        sot.concat = len
        sot.stack = min if sot.stack else None
        assert sot.optimizer and sot.save and not hasattr(sot, "nothing")
        assert (sot.concat, sot.stack) == (len, min)
    """)
