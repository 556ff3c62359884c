import re
import runpy
from pathlib import Path

import sot

EXAMPLE = Path(__file__).parents[2] / "examples" / "train_digits.py"


def test_the_example_learns_the_digits_with_identical_losses(capsys, monkeypatch):
    monkeypatch.setattr("tqdm.tqdm.monitor_interval", 0)  # its thread would outlast the test
    runpy.run_path(str(EXAMPLE))["main"](["--epochs", "3"])
    printed = capsys.readouterr().out
    assert [float(x) > 97 for x in re.findall(r"accuracy ([\d.]+)%", printed)] == [True, True]
    assert "all 126 losses are identical" in printed
    assert sot.stats()["graph_runs"] >= 126
