"""Real jobs of two ranks, which talk through shared memory."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import sot
from sot.mpi import job
from sot.mpi.rank import share_of

from . import on_two_ranks

needs_mpi = pytest.mark.skipif(not os.environ.get("SOT_MPI_TESTS"), reason="make test-distributed")
ENVIRONMENT = {"PYTHONPATH": str(Path(sot.__file__).parents[1])}


def run(*arguments, cwd=None):
    words, environment = [sys.executable, *map(str, arguments)], os.environ | ENVIRONMENT
    return subprocess.run(
        words, cwd=cwd, env=environment, capture_output=True, text=True, timeout=300
    )


def launch(*arguments, cwd=None):
    return run("-m", "sot.distributed.launch", *arguments, cwd=cwd)


@needs_mpi
def test_the_checks_pass_on_both_ranks(tmp_path):
    ended = launch("-n", 2, on_two_ranks.__file__, tmp_path)
    outcomes = [json.loads(path.read_text()) for path in tmp_path.glob("*.json")]
    failures = [text for each in outcomes for text in each.values() if text != "passed"]
    if failures or ended.returncode:
        pytest.fail("\n".join([*failures, ended.stderr]), pytrace=False)
    assert outcomes == [dict.fromkeys(on_two_ranks.CHECKS, "passed")] * 2


DYING = """
import os, signal, sys, sot as paddle
rank, how = paddle.distributed.get_rank(), sys.argv[1]
if rank == 1 and how == "never starts":
    raise ImportError("a broken installation")
if rank == 1 and how == "has nothing to do":
    sys.exit()
model = paddle.DataParallel(paddle.nn.Linear(300, 300))
for step in range(1000):
    if rank == 1 and step == 2:
        if how == "is killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if how == "raises":
            raise KeyError("a bad sample")
        break
    model(paddle.ones([1, 300])).sum().backward()
    if rank == 0:
        paddle.save({"step": step, "state": model.state_dict()}, "checkpoint.pdparams")
"""
STRANDED = "rank 1 has exited, and rank 0 waits for it in the averaging of gradients"


@needs_mpi
@pytest.mark.parametrize(
    ("how", "messages"),
    [
        ("raises", ["KeyError: 'a bad sample'", STRANDED]),
        ("runs out of data", [STRANDED]),
        ("is killed", ["rank 1 was killed by SIGKILL"]),
        ("never starts", ["ImportError: a broken installation", "rank 1 has failed"]),
        ("has nothing to do", ["rank 0 waits for a rank that has exited without joining"]),
    ],
)
def test_a_rank_that_dies_ends_the_job_and_leaves_the_checkpoint_whole(tmp_path, how, messages):
    (tmp_path / "train.py").write_text(DYING)
    ended = launch("--gpus", "0,1", "train.py", how, cwd=tmp_path)
    assert ended.returncode
    assert all(message in ended.stderr for message in messages), ended.stderr
    if how not in ("never starts", "has nothing to do"):
        saved = sot.load(tmp_path / "checkpoint.pdparams")
        assert saved["step"] in ((0, 1) if how == "is killed" else (1,))
        assert saved["state"]["weight"].shape == [300, 300]


WAITING = """
import sys, time, sot.mpi.world
try:
    print("ready", flush=True)
    time.sleep(50)
except KeyboardInterrupt:
    time.sleep(0.3)  # a second interruption would come here
    open(f"saved {sot.mpi.world.RANK}", "w").close()
"""


@needs_mpi
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_ranks_hear_ctrl_c_once_and_do_not_outlive_the_launcher(tmp_path, number):
    (tmp_path / "wait.py").write_text(WAITING)
    words = [sys.executable, "-m", "sot.distributed.launch", "-n", "2", "wait.py"]
    options = {"cwd": tmp_path, "env": os.environ | ENVIRONMENT | {"TMPDIR": str(tmp_path)}}
    with subprocess.Popen(words, stdout=subprocess.PIPE, process_group=0, **options) as launcher:
        assert launcher.stdout.read(12).count(b"ready") == 2
        os.killpg(launcher.pid, number)
        launcher.wait(30)
        launcher.communicate(timeout=30)  # the pipe is open for as long as any rank lives
    assert len(list(tmp_path.glob("saved *"))) == (2 if number == signal.SIGINT else 0)


SPAWNING = """
import sot, sot.distributed as dist

def work(base):
    dist.all_reduce(x := sot.to_tensor(base + dist.get_rank()))
    print(x.item(), flush=True)

if __name__ == "__main__":
    dist.spawn(work, (10,), nprocs=2)
"""


@needs_mpi
def test_spawn_calls_a_function_of_the_script_in_each_rank(tmp_path):
    (tmp_path / "spawning.py").write_text(SPAWNING)
    ended = run("spawning.py", cwd=tmp_path)
    assert (ended.returncode, ended.stdout.replace("\n", "")) == (0, "2121"), ended.stderr


@needs_mpi
def test_logs_are_kept_and_arguments_reach_the_script_as_they_are(tmp_path):
    script = "import sys, paddle; print(paddle.distributed.get_rank(), sys.argv[1:])"
    (tmp_path / "a b.py").write_text(script)
    arguments = ["-n", "$HOME; x", ":", "", "--log_dir"]
    options = "--nproc_per_node=2", "--log_dir", "my logs"
    as_paddle = "-m", "sot", "run", "--as-paddle", "-m", "paddle.distributed.launch"
    ended = run(*as_paddle, *options, "a b.py", *arguments, cwd=tmp_path)
    assert (ended.returncode, ended.stdout) == (0, f"0 {arguments}\n"), ended.stderr
    assert (tmp_path / "my logs" / "workerlog.1").read_text() == f"1 {arguments}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a script"),
        (["missing.py"], "there is no script 'missing.py'"),
        (["-n", "0", __file__], "at least 1 rank"),
        (["--nnodes", "2", __file__], "with --hosts"),
    ],
)
def test_the_launcher_names_a_bad_argument(monkeypatch, capsys, arguments, message):
    monkeypatch.setattr(sys, "argv", ["launch", *arguments])
    with pytest.raises(SystemExit):
        sot.distributed.launch()
    assert message in capsys.readouterr().err


def test_without_mpi_several_ranks_are_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    with pytest.raises(RuntimeError, match=r"sot-jit\[mpi\]"):
        job.command(["train.py"], 2, ())


def test_a_launcher_that_may_open_a_port_is_used_only_for_named_hosts(monkeypatch, tmp_path):
    monkeypatch.setattr(job, "_mpiexec", lambda: str(tmp_path / "mpiexec"))
    with pytest.raises(RuntimeError, match="--hosts localhost"):
        job.command(["train.py"], 2, ())
    assert job.command(["train.py"], 2, ["localhost"])[0] == str(tmp_path / "mpiexec")
    (forker := tmp_path / "mpiexec.gforker").touch(0o755)
    assert job.command(["train.py"], 2, ()) == [str(forker), "-n", "2", "train.py"]


@needs_mpi
def test_each_host_gets_its_ranks():
    words = job.command(["train.py"], 3, ["left", "right"])
    assert " --host left:3,right:3 -n 6 " in " ".join(words)


def test_ranks_get_equal_runs_of_cores():
    assert [share_of([0, 4, 1, 5, 2], rank, 2) for rank in range(2)] == [[0, 4], [1, 5]]
    assert [share_of([3, 7], rank, 3) for rank in range(3)] == [[3], [7], [3]]
