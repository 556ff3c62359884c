import copy
from functools import partial

import pytest

import sot
from sot import nn, optimizer


def train(layer, updater, steps):
    for _ in range(steps):
        layer(sot.ones([1, 2])).square().sum().backward()
        updater.step()
        updater.clear_grad()
    return [each.tolist() for each in layer.parameters()]


def test_a_step_is_no_new_version_and_skips_what_has_no_gradient():
    used, unused = nn.Parameter([1.0]), nn.Parameter([1.0])
    updater, seen = optimizer.Momentum(0.1, 0.9, [unused, used], weight_decay=0.5), []
    for _ in range(2):
        loss = (used * 2).sum()
        loss.backward()
        updater.minimize(loss)
        updater.clear_grad()
        seen.append(used.item())
    assert seen == pytest.approx([0.75, 0.2875])
    assert (used.inplace_version, used.grad.item(), unused.item()) == (0, 0, 1)
    assert list(updater.state_dict()) == [f"{used.name}_velocity_0"]


def test_each_parameter_counts_its_own_steps():
    early, late = nn.Parameter([0.0]), nn.Parameter([0.0])
    updater = optimizer.Adam(1.0, parameters=[early, late])
    for loss in (early * 1, early * 1, early + late, early * 1):
        loss.backward()
        updater.step()
        updater.clear_grad(set_to_zero=False)
    assert (early.item(), late.item()) == pytest.approx((-4, -1), abs=1e-4)


def test_many_parameters_of_any_dtype_each_get_their_own_gradient():
    dtypes = ["float16", "float32", "float64"] * 7
    many = [sot.zeros([1 + n % 2], dtype, requires_grad=True) for n, dtype in enumerate(dtypes)]
    for n, each in enumerate(many):
        (each * n).sum().backward()
    optimizer.Momentum(1.0, parameters=many).step()
    assert [each[0].item() for each in many] == [-n for n in range(21)]


def test_changes_to_the_settings_take_effect():
    p = nn.Parameter([0.0])
    p.grad, updater, seen = sot.ones([1]), optimizer.SGD(1.0, [p]), []
    for change in (
        lambda: None,
        lambda: updater.set_lr(2),
        lambda: p.optimize_attr.update(learning_rate=2),
        lambda: setattr(p, "trainable", False),
    ):
        change()
        updater.step()
        seen.append(p.item())
    assert seen == [-1, -3, -7, -7]


def test_training_resumes_exactly_from_a_state_dict_or_a_copy():
    def build():
        with sot.utils.unique_name.guard():
            layer = nn.Linear(2, 1)
        schedule = optimizer.lr.ExponentialDecay(0.1, 0.5)
        return layer, optimizer.AdamW(schedule, parameters=layer.parameters()), schedule

    (layer, updater, schedule), (other, resumed, _) = build(), build()
    train(layer, updater, 3)
    schedule.step()
    other.set_state_dict(layer.state_dict())
    resumed.set_state_dict(updater.state_dict())
    copies = copy.deepcopy((layer, updater))
    assert train(layer, updater, 2) == train(other, resumed, 2) == train(*copies, 2)
    with pytest.raises(ValueError, match="belongs to no parameter"):
        resumed.set_state_dict({"other_moment1_0": sot.ones([1])})


def test_a_translated_training_loop_equals_the_plain_one():
    results = []
    for run in (train, sot.symbolic_translate(train)):
        sot.seed(0)
        layer = nn.Linear(2, 2)
        clip = nn.ClipGradByGlobalNorm(1.0)
        results.append(
            run(layer, optimizer.Adam(0.1, parameters=layer.parameters(), grad_clip=clip), 4)
        )
    assert results[0] == results[1]
    assert sot.stats()["graph_runs"]


def test_gradients_can_be_clipped_in_place():
    p = nn.Parameter([0.0, 0.0])
    p.grad = sot.to_tensor([3.0, -4.0])
    assert nn.utils.clip_grad_norm_([p], 1) == 5
    nn.utils.clip_grad_value_(p, 0.7)
    assert p.grad.tolist() == pytest.approx([0.6, -0.7])


def test_bad_arguments_are_refused():
    p = nn.Parameter([0.0])
    with pytest.raises(AttributeError, match="parameters"):
        optimizer.SGD(0.1)
    with pytest.raises(ValueError, match="beta1"):
        optimizer.Adam(beta1=1, parameters=[p])
    with pytest.raises(ValueError, match="no setting 'lr'"):
        optimizer.SGD(0.1, [{"params": [p], "lr": 1}])
    with pytest.raises(ValueError, match="step_size"):
        optimizer.lr.StepDecay(0.1, 0)


def test_parameters_of_one_name_keep_their_own_states():
    def make():
        parameters = [sot.nn.Parameter(sot.ones([2]), name="w") for _ in range(2)]
        return parameters, sot.optimizer.Momentum(0.1, parameters=parameters)

    (first, second), optimizer = make()
    (first + second * 3).sum().backward()
    optimizer.step()
    _, resumed = make()
    resumed.set_state_dict(optimizer.state_dict())
    states = {key: x.tolist() for key, x in resumed.state_dict().items()}
    assert states == {"w_velocity_0": [1, 1], "w_1_velocity_0": [3, 3]}


class Own(optimizer.Optimizer):
    def step(self):
        for p in self._parameter_list:
            total = self._add_accumulator("total", p)
            total.set_value(total + p.grad)
            p.set_value(p - total * self.get_lr())


