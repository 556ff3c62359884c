import numpy as np
import pytest

import sot
from sot.ops.tensor.matmul import matmul

from .dense_support import assert_close, each_level, in_random_layout, use_level


@each_level
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_random_products_are_right_in_any_layout(level, dtype):
    use_level(level)
    random = np.random.default_rng(0)
    for _ in range(25):
        rows, depth, columns = (random.integers(1, random.choice([9, 80, 600])) for _ in range(3))
        x = random.standard_normal((2, rows, depth)).astype(dtype)
        y = random.standard_normal((random.choice([1, 2]), depth, columns)).astype(dtype)
        result = matmul(in_random_layout(random, x), in_random_layout(random, y))
        assert_close(result, x.astype(float) @ y.astype(float))


def test_no_bit_depends_on_threads_layout_or_the_other_rows():
    random = np.random.default_rng(1)
    x, y = (random.standard_normal(shape, "f") for shape in ((301, 700), (700, 130)))
    expected = matmul(sot.to_tensor(x), sot.to_tensor(y)).numpy()
    for threads in (1, 2, 3, 7):
        sot.set_num_threads(threads)
        for rows in (1, 13, 301):
            result = matmul(in_random_layout(random, x[:rows]), in_random_layout(random, y))
            assert result.numpy().tobytes() == expected[:rows].tobytes()


@pytest.mark.parametrize("dtype", "fd")
@pytest.mark.parametrize(("rows", "depth", "columns"), [(3, 70_001, 5), (60, 9000, 70)])
def test_threads_share_the_depth_of_a_small_result_and_change_no_bit(dtype, rows, depth, columns):
    random = np.random.default_rng(2)
    x, y = (random.standard_normal((depth, n), dtype) for n in (rows, columns))
    results = []
    for threads in (1, 2, 3):
        sot.set_num_threads(threads)
        results.append(matmul(sot.to_tensor(x), sot.to_tensor(y), transpose_x=True))
    assert_close(results[0], x.T.astype(float) @ y)
    assert len({result.numpy().tobytes() for result in results}) == 1


@each_level
@pytest.mark.parametrize("dtype", "fd")
def test_one_row_or_one_column_has_the_bits_that_it_has_among_others(level, dtype):
    use_level(level)
    random = np.random.default_rng(3)
    for rows, depth in (37, 45), (300, 531), (16, 32):
        x, y = (random.standard_normal(shape, dtype) for shape in ((rows, depth), (depth, 70)))
        whole = matmul(sot.to_tensor(x), sot.to_tensor(y)).numpy()
        column = matmul(sot.to_tensor(x), sot.to_tensor(y[:, :1])).numpy()
        row = matmul(sot.to_tensor(x[:1]), sot.to_tensor(y)).numpy()
        assert (column.tolist(), row.tolist()) == (whole[:, :1].tolist(), whole[:1].tolist())


def test_a_long_sum_stays_accurate():
    x = sot.to_tensor(np.full(200_000, 0.1, "f"))
    assert matmul(x, x).numpy() == pytest.approx(2000, rel=2e-5)


@pytest.mark.parametrize(
    ("x", "y"), [((0, 3), (3, 2)), ((2, 0), (0, 3)), ((2, 3), (3, 0)), ((0, 2, 3), (3, 4))]
)
def test_empty_operands(x, y):
    x, y = np.ones(x, "f"), np.ones(y, "f")
    assert_close(matmul(sot.to_tensor(x), sot.to_tensor(y)), x @ y)


@pytest.mark.parametrize("dtype", ["float16", "int32", "int64", "complex64"])
def test_other_dtypes(dtype):
    x = np.arange(12).reshape(3, 4).astype(dtype)
    result = matmul(sot.to_tensor(x), sot.to_tensor(x), transpose_y=True).numpy()
    np.testing.assert_array_equal(result, x @ x.T, strict=True)


def test_a_nan_reaches_only_its_own_row():
    x = np.ones((7, 5), "f")
    x[2, 1] = np.nan
    result = matmul(sot.to_tensor(x), sot.to_tensor(np.zeros((5, 19), "f"))).numpy()
    assert np.isnan(result[2]).all()
    assert not np.delete(result, 2, 0).any()


@pytest.mark.parametrize(("x", "y"), [((2, 3), (4, 5)), ((2, 2, 3), (3, 3, 4)), ((), (3,))])
def test_wrong_shapes_are_named(x, y):
    with pytest.raises(ValueError, match="matmul") as error:
        matmul(sot.to_tensor(np.ones(x)), sot.to_tensor(np.ones(y)))
    assert str(list(x)) in str(error.value)
    assert str(list(y)) in str(error.value)


def test_different_dtypes_are_refused():
    with pytest.raises(TypeError, match=r"matmul.*float32.*float64"):
        matmul(sot.to_tensor(np.ones(2, "f")), sot.to_tensor(np.ones(2, "d")))
