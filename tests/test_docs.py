import re
import runpy
from pathlib import Path

import pytest

import sot

ROOT = Path(__file__).parent.parent
PAGES = ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))
SAMPLES = {
    f"{page.name}-{number}": code
    for page in PAGES
    if not page.name.startswith("tutorial-")  # their parts belong together: see test_tutorials.py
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


def test_each_excerpt_is_in_the_file_named_above_it():
    text = (ROOT / "docs" / "extending.md").read_text()
    parts = re.findall(r"^`(sot/\S+)`$|^```py\n(.*?)\n```", text, re.DOTALL | re.MULTILINE)
    assert len(parts) > 10
    for name, excerpt in parts:
        if name:
            source = (ROOT / name).read_text()
        assert excerpt in source


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), (path, anchor)
