import errno
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import types

import numpy as np
import pytest

import sot
from sot.compiler.native import cache, job, toolchain
from tests.opcode_executor.regions.support import loops
from tests.support import compare

X = np.linspace(0, 1, 100)


def secret_name(x, secret_count):
    secret_total = 0.0
    for i in range(secret_count):
        secret_total += x[i % 100] * len("*/ secret")
    return secret_total


def run(mode="always", count=30_000):
    """By default the loop gets warm enough to look in the cache, but not hot."""
    sot.reset()
    sot.set_flags({"FLAGS_sot_native": mode})
    compare(secret_name, (X, count))
    (loop,) = loops()
    return loop


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    """Installs a shell script as the compiler."""

    def install(script):
        (path := tmp_path / "cc").write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        monkeypatch.setenv("CC", str(path))

    return install


def test_what_was_compiled_is_found_again_and_mended_if_damaged(folder, monkeypatch):
    assert "secret" not in (first := run()).source
    assert (first.tier, first.unit.origin) == (2, "compiled")
    assert (again := run("auto")).tier == 2 and again.unit.origin == "cached"
    assert run("off").tier == 1
    (entry,) = folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:4000])
    assert run("auto").tier == 1
    assert run().unit.origin == "compiled" and cache.read(entry.stem)


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="this Python has no files in memory")
def test_code_is_loaded_where_no_folder_may_hold_it(monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(cache, "_in_folder", refuse)
    assert run().tier == 2


def test_an_interruption_while_code_is_loaded_spoils_no_later_compilation(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cache, "load", interrupt)
        run()
    assert run().tier == 2


def test_a_read_only_cache_is_read_and_new_code_runs_all_the_same(folder, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    run()
    monkeypatch.setattr(tempfile, "mkstemp", refuse)  # permissions would not stop root
    monkeypatch.setattr(os, "utime", refuse)
    assert run().unit.origin == "cached"
    cache.clear()
    assert run().unit.origin == "compiled" and not list(folder.iterdir())


def test_processes_share_the_cache_even_if_one_is_killed_as_it_writes(compiler, folder, tmp_path):
    script = """if True:
        import os, pathlib, sys, sot, sot.opcode_executor.regions.entries
        from tests.opcode_executor.regions.support import loops
        def f(n):
            while n % 100_000:
                n += 1
            return n
        def start(mode, replace=os.replace):
            if child := os.fork():
                return child
            os.replace = replace
            sot.set_flags({"FLAGS_sot_native": mode, "FLAGS_sot_always_translate": True})
            os._exit(sot.symbolic_translate(f)(1) != 100_000 or loops()[0].tier != 2)
        def statuses(*children):
            return [os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children]
        assert statuses(start("always", lambda *_: os.kill(os.getpid(), 9))) == [-9]
        assert statuses(start("always"), start("always"), start("always")) == [0, 0, 0]
        pathlib.Path(sys.argv[1]).unlink()
        assert statuses(start("auto")) == [0]
    """
    has_run = tmp_path / "has_run"
    compiler(f'touch "{has_run}"; exec {shlex.join(toolchain.find_compiler())} "$@"')
    subprocess.run([sys.executable, "-c", script, has_run], check=True, timeout=50)
    assert sorted(path.suffix for path in folder.iterdir()) == [".native", ".part"]
    assert not has_run.exists()


def test_the_same_loop_gives_the_same_source_and_so_the_same_key():
    def f(a, b, c):
        for _ in range(99):
            a, b, c = b, c, a
        return a

    sources = set()
    for _ in range(4):
        sot.reset()
        compare(f, (X, -X, X * 2))
        sources.add(loops()[0].source)
    assert len(sources) == 1


def test_a_single_call_changes_tier():
    def f(x, box):
        turns = 0
        while box.looks_in_tier_2 < 3:
            x[0] += 0.5
            turns += 1
        return turns

    def look(*_):
        box.looks_in_tier_2 += any(loop.tier == 2 for loop in loops())

    x, box = np.zeros(1), types.SimpleNamespace(looks_in_tier_2=0)
    sot.set_flags({"FLAGS_sot_native": "auto"})
    previous = signal.signal(signal.SIGVTALRM, look)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)
    try:
        assert sot.symbolic_translate(f)(x, box) / 2 == x[0] > 0
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("echo 'fatal error: no licence' >&2; exit 1", "failed: fatal error: no licence"),
        ("exit 0", "failed: status 0"),
        ('while [ "$1" != -o ]; do shift; done; echo text > "$2"', "could not be loaded"),
    ],
)
def test_tier_1_goes_on_if_the_compiler_fails(compiler, script, status):
    compiler(script)
    assert (loop := run()).tier == 1 and status in loop.status
    assert cache.usage() == (0, 0)


