"""Whole training steps under the bytecode tracer: no break, and all of eager's state."""

import pytest

import sot
from sot import nn
from sot._cfast.tensors import tape
from sot.autograd import PyLayer
from sot.compiler.lowering import entry
from sot.nn import functional as F
from sot.optimizer import lr
from tests.compiler.passes.tensor.support import steps_of
from tests.support import break_graph, reasons
from tests.tensor.support import observe, random, same_as_eager


def mlp():
    return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Dropout(0.2), nn.Linear(8, 3))


def convnet():
    body = nn.Conv2D(1, 4, 2), nn.BatchNorm2D(4), nn.ReLU(), nn.Conv2D(4, 4, 1)
    return nn.Sequential(nn.Unflatten(1, [1, 2, 2]), *body, nn.Flatten(), nn.Linear(4, 3))


class Tokens(nn.Layer):
    """Its table is used twice, and `spare` never."""

    def __init__(self):
        super().__init__()
        self.table, self.spare = nn.Embedding(3, 8, sparse=True), nn.Linear(1, 1)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 8)

    def forward(self, x):
        states = self.encoder(self.table((x > 0).astype("int64")))
        return sot.matmul(states.mean(1), self.table.weight, transpose_y=True)


def momentum(parameters):
    return sot.optimizer.Momentum(0.1, parameters=parameters, weight_decay=0.01)


def plain_step(model, optimizer, x, y):
    loss = F.cross_entropy(model(x), y)
    loss.backward()
    optimizer.step()
    optimizer.clear_grad()
    return loss


def trains_alike(
    step, make_model=mlp, make_optimizer=momentum, sizes=(5,) * 4, between=None, breaks=0
):
    """Returns how many translations it took."""
    histories = []
    for run in (step, sot.symbolic_translate(step)):
        sot.seed(0)
        model, history = make_model(), []
        optimizer = make_optimizer(model.parameters())
        for turn, size in enumerate(sizes):
            x, y = random(size, 4, seed=turn, stop_gradient=True), sot.arange(size) % 3
            try:
                result = run(model, optimizer, x, y)
            except (IndexError, RuntimeError, SystemError) as error:
                result = repr(error)
            cleared = [p for p in model.parameters() if tape.gradient_of(p) is tape.ZEROS]
            states = list(optimizer.state_dict().values())
            history.append(observe([result, x, model.state_dict(), states, sot.get_rng_state()]))
            tape.clear_gradients(cleared, True)  # reading them has made their zeros
            if between:
                between(model, optimizer, turn)
        histories.append(history)
    assert histories[1] == histories[0]
    assert breaks is None or len(reasons()) == breaks, reasons()
    assert breaks != 0 or sot.stats()["graph_runs"] == len(sizes)
    return sot.stats()["translations"]


@pytest.mark.parametrize("make_model", [mlp, convnet, Tokens])
def test_a_step_is_one_graph(make_model):
    assert trains_alike(plain_step, make_model) == 1


OPTIMIZERS = "SGD Adam AdamW Adagrad RMSProp Adadelta Adamax Lamb NAdam RAdam ASGD Rprop"


@pytest.mark.parametrize("name", OPTIMIZERS.split())
def test_each_optimiser_is_captured(name):
    make = getattr(sot.optimizer, name)
    assert trains_alike(plain_step, make_optimizer=lambda p: make(0.01, parameters=p)) <= 2


@pytest.mark.parametrize(
    "clip", [nn.ClipGradByGlobalNorm(0.1), nn.ClipGradByNorm(0.1), nn.ClipGradByValue(0.01)]
)
def test_clipping_and_a_rate_that_changes_need_one_translation(clip):
    def make(parameters):
        rate = lr.LinearWarmup(lr.CosineAnnealingDecay(0.1, 5), 2, 0.01, 0.1)
        groups = [{"params": parameters[:2], "learning_rate": 0.5}, {"params": parameters[2:]}]
        return sot.optimizer.AdamW(rate, parameters=groups, grad_clip=clip)

    def advance(model, optimizer, turn):
        optimizer._learning_rate.step()

    assert trains_alike(plain_step, convnet, make, between=advance) == 1


