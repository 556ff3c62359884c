import subprocess
import sys
from pathlib import Path

import sot

PROGRAM = """
import sot
sot.install_as_paddle()
sot.install_as_paddle()
import paddle.nn.functional as F
import paddle.utils.dlpack
from paddle import nn
from paddle.jit.dy2static.program_translator import StaticFunction
assert (paddle, nn, F) == (sot, sot.nn, sot.nn.functional)
assert F.__spec__.name == "sot.nn.functional"
with paddle.base.dygraph.guard():
    assert isinstance(paddle.jit.to_static(nn.ReLU()).forward, StaticFunction)
for code in ("paddle.nothing", "nn.Nothing", "import paddle.nn.nothing"):
    try:
        exec(code)
    except (AttributeError, ImportError) as error:
        print(str(error).partition(", and ")[2])
"""


def test_paddle_becomes_another_name_for_sot():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    missing = "paddle.nothing", "paddle.nn.Nothing", "paddle.nn.nothing"
    assert done.stdout.splitlines() == [f"sot does not have {x}" for x in missing], done.stderr


def test_a_program_finds_paddles_inner_paths():
    program = Path(__file__).parent / "like_paddle" / "imports.py"
    command = [sys.executable, "-m", "sot", "run", "--as-paddle", program]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "done\n", done.stderr


EVERY_PATH = """
import importlib, sot
sot.install_as_paddle()
from sot._alias.paths import BORROWED, PATHS, UNAVAILABLE
modules = {path: importlib.import_module(path) for path in PATHS}
for path, sources in BORROWED.items():
    for name in set(" ".join(sources.values()).split()) - {"*"}:
        getattr(modules[path], name)
for name, reason in UNAVAILABLE.items():
    path, _, word = name.rpartition(".")
    try:
        type("Subclass", (getattr(modules[path], word),), {})(1, option=2)
    except NotImplementedError as error:
        assert str(error) == f"{name} {reason}"
    else:
        print(name)
"""


def test_every_listed_name_imports_and_an_unavailable_one_says_why():
    done = subprocess.run([sys.executable, "-c", EVERY_PATH], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("", "")


def test_dir_lists_what_is_public_and_nothing_else():
    pending = [sot]
    for module in pending:
        for name in dir(module):
            value = getattr(module, name)
            owner = value.__name__ if type(value) is type(sot) else getattr(value, "__module__", "")
            assert name == "__version__" or not name.startswith("_")
            assert not owner or owner.partition(".")[0] == "sot", (module, name)
            pending += [value] * (type(value) is type(sot))
    assert {"Linear", "functional"} <= set(dir(sot.nn)) and "to_static" in dir(sot.jit)
    assert not {"compiler", "graph", "guards", "ops", "program"} & set(dir(sot))
