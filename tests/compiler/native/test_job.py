"""The compiler's process is not the program's to see, and leaves nothing behind."""

import os
import signal
import sys
import tempfile
import threading
import time

import pytest

from sot.compiler.native.job import CompilerError, Job

WRITES_A_LIBRARY = 'while [ "$1" != -o ]; do shift; done; cat "$3" > "$2"'
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's clone")


def start(script, source=""):
    return Job(["/bin/sh", "-c", script, "cc"], source)


def eventually(get):
    deadline = time.monotonic() + 30
    while not (value := get()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return value


def in_a_child(body):
    """Its exit status. A fresh process has no other children to confuse the test."""
    if not (child := os.fork()):
        try:
            os._exit(body() or 0)
        finally:
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    (path := tmp_path / "a $folder; with 'quotes'").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(path))
    return path


pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def test_a_large_library_comes_back_whole(temporary):
    source = "0123456789" * 100_000
    assert eventually(start(WRITES_A_LIBRARY, source).result) == source.encode()
    assert not list(temporary.iterdir())


def test_the_program_has_no_child_to_wait_for():
    def body():
        job = start("sleep 100")
        with pytest.raises(ChildProcessError):
            os.wait()
        job.stop()

    assert in_a_child(body) == 0


@on_linux
def test_neither_a_handler_nor_a_waiting_thread_hears_of_it():
    def body():
        reader, writer = os.pipe()
        if not (worker := os.fork()):
            os._exit(len(os.read(reader, 1)))
        heard = []
        signal.signal(signal.SIGCHLD, lambda *_: heard.append("a signal"))
        (waiter := threading.Thread(target=lambda: heard.append(os.wait()[0]))).start()
        eventually(start(WRITES_A_LIBRARY, "text").result)
        was_quiet = not heard
        os.write(writer, b".")
        waiter.join()
        assert was_quiet and worker in heard

    assert in_a_child(body) == 0


def test_it_works_where_children_are_ignored_and_streams_are_closed():
    def body():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.closerange(0, 3)
        assert eventually(start(WRITES_A_LIBRARY, "text").result) == b"text"

    assert in_a_child(body) == 0


@pytest.mark.parametrize("end", [lambda: os._exit(0), lambda: os.kill(os.getpid(), signal.SIGKILL)])
def test_nothing_outlives_a_process_that_ends_abruptly(end, temporary, tmp_path):
    os.mkfifo(fifo := tmp_path / "held by the compiler")
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)

    def body():
        _job = start(f'trap "" TERM; exec 4>"{fifo}"; touch "{tmp_path}/began"; sleep 100')
        eventually((tmp_path / "began").exists)
        end()

    assert in_a_child(body) in (0, -signal.SIGKILL)
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""
    os.close(reader)
    assert not list(temporary.iterdir())


def test_a_supervisor_that_is_killed_is_a_failure(temporary):
    with pytest.raises(CompilerError, match="killed"):
        eventually(start("kill -s KILL 0").result)
    assert not list(temporary.iterdir())
