import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import sot

ROOT = Path(sot.__file__).parent.parent


@pytest.fixture
def python(tmp_path):
    """Runs Python in a folder of its own, after writing `source` to `script.py` there."""

    def run(*arguments, source=None, **environment):
        if source is not None:
            (tmp_path / "script.py").write_text(textwrap.dedent(source).lstrip("\n"))
        paths = os.pathsep.join([str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])])
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": paths} | environment,
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run
