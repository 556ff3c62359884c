import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import sot
from sot import _onednn
from sot.ops.tensor.matmul import matmul
from sot.ops.tensor.neural.activations import relu
from sot.tensor.tracing.compiled import Compiled

from .ops.tensor.dense_support import assert_close, in_random_layout
from .ops.tensor.test_convolution import check, random_example

needs_library = pytest.mark.skipif(not _onednn.is_compiled_with_onednn(), reason="needs oneDNN")

TRAINING_STEP = """
import numpy as np, sot
from sot.ops.tensor.convolution import conv2d
from sot.ops.tensor.matmul import matmul

def step():
    x, w = (sot.to_tensor(np.ones((2, 2, n, n), "f"), stop_gradient=False) for n in (5, 3))
    y = conv2d(x, w, stride=(1, 1), padding=(0, 0, 0, 0), dilation=(1, 1), groups=1)
    matmul(y, y).backward()
"""


def run(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", TRAINING_STEP + textwrap.dedent(code)],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=True,
    ).stdout


def test_it_is_off_by_default():
    assert sot.get_flags("FLAGS_use_onednn") == {"FLAGS_use_onednn": False}


@needs_library
def test_the_library_itself_reports_forward_and_backward_and_only_while_the_flag_is_set():
    code = """
        step()
        sot.set_flags({"FLAGS_use_onednn": False})
        print("switched off", flush=True)
        step()
    """
    on, off = run(code, FLAGS_use_onednn="1", ONEDNN_VERBOSE="1").split("switched off")
    for name in ("matmul", "forward_training", "backward_data", "backward_weights"):
        assert f",{name}," in on
    assert not off.strip()


def test_without_the_library_the_first_product_says_so():
    code = """
        sot._onednn._places = lambda: ["/nowhere/libdnnl.so.3"]
        step()
        sot.set_flags({"FLAGS_use_onednn": True})
        try:
            step()
        except RuntimeError as error:
            print(sot._onednn.is_compiled_with_onednn(), error)
    """
    assert run(code).startswith("False FLAGS_use_onednn is set, but the oneDNN 3 library was not")


@needs_library
@pytest.mark.parametrize("kind", ["general", "depthwise"])
def test_random_convolutions_and_their_gradients(kind):
    sot.set_flags({"FLAGS_use_onednn": True})
    random = np.random.default_rng(0)
    for dtype in "ffffffd":
        check(random, *random_example(random, kind, dtype))


@needs_library
@pytest.mark.parametrize("shape", [(9, 70), (3, 9, 70), (2, 1, 9, 70)])
def test_products_keep_their_epilogues(shape):
    sot.set_flags({"FLAGS_use_onednn": True})
    random = np.random.default_rng(0)
    x, y, bias = (random.standard_normal(each, "f") for each in ((2, 3, 20, 9), shape, (3, 1, 70)))
    fused = Compiled(lambda x, y, bias: [relu(matmul(x, y) + bias)])
    (result,) = fused(in_random_layout(random, x), in_random_layout(random, y), sot.to_tensor(bias))
    assert_close(result, np.maximum(x @ y + bias, 0))


@needs_library
def test_both_sides_of_a_fork_go_on_using_it():
    code = """
        import os, signal
        sot.set_num_threads(2)
        a = sot.ones([256, 256])
        a @ a
        child = os.fork()
        signal.alarm(60)
        print((a @ a)[0, 0].item(), child and os.waitpid(child, 0)[1], flush=True)
        os._exit(0)
    """
    assert run(code, FLAGS_use_onednn="1").split() == ["256.0", "0"] * 2
