"""A view and its base see each other's writes, however the code is run."""

import numpy as np
import pytest

import sot

VIEWS = {
    "as_complex": lambda x: x.reshape([-1, 2, 2]).as_complex(),
    "as_complex at an odd place": lambda x: x[:, 1:3].as_complex(),
    "unfold": lambda x: x.unfold(1, 1, 2),
    "unfold of rows": lambda x: x.T.unfold(1, 2, 2),
    "as_strided": lambda x: x.as_strided([2, 2], [1, 5], 4),
    "as_strided beyond a slice": lambda x: x[:, 1].as_strided([3], [-2], 20),
    "wider": lambda x: x.view("float64"),
}
MODES = {
    "eager": lambda function: function,
    "sot": sot.symbolic_translate,
    "ast": lambda function: sot.jit.to_static(function, full_graph=True),
}


def floats(*shape):
    return np.random.RandomState(0).uniform(1, 2, shape).astype("float32")


@pytest.mark.parametrize("is_input", [True, False])
@pytest.mark.parametrize(
    ("name", "mode"),
    [(name, mode) for name in VIEWS for mode in MODES if mode != "ast" or "strided" not in name],
)
def test_writes_go_both_ways(name, mode, is_input):
    view = VIEWS[name]

    def change(x):
        x = x if is_input else x * 1
        window = view(x)
        x.scale_(2.0)
        seen = window.clone()
        window.zero_()
        return seen, x + 0

    converted = MODES[mode](change)
    for rows in 2, 4, 6:
        data = floats(rows, 4)
        seen, changed = converted(sot.to_tensor(data))
        expected = view(sot.to_tensor(data * 2)).numpy()
        np.testing.assert_array_equal(seen, expected)
        covered = np.isin(data * 2, np.frombuffer(expected.tobytes(), "float32"))
        assert covered.any()
        np.testing.assert_array_equal(changed, np.where(covered, 0, data * 2))


@pytest.mark.parametrize("mode", ["eager", "sot"])
@pytest.mark.parametrize("name", [name for name in VIEWS if name != "wider"])
def test_a_write_through_a_view_has_the_gradient_of_its_differences(name, mode):
    weights = sot.to_tensor(floats(2, 4) ** 3)

    def loss(x):
        y = x * 1
        window = VIEWS[name](y)
        window[...] = window.clone() ** 2
        return (y * weights).sum()

    x = sot.to_tensor(floats(2, 4), stop_gradient=False)
    MODES[mode](loss)(x).backward()
    steps = sot.eye(8).reshape([8, 2, 4]) / 8
    slopes = [(loss(x + step) - loss(x - step)).item() * 4 for step in steps]
    np.testing.assert_allclose(x.grad.flatten(), slopes, atol=1e-3)


@pytest.mark.parametrize("mode", ["eager", "sot"])
@pytest.mark.parametrize(
    "view", [lambda x: x.unfold(0, 2, 1), lambda x: x.as_strided([3, 2], [1, 1])]
)
def test_windows_that_overlap_follow_their_base_and_refuse_a_write(view, mode):
    def follow(x):
        windows = view(x)
        x.scale_(1.0, 1.0)
        return windows + 0, windows

    x = sot.arange(4.0)
    copy, windows = MODES[mode](follow)(x)
    assert copy.tolist() == windows.tolist() == [[1, 2], [2, 3], [3, 4]]
    for write in lambda: windows.add_(copy), lambda: view(x)[0].detach().zero_():
        with pytest.raises(ValueError, match="windows that overlap"):
            MODES[mode](write)()
    assert x.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("mode", ["eager", "sot"])
def test_parts_that_cannot_be_joined_in_place_are_refused(mode):
    with pytest.raises(ValueError, match=r"as_complex.*adjacent"):
        MODES[mode](lambda x: x.T.as_complex())(sot.ones([2, 3]))
    widened, x = MODES[mode](lambda x: x.view("int64") + 0), sot.zeros([6], "int32")
    assert widened(x[2:]).tolist() == [0, 0]
    with pytest.raises(ValueError, match=r"view.*aligned"):
        widened(x[1:5])


def smooth(x):
    x[1:-1] = x.unfold(0, 3, 1).mean(-1)
    x[:-1] += x.unfold(0, 2, 1)[..., 1]
    return x


def rotate(x):
    pairs = (x * 2).reshape([-1, 2])
    numbers = pairs.as_complex()
    numbers[1:] = numbers[:-1] * 1j
    pairs[:, 0] += pairs.flatten().view("int64").astype("float32") * 1e-18
    return numbers + 1


@pytest.mark.parametrize("function", [smooth, rotate])
def test_fused_code_reads_and_writes_through_views_in_order(function):
    translated = sot.symbolic_translate(function, strict=True)
    for rows in 6, 50, 20_000:
        data = floats(rows, 4)
        np.testing.assert_array_equal(
            translated(sot.to_tensor(data)), function(sot.to_tensor(data))
        )