@pytest.mark.parametrize(
    "make_rate",
    [
        lambda: lr.CosineAnnealingDecay(0.1, 9),
        lambda: lr.LinearWarmup(lr.PolynomialDecay(0.1, 9), 3, 0.01, 0.1),
        lambda: lr.NoamDecay(8, 3),
        lambda: lr.StepDecay(0.1, 2),
    ],
)
def test_the_schedule_may_advance_within_the_step(make_rate):
    def step(model, optimizer, x, y):
        loss = plain_step(model, optimizer, x, y)
        optimizer._learning_rate.step()
        return loss

    def make(parameters):
        return sot.optimizer.Adam(make_rate(), parameters=parameters)

    assert trains_alike(step, make_optimizer=make, sizes=(5,) * 10) <= 4


def clearing_first(model, optimizer, x, y):
    optimizer.clear_grad(set_to_zero=False)
    F.cross_entropy(model(x), y).backward()
    norm = nn.utils.clip_grad_norm_(model.parameters(), 0.1)
    optimizer.set_lr(optimizer.get_lr() * 0.9)
    optimizer.step()
    return norm


def accumulating(model, optimizer, x, y):
    for part in (slice(0, 2), slice(2, None)):
        F.cross_entropy(model(x[part]), y[part]).backward()
    return model[0].weight.grad


def by_hand(model, optimizer, x, y):
    model(x).square().mean().backward()
    with sot.no_grad():
        for parameter in model.parameters():
            parameter.subtract_(parameter.grad * 0.1)
    model.clear_gradients()


def two_steps(model, optimizer, x, y):
    return [plain_step(model, optimizer, x * scale, y) for scale in (1.0, 2.0)]


def freezing(model, optimizer, x, y):
    model[0].weight.stop_gradient = True
    loss = F.cross_entropy(model(x), y)
    loss.backward()
    optimizer.minimize(loss)
    model[0].weight.stop_gradient = False
    model[0].bias.grad = None
    return loss, loss.is_leaf, model[0].bias.is_leaf


def physics_informed(model, optimizer, x, y):
    x.stop_gradient = False
    u = model(x)
    (slope,) = sot.grad(u.sum(), x, create_graph=True)
    (curvature,) = sot.grad(slope[:, 0], x, create_graph=True)
    loss = (curvature[:, :1] + u).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.clear_grad()
    return loss, slope


class Scaled(PyLayer):
    @staticmethod
    def forward(ctx, x, weight, scale=1.0):
        ctx.scale, y = scale, (x * weight).tanh()
        ctx.save_for_backward(x, y)
        ctx.mark_non_differentiable(signs := x.sign())
        return y * scale, signs, x * 2

    @staticmethod
    def backward(ctx, g, of_signs, of_double):
        x, y = ctx.saved_tensor()
        inner = g * (1 - y * y) * ctx.scale
        return inner.clip(-0.1, 0.1) + of_double, (inner * x).sum(0)


def custom(model, optimizer, x, y):
    out, signs, _ = Scaled.apply(model(x), model[3].bias, scale=3.0)
    loss = F.cross_entropy(out + signs, y)
    loss.backward()
    optimizer.step()
    optimizer.clear_grad()
    return loss


def with_hooks(model, optimizer, x, y):
    hidden, norms = model[0](x), []
    hidden.register_hook(lambda g: norms.append(g.norm()))
    hidden.register_hook(lambda g: g * hidden.detach().abs())
    hidden.add_(hidden)
    F.cross_entropy(model[3](hidden.tanh()), y).backward()
    optimizer.step()
    optimizer.clear_grad()
    return norms


@pytest.mark.parametrize(
    "step",
    [
        clearing_first,
        accumulating,
        by_hand,
        two_steps,
        freezing,
        physics_informed,
        custom,
        with_hooks,
    ],
)
def test_other_ways_to_write_a_step(step):
    trains_alike(
        step, make_optimizer=lambda p: sot.optimizer.Adam(0.1, parameters=p), sizes=(5, 5, 4, 6)
    )


