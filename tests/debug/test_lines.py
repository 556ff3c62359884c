"""Which lines are still Python's. The slow steps here wait, to be slow on any machine."""

import json
import time

import numpy as np
import pytest

import sot
from sot.debug import overview
from tests.debug.test_page import Parsed

X = np.arange(6.0)


class Slow:
    """An operator that is slow, with no call in the bytecode of its line."""

    __mul__ = staticmethod(time.sleep)


@sot.jit.not_to_static
def wait(seconds):
    time.sleep(seconds)


def uneven(x, slow):
    x = x + 1
    slow * 0.03
    slow * 0.2
    x = x * 2
    return np.sqrt(x)


@pytest.fixture
def report():
    return sot.explain(uneven, X, Slow())


def test_lines_are_ranked_by_their_own_time_and_have_their_causes(report):
    first, second = report.lines[:2]
    assert [first.location.source, second.location.source] == ["slow * 0.2", "slow * 0.03"]
    assert first.cause in report.breaks and first.cause.location == first.location
    assert first.seconds <= report.seconds.total
    assert overview.advice(report).heading.startswith(
        f"Start with the graph break at {first.location}"
    )


def test_the_text_the_page_and_the_json_all_have_them(report):
    text = str(report)
    assert text.index("still Python's") < text.index("slow * 0.2") < text.index("entry 1")
    assert json.loads(report.to_json())["lines"][0]["location"]["source"] == "slow * 0.2"
    styles = (attributes.get("style") for _, attributes in Parsed(report.to_html()).tags)
    shades = [float(style.removeprefix("--shade: ")) for style in styles if style]
    assert shades[3] > shades[2] > shades[5] == 0


def test_a_callees_line_is_blamed_on_the_line_that_calls_it():
    report = sot.explain(lambda x: wait(0.05) or x + 1, X)
    assert report.lines[0].location.function == "wait"
    assert report.lines[0].cause.topic == "excluded"


def test_translated_code_has_no_lines():
    def count(x):
        for i in range(3_000_000):
            x[0] += i

    report = sot.explain(count, X.copy())
    assert "x[0] += i" not in [line.location.source for line in report.lines]


def test_a_script_that_imports_calls_a_package_and_forks(python, tmp_path):
    (package := tmp_path / "site-packages").mkdir()
    (package / "waiting.py").write_text("import time\ntime.sleep(0.1)\ndef wait(): time.sleep(0.1)")
    source = """
        import os, sys
        sys.path.append("site-packages")
        import waiting
        if not os.fork():
            os._exit(0)
        waiting.wait()
    """
    result = python("-m", "sot", "explain", "--json", "script.py", source=source)
    lines = json.loads(result.stdout)["lines"]
    found = {line["location"]["source"]: line["package"] for line in lines}
    assert (found["import waiting"], found["waiting.wait()"]) == ("", "waiting")
    assert result.stderr == ""
