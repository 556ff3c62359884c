"""`sot run` beside `python`: the program must not be able to tell."""

import signal
import zipfile

import pytest

RUN = ("-m", "sot", "run")
IDENTITY = '''
    """The docstring."""
    import pickle, sys, threading
    class Mine: pass
    print(sys.argv, sys.path[0], __name__, __doc__, __file__, __package__, sorted(globals()))
    print(__spec__ and __spec__.name, type(__loader__).__name__, type(__builtins__).__name__)
    print(sys.modules["__main__"].Mine, pickle.loads(pickle.dumps(Mine)), threading.active_count())
    sys.exit(7)
'''
GRAPH_RUNS = "print('graph runs', sys.modules['sot'].stats()['graph_runs'])"


def outcome(result):
    return result.returncode, result.stdout, result.stderr


def run_until(condition, python, source):
    """Where tracing is slow, a script must run for longer to earn it. It multiplies by `LENGTH`."""
    for length in 1, 4, 16, 64:
        result = python(*RUN, "script.py", source=source.replace("LENGTH", str(length)))
        assert result.returncode == 0, result.stderr
        if condition(result.stdout):
            return result
    pytest.fail(f"the script was never translated, and printed {result.stdout!r}")


def run_translated(python, source):
    source = f"{source}\nimport sys; {GRAPH_RUNS}"
    return run_until(lambda printed: not printed.endswith(" 0\n"), python, source)


@pytest.mark.parametrize("target", ["script.py", "-m package", "package", "app.zip"])
def test_a_program_sees_what_it_would_under_python(python, tmp_path, target):
    (tmp_path / "package").mkdir()
    python("-V", source=IDENTITY)
    (tmp_path / "package/__main__.py").write_text((tmp_path / "script.py").read_text())
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.write(tmp_path / "script.py", "__main__.py")
    words = (*target.split(), "--json", "-m", "--", "a b", "-h")
    assert outcome(python(*RUN, *words)) == outcome(python(*words))


FAILURES = {
    "in a loop at module level": """
        import numpy as np
        def pick(x, i):
            return (x * 2)[i]
        if __name__ == "__main__":
            x = np.ones(300)
            try:
                for i in range(400):
                    x += pick(x, i) * 0
            except IndexError:
                import traceback; traceback.print_exc()
            for i in range(400):
                x += pick(x, i) * 0
    """,
    "with a hook of its own": """
        import atexit, sys, traceback
        sys.excepthook = lambda kind, error, entry: print(traceback.format_tb(entry))
        atexit.register(print, "at exit")
        while True:
            raise KeyError
    """,
    "syntax": "for x in y:\n    return 1 +",
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_looks_as_it_would_under_python(python, name):
    expected = python("script.py", source=FAILURES[name])
    assert expected.returncode == 1 and outcome(python(*RUN, "script.py")) == outcome(expected)


def test_an_expression_too_deep_for_a_syntax_tree_runs(python):
    source = f"x = 1\nfor i in range(2):\n    y = {' + '.join(['x'] * 1500)}\nprint(y)"
    assert outcome(python(*RUN, "script.py", source=source)) == (0, "1500\n", "")


# So that a test need not run for ten times as long as its tracing.
RICH = "import sot._cfast.frames.budget; sot._cfast.frames.budget.grant(10**9)"


@pytest.mark.parametrize("first", ["numpy", "sot.graph.arrays", "sot._flags"])
def test_numpy_is_left_for_the_script_to_import(python, first):
    """Scripts set `OMP_NUM_THREADS` and the like just before."""
    source = f"""if True:
        import sys
        assert not {{"numpy", "multiprocessing"}} & set(sys.modules)
        import {first}, numpy as np
        assert type(np.__loader__) is type(np.__spec__.loader) is type(__loader__)
        {RICH}
        x = np.ones(10)
        for i in range(200_000 * LENGTH):
            x = x * 0.5 + 1"""
    assert run_translated(python, source).stderr == ""


@pytest.mark.parametrize("logger", ["", "sot"])
def test_the_scripts_log_has_our_records_only_if_it_asks_for_them(python, logger):
    source = f"""if True:
        import logging, numpy as np
        logging.basicConfig()
        logging.getLogger({logger!r}).setLevel(logging.INFO)
        {RICH}
        x = np.ones(10)
        for i in range(200_000 * LENGTH):
            x = x * 0.5 + 1"""
    assert ("translated" in run_translated(python, source).stderr) == bool(logger)


def test_ctrl_c_ends_it_by_the_signal(python):
    result = python(*RUN, "script.py", source="raise KeyboardInterrupt")
    assert result.returncode == -signal.SIGINT and "sot" not in result.stderr.split("script.py")[1]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["missing.py"], 2, "can't open file"),
        (["-m", "missing"], 1, "No module named missing"),
        ([], 2, "give a script"),
    ],
)
def test_a_missing_program_is_named(python, words, status, message):
    result = python(*RUN, *words)
    assert result.returncode == status and message in result.stderr
    assert "Traceback" not in result.stderr


