import runpy
from pathlib import Path

TOOL = Path(__file__).parent.parent / "tools" / "list_captured.py"


def test_the_page_lists_what_the_tables_hold():
    tool = runpy.run_path(str(TOOL))
    assert tool["PAGE"].read_text() == tool["page"](), "run tools/list_captured.py"
    assert "linalg.solve" in tool["lists"]()["called"]
