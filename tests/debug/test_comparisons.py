"""Whether it helped. Real runs show that there is an answer, and made-up times test its words."""

import json

import numpy as np
import pytest

import sot
from sot.debug import comparisons, overview
from sot.debug.report import Comparison, Seconds

X = np.arange(64.0)


@pytest.fixture(autouse=True)
def as_users_have_it():
    sot.set_flags({"FLAGS_sot_always_translate": False})


def wave(x):
    return np.sin(x) * 2 + 1


def long_loop(x):
    total = 0.0
    for i in range(300_000):
        total += x[i % 64]
    return total


def test_a_loop_is_compared_within_one_call():
    report = sot.explain(long_loop, X)
    assert report.result == long_loop(X)
    assert report.comparison.translated == pytest.approx(report.seconds.total)
    assert "than plain Python" in str(report).split("\n")[0]
    document = json.loads(report.to_json())
    for each in document, document["functions"][0]:
        assert set(each["comparison"]) == {"plain", "translated", "tracing"}


def test_one_call_with_no_loop_is_repeated_where_the_program_cannot_see_it(capfd):
    calls, rng = [], np.random.default_rng(0)

    def noisy(x):
        calls.append(1)
        print("called")
        return wave(x) + rng.random(len(x))

    report = sot.explain(noisy, X)
    assert report.comparison is not None and report.functions[0].comparison is not None
    assert (calls, capfd.readouterr().out) == ([1], "called\n")
    assert rng.random() == np.random.default_rng(0).random(65)[-1]


def update(x):
    x += 1


@pytest.mark.parametrize("function", [update, lambda x: wave(x).tobytes()])
def test_a_call_that_writes_or_that_leaves_translated_code_is_not_repeated(function):
    report = sot.explain(function, X.copy())
    assert report.comparison is None and str(report).startswith("Not compared with plain Python")


def made_up(plain, translated, seconds):
    report = sot.explain(update, X.copy())
    (function,) = report.functions
    function.seconds = report.seconds = seconds
    function.comparison = comparisons.of_function(function, translated, plain - translated)
    report.comparison = comparisons.of_program([function], seconds)
    return report


def test_a_losing_program_is_called_slower_and_is_not_painted_green():
    report = made_up(0.5, 1.5, Seconds(kernels=1.5, python=0.5))
    assert report.comparison == Comparison(plain=1.0, translated=2.0, tracing=0)
    assert overview.verdict(report) == [
        "2.0x slower than plain Python: 2 s translated, against 1 s plain."
    ]
    assert overview.function_rows(report)[1] == ("update", "500 ms", "1.5 s", "0 us", "3.0x slower")
    assert 'class="finding verdict slower"' in report.to_html()


def test_tracing_counts_and_is_told_apart():
    first, second = overview.verdict(made_up(0.2, 0.01, Seconds(tracing=0.19, kernels=0.01)))
    assert first.startswith("No faster than plain Python") and second.endswith("20x faster.")


def test_a_script_leads_with_the_answer_and_runs_once(python, tmp_path):
    source = """
        import numpy as np
        x, total = np.arange(64.0), 0.0
        for i in range(300_000):
            total += x[i % 64]
        with open("runs.txt", "a") as runs:
            runs.write("ran")
    """
    first, *rest = python("-m", "sot", "explain", "script.py", source=source).stdout.split("\n")
    assert "than plain Python" in first and any(row.startswith("  <module>") for row in rest)
    assert (tmp_path / "runs.txt").read_text() == "ran"
