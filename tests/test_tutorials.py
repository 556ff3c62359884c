"""The tutorials' code runs, and prints what their pages show, apart from times."""

import re
import runpy
from pathlib import Path

import pytest

from tests.debug.conftest import ROOT, python  # noqa: F401

SIMULATION = (ROOT / "docs/tutorial-simulation.md").read_text()
MODEL = (ROOT / "docs/tutorial-model.md").read_text()


def samples(page):
    return re.findall(r"```python\n(.*?)```", page, re.DOTALL)


def shown_for(command, page):
    return re.search(rf"(?ms)^\$ {re.escape(command)}[^\n]*\n(.*?)^(\$|```)", page)[1]


@pytest.fixture
def sot_command(python, tmp_path):  # noqa: F811
    """Runs `sot` beside the simulation's two scripts, and gives what it printed."""
    slow, fix = samples(SIMULATION)
    (tmp_path / "gas.py").write_text(slow)
    (tmp_path / "fast.py").write_text(re.sub(r"(?m)^def close_pairs.*\n( .*\n)+", fix, slow))

    def run(command, **flags):
        result = python("-m", "sot", *command.split(), FLAGS_sot_native="off", **flags)
        assert result.returncode == 0 and not result.stderr, result.stderr
        return result.stdout

    return run


def test_the_report_blames_the_generator_and_the_fix_removes_the_cause(sot_command):
    slow, fast = (
        sot_command(f"explain {name} 20", FLAGS_sot_always_translate="1")
        for name in ("gas.py", "fast.py")
    )
    shown = shown_for("sot explain gas.py", SIMULATION)
    place, words = re.search(r"(?s)loop exit at (\S+),.*?\n(.*?)\.\.\.\n", shown).groups()
    assert f"loop exit [loop-items] at {place} in simulate" in slow
    assert " ".join(words.split()) in " ".join(slow.split())
    assert not re.search(r"loop exit .* in (simulate|close_pairs)", fast)
    assert slow.splitlines()[0] == fast.splitlines()[0]


def test_the_fixed_simulation_prints_what_the_plain_one_did(sot_command):
    assert sot_command("run fast.py 1000") == shown_for("python gas.py 1000", SIMULATION)


def test_the_model_is_trained_saved_and_served(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    *training, serving = samples(MODEL)
    for name, source in ("train.py", "\n\n".join(training)), ("serve.py", serving):
        capsys.readouterr()
        Path(name).write_text(source)
        runpy.run_path(str(tmp_path / name))
    assert capsys.readouterr().out == shown_for("python serve.py", MODEL)
