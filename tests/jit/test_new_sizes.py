"""A width that is free costs no new plan."""

import numpy as np
import pytest

import sot
from sot import nn
from sot.nn import functional as F
from sot.static import InputSpec
from sot.tensor.tracing.compiled import Compiled


class Pyramid(nn.Layer):
    def __init__(self):
        super().__init__()
        self.down, self.norm = nn.Conv2D(3, 8, 3, 2, 1), nn.BatchNorm2D(8)

    def forward(self, x):
        y = F.relu(self.norm(self.down(x)))
        y = F.interpolate(y, scale_factor=1.5) / (y.shape[2] * y.shape[3]) ** 0.5
        return F.interpolate(y, [x.shape[2], int(y.shape[3] * 0.7)], mode="bilinear")


@pytest.mark.parametrize("route", ["saved", "converted"])
def test_one_plan_serves_every_width(route, tmp_path, monkeypatch):
    model, specs = Pyramid().eval(), [InputSpec([None, 3, None, None])]
    sot.jit.save(model, tmp_path / "model", specs)
    served = {
        "saved": sot.jit.load(tmp_path / "model"),
        "converted": sot.jit.to_static(model.forward, specs, full_graph=True),
    }[route]
    with sot.no_grad():
        served(sot.rand([1, 3, 16, 20]))
        monkeypatch.setattr(Compiled, "compile", lambda *_: pytest.fail("compiled again"))
        for shape in ([1, 3, 16, 28], [1, 3, 24, 19], [1, 3, 11, 40]):
            assert served(x := sot.rand(shape)).tolist() == model(x).tolist()


@pytest.mark.parametrize(("specs", "graphs"), [(None, 2), ([InputSpec([1, 3, 16, None])], 1)])
def test_floats_from_sizes_are_inputs_of_a_graph(specs, graphs):
    model = Pyramid().eval()
    converted = sot.jit.to_static(model.forward, specs)
    for width in (20, 24, 28, 32, 36):
        assert converted(x := sot.rand([1, 3, 16, width])).tolist() == model(x).tolist()
    assert sot.stats()["translations"] == graphs and not sot.stats()["graph_breaks"]


@pytest.mark.parametrize("channels", [1, 3, 5, 130])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rows_and_columns_are_picked_in_either_layout(channels, dtype):
    def pick(x, rows):
        last = x.transpose([0, 2, 3, 1]).clone().transpose([0, 3, 1, 2])
        return x[:, :, rows], x[:, :, :, rows], last[:, :, rows], last[:, :, :, rows]

    x, rows = np.random.default_rng(0).random((2, channels, 4, 5)).astype(dtype), [3, 0, -1, 3, -4]
    expected = [x[:, :, rows].tolist(), x[:, :, :, rows].tolist()] * 2
    for function in (pick, sot.jit.to_static(pick)):
        assert [y.tolist() for y in function(sot.to_tensor(x), sot.to_tensor(rows))] == expected
        with pytest.raises(IndexError, match="out of bounds"):
            function(sot.to_tensor(x), sot.to_tensor([4]))