def test_tier_1_goes_on_without_a_compiler(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    assert run().tier == 1
    report = sot.explain(secret_name, X, 100)
    assert "tier: kernel set, as no C compiler was found" in str(report)


def test_a_compiler_that_hangs_is_stopped(compiler, monkeypatch):
    compiler("sleep 100")
    monkeypatch.setattr(job, "TIMEOUT", 0.02)
    assert "did not finish" in run().status


def test_a_loop_that_ends_soon_is_not_even_written_as_c():
    assert "unit" not in vars(run("auto", count=100))


def test_a_fault_in_writing_the_c_leaves_the_loop_in_tier_1(monkeypatch):
    monkeypatch.setattr("sot.compiler.native.loops._Writer", None)
    sot.set_flags({"FLAGS_sot_native": "auto"})
    with pytest.warns(UserWarning, match="internal error"):
        assert sot.symbolic_translate(secret_name)(X, 30_000) == secret_name(X, 30_000)
    assert (loops()[0].tier, sot.stats()["internal_errors"]) == (1, 1)
    sot.reset()


def test_only_hot_code_is_compiled(compiler):
    compiler("sleep 100")
    assert run("auto").status == "it is not hot"


def test_neither_fork_nor_exit_waits_for_the_compiler(compiler, tmp_path):
    compiler("sleep 100")
    script = """if True:
        import os, sys, sot
        from sot.compiler.native import unit
        def f(n):
            total = 0
            for i in range(n):
                total += i
            return total
        sot.symbolic_translate(f)(10**6)
        (waiting,) = unit._unfinished
        if not (child := os.fork()):
            sys.exit(sot.symbolic_translate(f)(10**6) != f(10**6))
        assert os.waitpid(child, 0)[1] == 0 and waiting._job.result() is None
    """
    (temporary := tmp_path / "temporary").mkdir()
    environment = {**os.environ, "FLAGS_sot_native": "auto", "TMPDIR": str(temporary)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True, timeout=50)
    assert not list(temporary.iterdir())


def rounds_at_every_step(x, count):
    total = 0.0
    for i in range(count):
        total += x[i] * 0.1 * 3.0 - x[i] / 7.0
    return total


@pytest.mark.parametrize("flags", ["-ffast-math", "-Ofast -freciprocal-math -ffp-contract=fast"])
def test_fast_math_in_cc_is_cancelled(flags, monkeypatch):
    monkeypatch.setenv("CC", f"{shlex.join(toolchain.find_compiler())} {flags}")
    sot.set_flags({"FLAGS_sot_native": "always"})
    compare(rounds_at_every_step, (X, 100))
    assert loops()[0].tier == 2 and X[1] * 1e-308 > 0


@pytest.mark.parametrize(
    "flags", ["-ffast-math", "-freciprocal-math", "-ffinite-math-only", "-fno-signed-zeros"]
)
def test_a_compiler_that_insists_on_fast_math_is_not_used(flags, compiler):
    real = toolchain.find_compiler()
    if "clang" in real[0] and flags in ("-freciprocal-math", "-fno-signed-zeros"):
        pytest.skip("our earlier flags keep Clang from taking these liberties")
    compiler(f'exec {shlex.join(real)} "$@" {flags}')
    assert (loop := run()).tier == 1 and "not exact" in loop.status
    assert X[1] * 1e-308 > 0 and cache.usage() == (0, 0)
