"""Runs NumPy's own installed tests plain and then translated, and reports where they differ.

usage: python tools/numpy_tests.py [MODULE ...] [-k EXPRESSION]

It needs pytest and hypothesis. Each run is a process of its own, so that a crash is reported too.
"""

import argparse
import collections
import importlib.util
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import sot
from sot import _events

MODULES = (
    "numpy._core.tests.test_umath",
    "numpy._core.tests.test_numeric",
    "numpy._core.tests.test_indexing",
    "numpy.lib.tests.test_function_base",
)
# As in NumPy's own runs, an unexpected warning fails a test.
FILTERS = (
    "error",
    "ignore::pytest.PytestWarning",
    "ignore::sot.RecompileWarning",
    "ignore:the matrix subclass is not",
)
OPTIONS = ("-q", "--tb=short", "-pno:cacheprovider", *(f"-W{each}" for each in FILTERS))


class Recorder:
    """A pytest plugin that writes a line of JSON for each test."""

    def __init__(self, log, translates):
        self.log, self.translates = log, translates

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem):
        plain = pyfuncitem.obj
        if self.translates:
            pyfuncitem.obj = sot.symbolic_translate(plain)
        try:
            return (yield)
        finally:
            pyfuncitem.obj = plain

    def pytest_runtest_logreport(self, report):
        if report.when != "call" and report.passed:
            return
        faults = [str(event) for event in _events.recent if event.counter == "internal_errors"]
        failure = report.longreprtext if report.failed else ""
        record = {"test": report.nodeid, "outcome": report.outcome, "stats": sot.stats()}
        print(json.dumps(record | {"details": [failure, *faults]}), file=self.log, flush=True)
        sot.reset()


def work(log_path, mode, *pytest_args):
    sot.set_flags({"FLAGS_sot_always_translate": True})
    with open(log_path, "w") as log:
        options = [*OPTIONS, f"--confcutdir={Path(np.__file__).parent}", *pytest_args]
        return pytest.main(options, plugins=[Recorder(log, mode == "translated")])


def run(mode, pytest_args):
    """The records by test, and whether the run came to its end."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        log.touch()
        command = [sys.executable, Path(__file__).resolve(), "--work", log, mode, *pytest_args]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        records = [json.loads(line) for line in log.read_text().splitlines()]
    if not (finished := done.returncode in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)):
        print(f"the {mode} run ended with status {done.returncode}")
        print(done.stdout[-2000:], done.stderr[:4000])
    return {record["test"]: record for record in records}, finished


def check(module, pytest_args):
    """Whether the module's tests end the same both ways, with no internal error."""
    pytest_args = [importlib.util.find_spec(module).origin, *pytest_args]
    plain, plain_finished = run("plain", pytest_args)
    translated, finished = run("translated", pytest_args)
    totals = collections.Counter()
    for test, record in translated.items():
        expected, stats = plain.get(test, {}).get("outcome"), record["stats"]
        totals[record["outcome"]] += 1
        totals["ran a graph"] += bool(stats["graph_runs"])
        if record["outcome"] != expected or stats["internal_errors"]:
            totals["wrong"] += 1
            print(f"{test}: plain {expected}, translated {record['outcome']}")
            print(*(text[-800:] for text in record["details"][:2]), sep="\n", flush=True)
    print(f"{module}:", ", ".join(f"{count} {what}" for what, count in totals.items()), flush=True)
    return plain_finished and finished and plain.keys() == translated.keys() and not totals["wrong"]


def main():
    if sys.argv[1:2] == ["--work"]:
        return work(*sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("modules", nargs="*", default=MODULES, metavar="MODULE")
    parser.add_argument("-k", default="", metavar="EXPRESSION", help="only these tests")
    args = parser.parse_args()
    if importlib.util.find_spec("hypothesis") is None:
        parser.error("NumPy's tests need hypothesis: pip install hypothesis")
    for module in args.modules:
        if importlib.util.find_spec(module) is None:
            parser.error(f"there is no module {module}")
    passed = [check(module, ["-k", args.k]) for module in args.modules]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
