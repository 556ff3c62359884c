import re
import runpy
import sys
from pathlib import Path

from sot.utils import unique_name
from tests.distributed.test_two_ranks import launch, needs_mpi
from tests.support import reasons

EXAMPLE = Path(__file__).parents[2] / "examples" / "train_on_ranks.py"


@needs_mpi
def test_one_process_resumes_what_two_ranks_began(tmp_path, monkeypatch, capsys):
    checkpoint = str(tmp_path / "digits.state")
    begun = launch("-n", 2, EXAMPLE, "--epochs", 2, "--checkpoint", checkpoint)
    assert re.findall(r"epoch (\d) on 2 ranks", begun.stdout) == ["1", "2"], begun.stderr
    monkeypatch.syspath_prepend(EXAMPLE.parent)
    monkeypatch.setattr(sys, "argv", ["", "--epochs", "3", "--checkpoint", checkpoint])
    with unique_name.guard():  # parameters are named as in a new process
        runpy.run_path(str(EXAMPLE), run_name="__main__")
    printed = capsys.readouterr().out
    assert re.findall(r"epoch (\d)", printed) == ["3"]
    assert float(re.findall(r"accuracy ([\d.]+)%", printed)[0]) > 96
    assert not reasons()
