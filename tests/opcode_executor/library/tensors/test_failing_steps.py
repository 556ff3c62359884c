"""Errors and signals in the middle of a converted training step."""

import contextlib
import signal

import pytest

import sot
from sot import nn
from sot.mpi.group import Group
from tests.support import reasons
from tests.tensor.support import observe, random

from .test_training import plain_step, trains_alike


@pytest.fixture
def ranks(monkeypatch):
    """Makes `all_reduce` fail while `ranks.are_dead`, as it does when another rank has exited."""
    reduce = Group.reduce

    def failing(*args):
        if failing.are_dead:
            raise RuntimeError("rank 1 has exited")
        return reduce(*args)

    failing.are_dead = False
    monkeypatch.setattr(Group, "reduce", failing)
    return failing


def step_and_report(model, optimizer, x, y):
    loss = plain_step(model, optimizer, x, y).detach()
    sot.distributed.all_reduce(loss)
    return loss


def in_try(log, *args):
    try:
        return step_and_report(*args)
    except RuntimeError:
        log.append("except")
    finally:
        log.append("finally")


def try_after_the_step(log, *args):
    loss = plain_step(*args).detach()
    try:
        sot.distributed.all_reduce(loss)
    except RuntimeError:
        log.append("except")


class Noting:
    def __init__(self, log):
        self.log = log

    def __enter__(self):
        pass

    def __exit__(self, kind, error, traceback):
        self.log.append(kind)
        return True


def in_with(log, *args):
    with Noting(log), sot.enable_grad():
        return step_and_report(*args)


@contextlib.contextmanager
def noting(log):
    try:
        yield
    except RuntimeError:
        log.append("except")


def in_generator(log, *args):
    with noting(log):
        return step_and_report(*args)


@pytest.mark.parametrize("step", [in_try, try_after_the_step, in_with, in_generator])
def test_handlers_see_the_death_of_a_rank(step, ranks):
    logs = []

    def between(model, optimizer, turn):
        ranks.are_dead = turn == 1

    def logged(*args):
        return step(logs, *args)

    trains_alike(logged, between=between, breaks=None)
    assert logs and logs[: len(logs) // 2] == logs[len(logs) // 2 :]
    assert sot.stats()["graph_runs"] >= 4
    assert ("all_reduce" if step is try_after_the_step else "would not see") in reasons()[0]


def test_sots_own_contexts_split_nothing():
    def step(model, optimizer, x, y):
        with sot.amp.auto_cast(), sot.enable_grad():
            loss = model(x).sum()
            loss.backward()
        with sot.no_grad():
            optimizer.step()
        optimizer.clear_grad()
        return loss

    assert trains_alike(step) == 1


def test_a_step_whose_report_fails_is_not_taken_twice(ranks):
    def between(model, optimizer, turn):
        ranks.are_dead = turn == 1

    trains_alike(step_and_report, between=between, breaks=None)


def test_weights_that_a_failed_step_wrote_are_not_read_from_a_cache(ranks):
    def reporting(model, *args):
        plain_step(model, *args)
        sot.distributed.all_reduce(model.weight.sum())

    model, x = nn.Linear(64, 64), random(32, 64, stop_gradient=True)
    optimizer = sot.optimizer.SGD(1.0, parameters=model.parameters())
    step, predict = sot.symbolic_translate(reporting), sot.no_grad(sot.jit.to_static(model))
    step(model, optimizer, x, sot.arange(32))
    before = [predict(x) for _ in range(4)][-1]
    ranks.are_dead = True
    with pytest.raises(RuntimeError, match="has exited"):
        step(model, optimizer, x, sot.arange(32))
    expected = x @ model.weight.clone() + model.bias
    assert not sot.allclose(before, expected)
    assert sot.allclose(predict(x), expected, atol=1e-5)


class Preempted(Exception):
    pass


@pytest.mark.parametrize("error", [KeyboardInterrupt, Preempted])
def test_a_signal_leaves_a_state_that_eager_code_passes_through(error):
    def begin():
        sot.seed(0)
        model = nn.Sequential(nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 128))
        return model, sot.optimizer.Adam(0.01, parameters=model.parameters())

    def state(model, optimizer):
        return observe([model.parameters(), list(optimizer.state_dict().values())])

    def handler(*_):
        raise error

    x, y = random(256, 128, stop_gradient=True), sot.arange(256) % 128
    step, (model, optimizer), (twin, twins) = sot.symbolic_translate(plain_step), begin(), begin()
    for _ in range(3):
        step(model, optimizer, x, y)
    before, runs = signal.signal(signal.SIGVTALRM, handler), sot.stats()["graph_runs"]
    try:
        for delay in (0.001, 0.005, 0.009):
            with pytest.raises(error):
                signal.setitimer(signal.ITIMER_VIRTUAL, delay)
                while True:
                    step(model, optimizer, x, y)
            assert sot.is_grad_enabled()
            interrupted = state(model, optimizer)
            for _ in range(1000):
                plain_step(twin, twins, x, y)
                if state(twin, twins) == interrupted:
                    break
            else:
                pytest.fail("eager code is never in this state")
            step(model, optimizer, x, y)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert sot.stats()["graph_runs"] > runs
