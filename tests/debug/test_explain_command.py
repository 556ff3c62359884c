import json

import pytest

from tests.debug.conftest import ROOT

EXPLAIN = ("-m", "sot", "explain")
SCRIPT = """
    import sys
    import numpy as np
    import sot

    def helper(x):
        return x if x.tobytes() else -x

    @sot.symbolic_translate
    def double(x):
        return x * 2

    for dtype in "f4", "f8":
        double(helper(np.ones(4, dtype)))
    print("finished", sys.argv[1:])
    exec(sys.argv[1])
"""


def test_the_tool_prints_plain_text_about_what_the_script_translates(python):
    result = python(ROOT / "tools/guard_debug.py", "script.py", "pass", "--json", source=SCRIPT)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("finished ['pass', '--json']\n")
    assert "\n1 function: 2 graphs, 1 recompile" in result.stdout
    assert "x.dtype == float32 failed: it is float64" in result.stdout
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(
    ("options", "ending", "status"),
    [
        ("--fail-on break --check", "pass", 0),
        ("--fail-on break,recompile", "sys.exit(0)", 1),
        ("--fail-on break --whole-program", "pass", 1),
        ("--fail-on recompile", "sys.exit(5)", 5),
        ("", "1 / 0", 1),
    ],
)
def test_the_exit_status_and_the_report(python, options, ending, status):
    result = python(*EXPLAIN, *options.split(), "script.py", ending, source=SCRIPT)
    assert result.returncode == status and "1 recompile" in result.stdout
    assert ("compared 2 of 2 calls: no difference" in result.stdout) == ("--check" in options)
    if ending == "1 / 0":
        assert result.stderr == python("script.py", ending).stderr


def test_json_has_stdout_to_itself_and_files_go_where_they_were_asked(python, tmp_path):
    ending = "import os; os.chdir('/'); sys.stdout.close()"
    result = python(*EXPLAIN, "--json", "--html", "a.html", "-m", "script", ending, source=SCRIPT)
    assert [each["name"] for each in json.loads(result.stdout)["functions"]] == ["double"]
    assert "finished" in result.stderr and "<svg" in (tmp_path / "a.html").read_text()


def test_a_script_that_knows_nothing_of_sot_is_explained_whole(python, tmp_path):
    source = """
        import numpy as np
        def clip(x):
            return x / 2 if x.max() > 1 else x
        def tidy(text):
            return text.strip()
        clip(np.ones(3)), tidy(" ")
    """
    assert not python(*EXPLAIN, "-o", "report.txt", "script.py", source=source).stdout
    report = (tmp_path / "report.txt").read_text()
    assert "\n1 function" in report and "[array-branch] at script.py:3 in clip" in report


def test_a_difference_fails_the_check(python):
    source = """
        import numpy as np, sot
        sot.symbolic_translate(lambda x: x + sot.get_flags()["FLAGS_sot_disable"])(np.ones(2))
    """
    result = python(*EXPLAIN, "--check", "script.py", source=source)
    assert result.returncode == 1 and "first difference in call 1" in result.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--fail-on brake", "'brake' is not one of break"),
        ("--html nowhere/a.html", "its folder does not exist"),
        ("--html script.py", "will not write the report to"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_runs(python, options, message):
    result = python(*EXPLAIN, *options.split(), "script.py", source="print('ran')")
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr
