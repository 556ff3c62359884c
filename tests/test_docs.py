import re
import runpy
from pathlib import Path

import pytest

import sot

ROOT = Path(__file__).parent.parent
SAMPLES = {
    f"{page.name}-{number}": code
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.filterwarnings("ignore::sot.RecompileWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sample.py").write_text(SAMPLES[name])
    runpy.run_path(str(tmp_path / "sample.py"))
    if "symbolic_translate" in SAMPLES[name]:
        assert sot.stats()["graph_runs"] or sot.stats()["graph_breaks"]
