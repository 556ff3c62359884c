import re
from pathlib import Path

import pytest

import sot

ROOT = Path(__file__).parent.parent
SAMPLES = {
    f"{page.name}-{number}": code
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_runs_and_translates_something(name):
    exec(SAMPLES[name], {"__name__": "sample"})
    assert sot.stats()["graph_runs"] or sot.stats()["graph_breaks"]