BUSY = f"""
import numpy as np
{RICH}
def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)
class Plate:
    def __init__(self):
        self.u = np.ones((300, 300))
    def step(self):
        self.u[1:] += 0.1 * (self.u[:-1] - self.u[1:])
def simulate(turns):
    u = np.ones(50_000)
    for _ in range(turns):
        u = 0.5 * u + 0.25 * np.sqrt(u)
"""


@pytest.mark.parametrize(
    "ending",
    [
        "fib(25); simulate(1500 * LENGTH)",
        "fib(25)\nu = np.ones(50_000)\nfor _ in range(6000 * LENGTH):\n    u = 0.5 * u + 1",
        "plate = Plate()\nlist(map(Plate.step, [plate] * 1000 * LENGTH))",
        "from threading import Thread\nt = Thread(target=simulate, args=[1500 * LENGTH])\n"
        "t.start(); t.join()",
    ],
)
def test_hot_array_code_is_found(python, ending):
    assert run_translated(python, BUSY + ending).stderr == ""


def test_the_rest_is_left_alone_and_mostly_without_the_hook(python):
    source = """
from sot._cfast.frames import hook
def once(x):
    return x * 2 + 1
def count(rest):
    return count(*rest) if rest else hook.is_installed()
once(np.ones(10))
import functools
hooked = sum(map(count, [functools.reduce(lambda rest, _: [rest], range(20), [])] * 50_000))
assert 0 < hooked < 25_000, hooked
"""
    result = python(*RUN, "script.py", source=f"{BUSY}{source}import sys; {GRAPH_RUNS}")
    assert outcome(result) == (0, "graph runs 0\n", "")


PLAIN_PYTHON = """
def orbit(steps):
    x, v = 1.0, 0.0
    for _ in range(steps):
        x, v = x + 0.01 * v, v - 0.01 * (x + 0.01 * v)
    return x
print(orbit(STEPS))
"""


def test_a_script_without_numpy_is_translated_too(python):
    source = PLAIN_PYTHON.replace("STEPS", "6_000_000 * LENGTH")
    assert run_translated(python, source).stderr == ""


@pytest.mark.parametrize("obstacle", ["environment", "shadow", "brevity"])
def test_numpy_is_not_loaded_where_that_could_show_or_gain_nothing(python, tmp_path, obstacle):
    source = PLAIN_PYTHON.replace("STEPS", "100" if obstacle == "brevity" else "1_000_000")
    if obstacle != "brevity":
        source = f"from sot._cfast.frames import budget; budget.grant(10**9)\n{source}"
    if obstacle == "environment":
        source += "import os; os.environ['OMP_NUM_THREADS'] = '1'\n"
    if obstacle == "shadow":
        (tmp_path / "numbers.py").write_text("raise SystemExit('the wrong module')")
    result = python(
        *RUN, "script.py", source=f"{source}import sys; sys.exit('numpy' in sys.modules)"
    )
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(("way_out", "is_foreseen"), [("stop()", True), ("break", False)])
def test_the_turns_that_a_loop_is_sure_to_take_count_for_the_budget(python, way_out, is_foreseen):
    source = f"""
        import sys, time
        from sot._cfast.frames import budget
        def stop():
            sys.exit(budget.available() > 10**9)
        def wait():
            for turn in range(10**6):
                time.sleep(0.002)
                if turn == 10:
                    {way_out}
        wait()
        stop()
    """
    assert python(*RUN, "script.py", source=source).returncode == is_foreseen


