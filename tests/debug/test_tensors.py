"""Tensors and layers in reports, in `--check` and under the sampler."""

import numpy as np

import sot
from sot._cfast.frames import sampler
from sot.debug import heat
from tests.debug.test_check import checked, is_translated


class Net(sot.nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = sot.nn.Linear(3, 2)

    def forward(self, x):
        return sot.tanh(self.fc(x)) * 2


def trainable():
    return sot.to_tensor(np.ones((4, 3), "f4"), stop_gradient=False)


@sot.testing.test_sot_only
def test_a_converted_layers_own_cache_is_explained_in_its_own_terms(sot_mode):
    net = sot.jit.to_static(Net())
    net(sot.ones([4, 3]))
    report = sot.explain(net, trainable())
    (function,) = report.functions
    assert function.name == "Net.forward"
    assert str(report.recompiles[0]) == "x.stop_gradient is True failed: it is False"
    guards = {guard.text: guard.location.file for guard in report.guards if not guard.routine}
    assert guards["x.dtype == float32"] == guards["self.fc.weight.shape == (3, 2)"] == __file__


def test_where_removes_a_branch_on_a_tensor():
    before = sot.explain(lambda x: x / 2 if x.max() > 1 else x, trainable())
    after = sot.explain(lambda x: sot.where(x.max() > 1, x / 2, x), trainable())
    assert ([each.topic for each in before.breaks], after.breaks) == (["array-branch"], [])


def test_check_compares_values_and_gradients():
    outcome, _ = checked(Net(), x := trainable())
    assert (outcome.compared, outcome.difference, x.grad) == (1, None, None)
    outcome, _ = checked(lambda x: x + is_translated(), x)
    assert "the result.numpy()[0, 0] is 1.0 when plain" in outcome.difference
    outcome, _ = checked(lambda x: (x - x.detach()) * (1 + is_translated()), x)
    assert "x.grad.numpy()[0, 0] is 1.0 when plain, but 2.0" in outcome.difference


def test_the_sampler_finds_a_layer_that_nobody_converted():
    net, x = Net(), trainable()
    expected = net(x).numpy()
    heat.start_sampling()
    try:
        results = [net(x)]
        while len(results) < 100_000 and not sot.stats()["graph_runs"]:
            results += map(net, [x] * 50)
    finally:
        sampler.stop()
    assert np.array_equal(results[-1].numpy(), expected) and 0 < sot.stats()["graph_runs"] <= 200


def test_a_layer_in_ast_mode_shows_its_program():
    report = sot.explain(sot.jit.to_static(Net(), full_graph=True), sot.ones([2, 3]))
    for text in (report.to_text(), report.to_html()):
        assert "one program, in AST mode" in text and "tanh(" in text