def deep():
    return nn.Sequential(*(nn.Linear(4, 4) for _ in range(34)))


def test_loops_over_many_parameters_stay_in_the_graph():
    def step(model, optimizer, x, y):
        model[1].last_input = x
        return clearing_first(model, optimizer, x, y), by_hand(model, optimizer, x, y)

    def replace_one(model, optimizer, turn):
        model[2].bias = model[2].create_parameter([4])

    trains_alike(step, deep, sizes=(5, 5), between=replace_one)


def test_a_parameter_that_the_step_replaces_is_not_listed():
    def step(model, optimizer, x, y):
        model[0].bias = model[1].bias
        return len(model.parameters())

    trains_alike(step, deep, sizes=(5,), breaks=None)


def test_an_effect_in_the_forward_pass_does_not_split_a_long_step():
    def step(model, optimizer, x, y):
        out = model(x)
        model.batch = len(x)
        with sot.no_grad():
            weight = (out[0, 0] * sot.ones([1 << 20])).sin().mean()
        return plain_step(lambda _: out * weight, optimizer, x, y)

    trains_alike(step, sizes=(5, 5))


def test_a_converted_step_is_one_graph():
    model = mlp()
    step, optimizer = sot.jit.to_static(plain_step), momentum(model.parameters())
    losses = [step(model, optimizer, sot.eye(4)[:3], sot.arange(3)).item() for _ in range(30)]
    assert losses[-1] < losses[0] / 2
    assert (sot.stats()["graph_runs"], reasons()) == (30, [])


def add_a_hook(model, optimizer, turn):
    model[0].bias.register_hook(lambda g: g * 2)


def change_the_decay(model, optimizer, turn):
    optimizer._param_groups[0]["weight_decay"] = 0.1 * turn
    model[3].weight.optimize_attr["learning_rate"] = 0.5**turn


def leave_a_gradient(model, optimizer, turn):
    model[0].bias.grad = sot.ones([8]) if turn % 2 else None
    model[3].bias.stop_gradient = turn == 1


def restore_the_states(model, optimizer, turn):
    saved = {key: x * 0.5 for key, x in optimizer.state_dict().items()}
    optimizer.set_state_dict(saved)


@pytest.mark.parametrize(
    "between", [add_a_hook, change_the_decay, leave_a_gradient, restore_the_states]
)
def test_changes_between_steps_are_noticed(between):
    trains_alike(plain_step, between=between)


def test_the_hooks_of_parameters_are_part_of_the_graph():
    logs, handles = [], []

    def hooked():
        model, log = mlp(), []
        logs.append(log)
        for parameter in model.parameters():
            handles.append(parameter.register_hook(lambda g: log.append(g.sum()) or g.clip(0)))
        return model

    trains_alike(plain_step, hooked, between=lambda *_: handles.pop().remove())
    assert len(logs[0]) == 4 + 3 + 2 + 1 and observe(logs[0]) == observe(logs[1])


def test_a_hook_that_reads_its_gradient_splits_the_step():
    def hooked():
        (model := mlp())[0].bias.register_hook(lambda g: g * g.max().item())
        return model

    trains_alike(plain_step, hooked, breaks=None)


def changing_a_group(model, optimizer, x, y):
    optimizer._param_groups[0]["momentum"] *= 0.5
    return plain_step(model, optimizer, x, y)


def saving(model, optimizer, x, y):
    plain_step(model, optimizer, x, y)
    return list(optimizer.state_dict().values())


def broken_forward(model, optimizer, x, y):
    hidden = model[0](x)
    break_graph()
    return plain_step(model[3], optimizer, hidden, y)


def broken_everywhere(model, optimizer, x, y):
    loss = F.cross_entropy(model(x), y)
    loss.backward(retain_graph=True)
    break_graph()
    loss.backward()
    optimizer.step()
    break_graph()
    optimizer.clear_grad()


def twice_backward(model, optimizer, x, y):
    plain_step(model, optimizer, x, y).backward()