@pytest.mark.parametrize(
    "kind",
    [
        *(optimizer.Adam, optimizer.Adamax, optimizer.NAdam, optimizer.RAdam, optimizer.Lamb),
        *(optimizer.Rprop, lambda *args, **kwargs: optimizer.ASGD(*args, 3, **kwargs), Own),
    ],
)
def test_each_optimiser_resumes_exactly_from_a_file(kind, tmp_path):
    def build():
        with sot.utils.unique_name.guard():
            layer = nn.Linear(2, 1)
        return layer, kind(0.01, parameters=layer.parameters(), name="my")

    (layer, updater), (other, resumed) = build(), build()
    train(layer, updater, 7)
    sot.save(updater.state_dict(), tmp_path / "x.pdopt")
    other.set_state_dict(layer.state_dict())
    resumed.set_state_dict(sot.load(tmp_path / "x.pdopt"))
    assert resumed.get_opti_var_name_list() == updater.get_opti_var_name_list()
    assert train(layer, updater, 2) == train(other, resumed, 2)


@pytest.mark.parametrize("key", ["w_velocity_0", "w_my_velocity_1"])
def test_a_named_optimiser_loads_keys_that_lack_its_name_or_count_on(key):
    p = nn.Parameter([0.0], name="w")
    updater = optimizer.Momentum(parameters=[p], name="my")
    updater.set_state_dict({key: sot.ones([1])})
    assert updater.state_dict()["w_my_velocity_0"] == 1


@pytest.mark.parametrize("kind", [optimizer.Adam, optimizer.AdamW])
@pytest.mark.parametrize(("lazy_mode", "sparse"), [(True, True), (True, False), (False, True)])
@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x,
        partial(sot.symbolic_translate, strict=True),
        partial(sot.jit.to_static, full_graph=True),
    ],
)
def test_lazy_mode_leaves_the_unused_rows_of_a_sparse_embedding(kind, lazy_mode, sparse, convert):
    table, seen = nn.Parameter(sot.ones([3, 2])), []
    look_up = convert(lambda row: nn.functional.embedding(row, table, sparse=sparse))
    updater = kind(0.1, parameters=[table], lazy_mode=lazy_mode)
    for row in 0, 1:
        look_up(sot.to_tensor([row])).sum().backward()
        updater.step()
        updater.clear_grad()
        seen.append(table[:, 0].tolist())
    assert seen[0][0] < 0.95 and seen[1][1] < 0.95
    assert (seen[0][0] == seen[1][0]) == (lazy_mode and sparse)


@pytest.mark.parametrize(("multi_precision", "expected"), [(False, 1), (True, 0.998)])
def test_multi_precision_keeps_updates_too_small_for_float16(multi_precision, expected):
    p = nn.Parameter(sot.ones([1], "float16"))
    p.grad, updater = sot.ones_like(p), optimizer.SGD(1e-4, [p], multi_precision=multi_precision)
    for _ in range(20):
        updater.step()
        state, updater = updater.state_dict(), optimizer.SGD(1e-4, [p], None, None, multi_precision)
        updater.set_state_dict(state)
    assert p.item() == pytest.approx(expected, abs=3e-4)


def test_lbfgs_finds_the_minimum_of_rosenbrocks_function_across_a_checkpoint(tmp_path):
    p = nn.Parameter(sot.to_tensor([-1.2, 1.0], "float64"))

    def closure():
        p.clear_grad()
        loss = 100 * (p[1] - p[0] ** 2) ** 2 + (1 - p[0]) ** 2
        loss.backward()
        return loss

    first, second = (optimizer.LBFGS(line_search_fn="strong_wolfe", parameters=[p]) for _ in "12")
    first.step(closure)
    sot.save(first.state_dict(), tmp_path / "x.pdopt")
    second.set_state_dict(sot.load(tmp_path / "x.pdopt"))
    second.step(closure)
    assert p.tolist() == pytest.approx([1, 1], abs=1e-3)


@pytest.mark.parametrize("convert", [lambda x: x, sot.symbolic_translate])
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda x, a, b, c: x._parameter_list.append(c), [-3, -6, -3]),
        (lambda x, a, b, c: x._param_groups.append(c), [-3, -6, -3]),
        (lambda x, a, b, c: x._param_groups[0]["params"].insert(0, c), [-3, -6, -3]),
        (
            lambda x, a, b, c: x._param_groups.append({"params": [c], "learning_rate": 2}),
            [-3, -6, -6],
        ),
        (lambda x, a, b, c: setattr(x, "_parameter_list", [b, c]), [-1, -6, -3]),
        (lambda x, a, b, c: setattr(x, "_param_groups", [b]), [-1, -6, 0]),
    ],
)
def test_parameters_written_to_its_lists_join_or_leave_and_the_others_keep_their_states(
    change, expected, convert
):
    parameters = a, b, c = [nn.Parameter([0.0]) for _ in range(3)]
    updater = optimizer.Momentum(1.0, 1.0, [a, b])

    @convert
    def step():
        (a + b * 2 + c * 3).sum().backward()
        updater.step()

    step()
    for each in parameters:
        each.clear_grad()
    change(updater, *parameters)
    step()
    assert [each.item() for each in parameters] == expected


def test_radam_saves_the_rho_that_paddle_goes_on_from():
    updater = optimizer.RAdam(parameters=(layer := nn.Linear(2, 1)).parameters())
    train(layer, updater, 1)
    saved = updater.state_dict()[f"{layer.bias.name}_rho_0"]
    assert saved.item() == pytest.approx(999.0129, abs=1e-3)  # with a beta2 of float64 it is 999


def test_states_are_never_in_one_buffer_of_a_gpu():
    updater = optimizer.AdamW(parameters=nn.Linear(2, 1).parameters())
    updater.need_refuse()
    updater.reset_need_refuse()
    assert (updater.fused_buffer_version, updater.fused_states_buffer) == (0, None)
    for use in updater.use_fusion_storage, partial(updater.set_merged_model_params, []):
        with pytest.raises(NotImplementedError, match="needs a GPU"):
            use()
