import subprocess
import sys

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