def overwriting_what_is_saved(model, optimizer, x, y):
    out = model(x).exp()
    out.add_(out)
    out.sum().backward()


def with_a_bad_label(model, optimizer, x, y):
    return plain_step(model, optimizer, x, y + (x[0, 0] > 0).astype("int64") * 7)


@pytest.mark.parametrize(
    "step",
    [
        changing_a_group,
        saving,
        broken_forward,
        broken_everywhere,
        twice_backward,
        overwriting_what_is_saved,
        with_a_bad_label,
    ],
)
def test_what_cannot_be_one_graph_still_gives_eagers_state(step):
    trains_alike(step, breaks=None)


def test_the_loss_of_a_captured_step_has_been_freed():
    model = mlp()
    step = sot.symbolic_translate(plain_step, strict=True)
    loss = step(model, momentum(model.parameters()), random(3, 4), sot.arange(3))
    with pytest.raises(SystemError, match="already run through"):
        loss.backward()


def slope(x, w):
    (found,) = sot.grad((x * w).sin().sum(), x, create_graph=True)
    return found * w


def matrices(x, w):
    y = (x * w).sin() * x.sum(1, keepdim=True)
    first = sot.autograd.jacobian(y, x, batch_axis=0)
    return first[:, 1, 2], first[:], sot.autograd.hessian(y[:, 0], x, batch_axis=0)[:, 0] * 2


def own_leaf(x, w):
    leaf = x.detach()
    leaf.stop_gradient = False
    (leaf.exp() * w).sum().backward()
    return leaf, leaf.grad * 2


def custom_between_steps(x, w):
    y, _, double = Scaled.apply(early := x.exp(), w * 2, scale=0.5)
    again = Scaled.apply(y.sin() + early, w)
    return again, double * early


def hook_that_outlives_the_graph(x, w):
    (hidden := x * w).register_hook(lambda g: g * 3)
    (y := hidden.sin() + hidden).sum().backward(retain_graph=True)
    return y


@pytest.mark.parametrize(
    "function", [slope, matrices, own_leaf, custom_between_steps, hook_that_outlives_the_graph]
)
def test_a_forward_with_gradients_inside_is_one_graph(function):
    makers = [lambda rows=rows: [random(rows, 3), random(3)] for rows in (2, 4, 5)]
    same_as_eager(function, sot.symbolic_translate(function, strict=True), *makers)


def test_inputs_may_turn_out_to_be_related():
    def same():
        return [x := random(3), x]

    def derived():
        return [x := random(3), x.cos()]

    def apart():
        return [random(3).exp(), random(3, seed=1).cos()]

    def unrelated():
        return [random(3), random(3, seed=1)]

    same_as_eager(slope, sot.symbolic_translate(slope), unrelated, apart)
    assert not reasons()
    same_as_eager(slope, sot.symbolic_translate(slope), same, derived)


def test_a_break_in_a_custom_layer_leaves_the_rest_captured():
    class ThroughNumpy(PyLayer):
        @staticmethod
        def forward(ctx, x):
            return x * x.max().item()

        @staticmethod
        def backward(ctx, g):
            return g * g.min().item()

    def step(model, optimizer, x, y):
        return plain_step(lambda x: ThroughNumpy.apply(model(x)), optimizer, x, y)

    trains_alike(step, breaks=None)
    assert sot.stats()["graph_runs"] >= 8


def test_gradients_die_as_they_are_applied(monkeypatch):
    plans, compile_entry = [], entry.compile_entry

    def watch(*arguments):
        plans.append(compiled := compile_entry(*arguments))
        return compiled

    def wide():
        return nn.Sequential(nn.Linear(4, 99), *(nn.Linear(99, 99, bias_attr=False) for _ in "abc"))

    monkeypatch.setattr(entry, "compile_entry", watch)
    trains_alike(plain_step, wide, sizes=(5, 5))
    steps = steps_of(plans[-1].schedule)
    kinds = ["update" if "in place" in x else x for x in steps if "in place" in x or "matmul" in x]
    assert kinds[4:13] == ["matmul", "matmul", "update"] * 3
