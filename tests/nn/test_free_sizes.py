"""A layer that is converted or saved with free sizes gives eager's bits at each of them."""

import pytest

import sot
from sot import nn
from sot.nn import functional as F


class Function(nn.Layer):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Outputs(nn.Layer):
    def __init__(self, recurrent, has_lengths=False):
        super().__init__()
        self.recurrent, self.has_lengths = recurrent, has_lengths

    def forward(self, x):
        lengths = (x[:, :, 0] > 0).sum(1) if self.has_lengths else None
        outputs, states = self.recurrent(x, None, lengths)
        return outputs + states[0].sum()


def aligned(x):
    ones = sot.ones([x.shape[1]], "int64")
    return F.ctc_loss(x, sot.stack([ones, ones * 2], 1), ones * x.shape[0], ones * 2)


def warped(x):
    return F.grid_sample(x, F.affine_grid(x[:, :2, 0, :3], x.shape), padding_mode="reflection")


def unpooled(x):
    return F.max_unpool2d(*F.max_pool2d(x, 2, return_mask=True), 2, output_size=x.shape)


SEQUENCE, IMAGE, VOLUME = [None, None, 3], [None, 3, None, None], [None, 3, None, None, None]
CASES = {
    "conv3d": (lambda: nn.Sequential(nn.Conv3D(3, 2, 3, 2, 1), nn.BatchNorm3D(2)), VOLUME),
    "conv3d_transpose": (lambda: nn.Conv3DTranspose(3, 2, 2, 2), VOLUME),
    "pool3d": (lambda: nn.Sequential(nn.MaxPool3D(2, 1), nn.AdaptiveAvgPool3D(2)), VOLUME),
    "bicubic": (lambda: nn.Upsample(None, 1.5, "bicubic"), IMAGE),
    "nearest": (lambda: nn.Upsample([5, 6]), IMAGE),
    "padding": (lambda: nn.Sequential(nn.ReflectionPad2D(1), nn.LPPool2D(2, 2)), IMAGE),
    "grid_sample": (lambda: Function(warped), IMAGE),
    "max_unpool2d": (lambda: Function(unpooled), IMAGE),
    "fold": (lambda: Function(lambda x: F.fold(F.unfold(x, 2), x.shape[2:], 2)), IMAGE),
    "ctc_loss": (lambda: Function(aligned), SEQUENCE),
    "lstm": (lambda: Outputs(nn.LSTM(3, 3, 1, "bidirect", proj_size=2)), SEQUENCE),
    "gru": (lambda: Outputs(nn.GRU(3, 2, 2), has_lengths=True), SEQUENCE),
}


def outcome(call, layer, spec, first):
    sot.seed(first)
    x = sot.randn([size or first + axis % 2 for axis, size in enumerate(spec)])
    x.stop_gradient = False
    layer.clear_gradients(False)
    (output := call(x)).square().sum().backward()
    return output.tolist(), x.grad.tolist()


@pytest.mark.parametrize("name", CASES)
def test_both_modes_and_a_saved_model_follow_the_sizes(name, tmp_path):
    make, spec = CASES[name]
    layer, specs = make().eval(), [sot.static.InputSpec(spec)]
    expected = {size: outcome(layer, layer, spec, size) for size in (3, 4)}
    sot.jit.save(layer, tmp_path / "model", specs)
    for call in sot.jit.load(tmp_path / "model"), sot.symbolic_translate(layer, strict=True):
        for size, wanted in expected.items():
            assert outcome(call, layer, spec, size) == wanted