def test_counting_the_turns_ahead_needs_no_built_in_of_the_loops_own(python):
    source = """
        import types, numpy as np
        def total(values):
            found = 0.0
            for value in values:
                found += wait(value)
            return found
        scope = {"__builtins__": {}, "wait": lambda value: sum(range(2000)) and value}
        print(types.FunctionType(total.__code__, scope)(np.arange(5000.0)))
    """
    result = python(*RUN, "script.py", source=source)
    assert (result.stdout, result.stderr) == ("12497500.0\n", "")


def test_a_third_partys_code_is_taken_only_where_it_is_hot(python, tmp_path):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/vendor.py").write_text(
        "import numpy as np\n"
        "def fussy(x):\n    y = x * 2\n    return y if y.any() else x\n"
        "def relax(u):\n    for _ in range(99):\n        u = 0.5 * u + np.sqrt(u)\n"
    )
    source = f"""
        import sys; sys.path.append("site-packages")
        import numpy as np, sot, vendor
        {RICH}
        for _ in range(3):
            vendor.fussy(np.ones(3))
        from sot._events import recent
        assert not [event for event in recent if "vendor" in event.filename], recent
        list(map(vendor.relax, [np.ones(100_000)] * 20 * LENGTH))
        print(*recent)
    """
    assert run_until(lambda printed: "translated relax" in printed, python, source).stderr == ""


def test_the_flag_switches_it_off(python):
    source = f"{BUSY}simulate(1500)\nimport sys; {GRAPH_RUNS}"
    assert python(*RUN, "script.py", source=source, FLAGS_sot_disable="1").stdout.endswith(" 0\n")


def test_multiprocessing_works_and_its_workers_are_translated(python):
    source = f"""{BUSY}
import multiprocessing, sys
def work(n):
    simulate(1500 * LENGTH)
    return __name__, n, sys.modules["sot"].stats()["graph_runs"] > 0
if __name__ == "__main__":
    for method in "fork", "spawn":
        fib(22)  # so that the sampler's thread is there
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.map(work, [1]))
"""
    printed = "[('__main__', 1, True)]\n[('__mp_main__', 1, True)]\n"
    assert run_until(printed.__eq__, python, source).stderr == ""


def test_a_short_program_never_loads_the_tracer(python):
    functions = "".join(
        f"def f{n}(x):\n    for i in range(3):\n        x = x * {n}\nf{n}(np.ones(3))\n"
        for n in range(30)
    )
    ending = "assert 'sot.opcode_executor.interpreter.tracer' not in sys.modules"
    source = f"import sys, numpy as np\n{functions}{ending}"
    assert outcome(python(*RUN, "script.py", source=source)) == (0, "", "")


def test_a_call_that_waits_for_its_translation_keeps_its_cells_and_handlers(python):
    source = f"""{BUSY}
def make(rate):
    def run(u, *rest, turns, **named):
        scaled, log = lambda: u * rate, []
        try:
            for turn in range(turns):
                for _ in range(100):
                    u = u * rate + 1
            raise KeyError(turn)
        except KeyError as error:
            log.append((error.args, sorted(dict(**locals()))))
        return scaled().sum(), rest, named, log
    return run
print(make(0.5)(np.ones(9), 1, turns=2000 * LENGTH, other=2))
"""
    ours, plain = run_translated(python, source), python("script.py")
    assert ours.stderr == "" and ours.stdout.splitlines()[0] == plain.stdout.splitlines()[0]


def test_a_slow_first_turn_is_not_taken_for_the_pace_of_its_loop(python):
    source = f"""{BUSY}
import time
def run(u, turns):
    for turn in range(turns):
        if not turn:
            time.sleep(0.2)
        u = u * 0.5 + 1
    return u
print(run(np.ones(9), 100_000 * LENGTH).sum())
"""
    assert run_translated(python, source).stdout.startswith("18.0\n")
