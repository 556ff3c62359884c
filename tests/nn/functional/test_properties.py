"""What Paddle cannot confirm: it draws other numbers, has no kernel for CPUs, or is wrong."""

import itertools
import math

import numpy as np
import pytest

import sot
from sot import nn
from sot.nn import functional as F


@pytest.mark.parametrize("seed", range(6))
def test_ctc_loss_sums_over_every_path_that_spells_the_labels(seed):
    random = np.random.default_rng(seed)
    logits, blank = random.normal(size=(5, 1, 3)), seed % 3
    labels = [(blank + int(x)) % 3 for x in random.integers(1, 3, random.integers(3))]
    chances = F.softmax(sot.to_tensor(logits)).numpy()[:, 0]
    total = sum(
        chances[range(4), path].prod()
        for path in itertools.product(range(3), repeat=4)
        if [x for x, _ in itertools.groupby(path) if x != blank] == labels
    )
    given = map(sot.to_tensor, (logits, [[*labels, -1]], [4], [len(labels)]))
    assert F.ctc_loss(*given, blank, "sum").item() == pytest.approx(-math.log(total))


@pytest.mark.parametrize(("steps", "count"), [(4, 1), (-1, 1), (3, 3), (3, -1)])
def test_lengths_outside_the_tensors_are_refused(steps, count):
    given = list(map(sot.to_tensor, ([[1, 1]], [steps], [count])))
    with pytest.raises(ValueError, match="a length is negative, or more than"):
        F.ctc_loss(sot.zeros([3, 1, 2]), *given)
    with pytest.raises(ValueError, match="a length is negative, or more than"):
        F.rnnt_loss(sot.zeros([1, 3, 3, 2]), *given)


def test_margin_cross_entropy_moves_only_the_labels_angle():
    logits, label = sot.to_tensor([[0.5, 0.1], [-0.2, 0.0]]), sot.to_tensor([0, 1])
    moved = [
        [math.cos(math.pi / 3 * 1.1 + 0.3) - 0.1, 0.1],
        [-0.2, math.cos(math.pi * 0.55 + 0.3) - 0.1],
    ]
    scores = sot.to_tensor(moved) * 4
    losses, chances = F.margin_cross_entropy(logits, label, 1.1, 0.3, 0.1, 4, None, True, None)
    assert chances.allclose(F.softmax(scores))
    assert losses.flatten().allclose(F.cross_entropy(scores, label, reduction="none"))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: F.gaussian_nll_loss(x[0], x[1], x[2].exp()),
        lambda x: nn.SpectralNorm([3, 2], 0, 40, dtype="float64")(x)[0].sum(),
        lambda x: F.margin_cross_entropy(x / 9, sot.to_tensor([0, 1, 1])),
    ],
)
def test_the_gradient_is_the_slope(function):
    x = sot.to_tensor([[1.0, 2.0], [0.5, -1.0], [0.3, 0.7]], "float64", stop_gradient=False)
    direction = sot.to_tensor([[1.0, -2.0], [3.0, 1.0], [2.0, 1.0]], "float64")
    fixed = x.detach()
    function(x).backward()
    slope = (function(fixed + direction * 1e-6) - function(fixed - direction * 1e-6)) / 2e-6
    assert (x.grad * direction).sum().item() == pytest.approx(slope.item(), rel=1e-5)


def test_a_bilinear_filter_enlarges_a_ramp_to_a_ramp():
    layer = nn.Conv2DTranspose(1, 1, 4, 2, 1, weight_attr=nn.initializer.Bilinear())
    ramp = sot.arange(9.0).reshape([1, 1, 3, 3])
    expected = F.interpolate(ramp, scale_factor=2, mode="bilinear")
    assert layer(ramp)[..., 1:-1, 1:-1].allclose(expected[..., 1:-1, 1:-1])


@pytest.mark.parametrize("convert", [lambda x: x, lambda x: sot.symbolic_translate(x, strict=True)])
def test_the_random_functions_have_their_distributions(convert):
    @convert
    def draw(x):
        ones = sot.ones_like(x)
        whole = F.dropout1d(ones.flatten(2)), F.dropout3d(ones), F.feature_alpha_dropout(ones)
        return F.alpha_dropout(x, 0.3), F.rrelu(-ones, 0.1, 0.3), whole

    sot.seed(0)
    x = sot.randn([40, 40, 2, 2, 2])
    alpha, leaky, whole = draw(x)
    assert (alpha.mean().item(), alpha.std().item()) == pytest.approx((0, 1), abs=0.03)
    assert (leaky.min().item(), leaky.max().item()) == pytest.approx((-0.3, -0.1), abs=1e-3)
    assert F.fractional_max_pool3d(x, 1).flatten().equal_all(x.flatten(2).max(2).flatten())
    for each in whole:
        channels = each.flatten(2)
        assert channels.min(2).equal_all(channels.max(2))
        assert (channels == channels.min()).numpy().mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: F.grid_sample(x, x), "grid must be"),
        (lambda x: F.grid_sample(x, x[..., :2], "bicubic"), "mode must be one of"),
        (lambda x: F.conv3d(x[None], sot.ones([1, 1, 3, 1, 1])), "deeper than the input"),
        (lambda x: F.conv3d_transpose(x[None], x[None], output_size=9), "no such depth"),
        (lambda x: F.fold(x[0], 4, 2), "needs 9 columns"),
        (lambda x: F.interpolate(x, 2, antialias=True), "antialias needs"),
        (lambda x: F.fractional_max_pool2d(x, 4), "do not fit"),
        (lambda x: F.max_unpool2d(x, x[:, :1].astype("int32"), 2), "one index"),
        (lambda x: nn.LSTM(2, 2, proj_size=2), "proj_size"),
    ],
)
def test_bad_arguments_are_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call(sot.ones([1, 2, 3, 3]))
