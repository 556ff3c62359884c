"""Runs a test's body in a process of its own, where it may crash, hang or change its limits."""

import inspect
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
_PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import sot
sot.set_flags({"FLAGS_sot_always_translate": True})
"""

heavy = pytest.mark.skipif(
    not os.environ.get("SOT_HEAVY_TESTS"), reason="slow or large: set SOT_HEAVY_TESTS=1"
)
sanitized = "libasan" in os.environ.get("LD_PRELOAD", "")


def run_apart(body, *arguments, tmp_path, typed=""):
    """Call a function without a closure in a new Python, and return what that printed."""
    script = tmp_path / "script.py"
    source = textwrap.dedent(inspect.getsource(body))
    ending = "assert not sot.stats()['internal_errors']"
    script.write_text(f"{_PRELUDE}\n{source}\n{body.__name__}(*{arguments!r})\n{ending}\n")
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", str(script)],
        input=typed,
        capture_output=True,
        text=True,
        timeout=600 if os.environ.get("SOT_HEAVY_TESTS") else 120,
        env={**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])},
    )
    assert done.returncode == 0, f"status {done.returncode}\n{done.stdout}{done.stderr[-3000:]}"
    return done.stdout
