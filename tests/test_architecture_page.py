"""The listings in docs/architecture.md are real. `...` skips lines."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from sot.opcode_executor.bytecode.decoder import Decoded

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs/architecture.md").read_text()
on_the_pages_python = pytest.mark.skipif(
    sys.version_info[:2] != (3, 11), reason="other bytecode gives other positions and registers"
)


def tidied(text):
    """Without the layout, and without the columns that the page leaves out."""
    text = re.sub(r"(?m)( +loop)? {2,}\S*echo\.py:\d+$", "", text)
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip())


def assert_shown(kind, real):
    listings = re.findall(rf"<!-- {kind} -->\n```\w+\n(.*?)```", PAGE, re.DOTALL)
    assert listings
    real, start = "\n" + tidied(real), 0
    for part in tidied("...\n".join(listings)).split("...\n"):
        start = real.find("\n" + part, start)
        assert start >= 0, f"the page has\n{part}\nwhich is not in\n{real}"
        start += len(part)


@pytest.fixture
def echo(tmp_path, monkeypatch, capsys):
    """The page's function, once its sample has printed the report."""
    monkeypatch.chdir(tmp_path)
    Path("echo.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    return runpy.run_path(str(tmp_path / "echo.py"))["echo"], capsys.readouterr().out


def test_the_function_becomes_a_fused_kernel_and_a_loop(echo):
    for words in "plan: kernel 1 (2 fused)", "plan: one loop of", "generated C":
        assert words in echo[1]


@on_the_pages_python
def test_the_bytecode(echo):
    code, position, lines = Decoded(echo[0].__code__), 0, []
    while 2 * position < len(code.raw):
        unit = code.unit(position)
        steps = (name if x is None else f"{name} {x}" for name, x in unit.operations)
        lines.append(f"{position} {unit.name} {', '.join(steps)}")
        position = unit.end
    assert_shown("bytecode", "\n".join(lines))


@on_the_pages_python
def test_the_graph_the_register_program_and_the_c(echo):
    assert_shown("report", echo[1])


def test_the_operation():
    assert_shown("operations.inc", (ROOT / "sot/_cfast/c/machine/operations.inc").read_text())
