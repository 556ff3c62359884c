import numpy as np
import pytest

import sot
import sot.nn.functional as F
from sot.tensor.tracing.compiled import Compiled


def ones(*shape):
    return sot.to_tensor(np.ones(shape, "f4"), stop_gradient=False)


@pytest.mark.parametrize(("mode", "kept"), [("upscale_in_train", 4), ("downscale_in_infer", 1)])
def test_dropout_zeroes_its_share_of_values_and_of_gradients(mode, kept):
    sot.seed(0)
    x = ones(300, 301)
    y = F.dropout(x, 0.75, mode=mode)
    y.backward()
    assert set(np.unique(y.numpy())) == {0, kept}
    assert (y.numpy() == 0).mean() == pytest.approx(0.75, abs=0.005)
    np.testing.assert_array_equal(x.grad.numpy(), y.numpy())


def test_dropout2d_zeroes_whole_channels():
    sot.seed(0)
    y = F.dropout2d(ones(4, 3, 2, 9), data_format="NHWC").numpy()
    assert (y == y[:, :1, :1]).all()
    assert 0 < (y == 0).mean() < 1


def test_compiled_masks_are_eagers_as_calls_and_sizes_go_on():
    def twice(x):
        return F.dropout(x), F.dropout(x)

    seen = []
    for run in (lambda inputs: twice(*inputs), Compiled(twice).run):
        sot.seed(5)
        seen.append([y.numpy().tobytes() for n in (40, 40, 41, 99) for y in run((ones(n, 3),))])
    assert seen[0] == seen[1]
    assert len(set(seen[0])) == len(seen[0])


def test_gumbel_softmax_samples_the_categories():
    sot.seed(0)
    logits = sot.to_tensor([0.1, 0.2, 0.7], stop_gradient=False)
    chosen = sot.nn.functional.gumbel_softmax(logits.log().expand([4000, 3]), hard=True)
    assert chosen.unique().tolist() == [0, 1] and not chosen.stop_gradient
    assert chosen.mean(0).tolist() == pytest.approx(logits.tolist(), abs=0.03)
