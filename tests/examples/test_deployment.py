import re
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def accuracy_of(name, capsys):
    runpy.run_path(str(EXAMPLES / name))["main"]()
    return float(re.search(r"accuracy ([\d.]+)%", capsys.readouterr().out)[1])


def test_the_model_that_paddle_exported_reads_digits(capsys):
    assert accuracy_of("serve_paddle_model.py", capsys) > 90
