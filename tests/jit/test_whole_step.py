"""Training steps in AST mode: one trace, one plan, and all of eager's state."""

import traceback
import types

import pytest

import sot
from sot import nn
from sot.jit.dy2static.utils import Dygraph2StaticException
from sot.optimizer import lr
from tests.opcode_executor.library.tensors import test_training as steps
from tests.opcode_executor.library.tensors.test_training import plain_step
from tests.support import reasons
from tests.tensor.support import observe, random


def scheduled(parameters):
    rate = lr.CosineAnnealingDecay(0.1, 9)
    return sot.optimizer.AdamW(rate, parameters=parameters, grad_clip=nn.ClipGradByGlobalNorm(0.1))


def train(step, make_model, make_optimizer):
    sot.seed(0)
    model, history = make_model(), []
    optimizer = make_optimizer(model.parameters())
    for turn in range(5):
        x, y = random(5, 4, seed=turn, stop_gradient=True), sot.arange(5) % 3
        before = sot.stats()["graph_runs"]
        result = step(model, optimizer, x, y)
        runs = sot.stats()["graph_runs"] - before
        history.append(observe([result, model.state_dict(), [*optimizer.state_dict().values()]]))
    return history, runs


def trains_alike(step, make_model=steps.mlp, make_optimizer=steps.momentum):
    """Returns how many traces it took, and how many plans the last step ran."""
    converted = sot.jit.to_static(step, full_graph=True)
    history, runs = train(converted, make_model, make_optimizer)
    assert history == train(step, make_model, make_optimizer)[0]
    return converted.get_traced_count(), runs


def with_a_schedule(model, optimizer, x, y):
    loss = plain_step(model, optimizer, x, y)
    optimizer._learning_rate.step()
    return loss * optimizer.get_lr()


def with_a_scaler(model, optimizer, x, y):
    scaler = sot.amp.GradScaler()
    with sot.amp.auto_cast():
        loss = model(x).square().mean()
    scaler.scale(loss).backward()
    scaler.minimize(optimizer, loss)
    model.clear_gradients()
    return loss


@pytest.mark.parametrize("make_model", [steps.convnet, steps.Tokens])
def test_a_step_is_one_plan(make_model):
    assert trains_alike(with_a_schedule, make_model, scheduled) == (1, 1), reasons()


@pytest.mark.parametrize(
    "step",
    [
        steps.clearing_first,
        steps.accumulating,
        steps.by_hand,
        steps.two_steps,
        steps.physics_informed,
        steps.custom,
        with_a_scaler,
    ],
)
def test_other_ways_to_write_a_step(step):
    assert trains_alike(step) == (1, 1), reasons()


def test_a_tensor_may_decide_whether_to_step():
    def step(model, optimizer, x, y):
        model(x).sum().backward()
        if x[0, 0] > 0:
            optimizer.step()
        for parameter in model.parameters():
            if parameter.grad is not None:
                parameter.grad = parameter.grad / 2

    assert trains_alike(step)[0] == 1


def test_a_setting_that_changes_before_the_step_counts_each_time():
    trains_alike(steps.changing_a_group)


def changing_afterwards(model, optimizer, x, y):
    plain_step(model, optimizer, x, y)
    optimizer._param_groups[0]["beta1"] *= 0.5


def reading_the_schedule(model, optimizer, x, y):
    return with_a_schedule(model, optimizer, x, y) * optimizer._learning_rate.last_lr


class Trainer(nn.Layer):
    rate = property(lambda self: self.optimizer.get_lr())


TRAINER = Trainer()


def rate_in_a_property(model, optimizer, x, y):
    TRAINER.optimizer = optimizer
    return plain_step(model, optimizer, x, y) * TRAINER.rate


def with_a_closure(model, optimizer, x, y):
    optimizer.step(lambda: model(x).sum())


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (changing_afterwards, "changes its AdamW's settings"),
        (reading_the_schedule, "reads `last_lr`"),
        (steps.saving, "`state_dict` would be called once"),
        (rate_in_a_property, "reads a learning rate"),
        (with_a_closure, "closure refers to a traced value"),
    ],
)
def test_what_would_come_out_of_order_is_refused(step, message):
    with pytest.raises(Dygraph2StaticException, match=message):
        train(sot.jit.to_static(step, full_graph=True), steps.mlp, scheduled)


def test_an_error_shows_the_users_line_and_takes_no_step():
    model, step = steps.mlp(), sot.jit.to_static(plain_step, full_graph=True)
    optimizer, x = steps.momentum(model.parameters()), random(3, 4, stop_gradient=True)
    step(model, optimizer, x, sot.arange(3))
    before = observe(model.state_dict())
    with pytest.raises(IndexError) as raised:
        step(model, optimizer, x, sot.arange(3) + 7)
    assert steps.__file__ in [frame.filename for frame in traceback.extract_tb(raised.tb)]
    assert observe(model.state_dict()) == before


def test_code_that_reads_any_attribute_does_not_make_each_step_a_new_program():
    model, settings = sot.nn.Linear(2, 1), types.SimpleNamespace(scale=2.0)
    optimizer = sot.optimizer.Adam(parameters=model.parameters())

    def step(x):
        (model(x).sum() * vars(settings)["scale"]).backward()
        optimizer.step()
        optimizer.clear_grad()

    converted = sot.jit.to_static(step, full_graph=True)
    for _ in range(4):
        converted(sot.ones([3, 2]))
    assert converted.get_traced_count() == 1
