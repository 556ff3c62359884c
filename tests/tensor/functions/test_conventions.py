import inspect
import itertools

import numpy as np
import pytest

import sot
from sot.tensor.functions.registry import OWNERS
from tests.tensor.support import assert_gradient, random, same_as_eager


def test_a_keyword_and_its_synonym_cannot_both_be_given():
    with pytest.raises(TypeError, match="both 'dim' and 'axis'"):
        sot.ones([2]).sum(dim=0, axis=0)


def test_no_function_swallows_unknown_keywords():
    for table in map(OWNERS.get, ["sot", "Tensor", "linalg", "fft", "signal"]):
        for name, function in table.items():
            if inspect.isfunction(function) and name not in ("to", "__dlpack__"):
                kinds = [each.kind for each in inspect.signature(function).parameters.values()]
                assert inspect.Parameter.VAR_KEYWORD not in kinds, name


def test_out_is_written_in_place_where_it_fits():
    whole = sot.zeros([2, 2])
    sot.bitwise_not(sot.zeros([2], "int32"), out=(other := sot.zeros([2], "int32")))
    assert sot.exp(sot.zeros([2]), out=whole[0]).inplace_version == 1
    assert whole.tolist() == [[1, 1], [0, 0]] and other.tolist() == [-1, -1]
    with pytest.raises(TypeError, match="out must be a Tensor"):
        sot.exp(whole, out=np.zeros((2, 2)))


def test_a_view_keeps_its_values_and_history_when_its_base_gets_new_memory():
    x = sot.ones([4], requires_grad=True)
    base = x * 2
    view = base[1:3]
    sot.assign(x[:1] * 5, base)
    view.scale_(3)
    (view.sum() + base.sum()).backward()
    assert (view.tolist(), base.tolist(), x.grad.tolist()) == ([6, 6], [5], [5, 6, 6, 0])


def test_a_write_through_a_diagonal_reaches_the_matrix_and_its_gradient():
    x = sot.ones([2, 2], requires_grad=True)
    y = x * 1
    y.diagonal().scale_(3)
    y.sum().backward()
    assert y.tolist() == x.grad.tolist() == [[3, 1], [1, 3]]


def write_parts(x):
    z = sot.complex(x, x * x)
    z.imag()[0].scale_(3)
    z.real().diagonal().add_(x[1, 1])
    return (z * z).as_real(), z.imag()


def write_bits(x):
    y = x * 2
    halves = y.view("int16")
    halves[0, ::2] = 0
    return y + 1, y, halves, y.T.view("int32"), y.flatten()[2:6].view("int64")


def write_diagonals(x):
    y = x.exp() * 1
    y.fill_diagonal_(-1.0).diagonal(1).scale_(3)
    return y, y.T.diagonal(-1)


def retype(x):
    y = x * 2
    row, out = y[0], sot.zeros([1], "int32")
    return y.cast_("float64").astype("float32"), row, sot.assign(x.T * 2, out)


def test_a_write_to_the_parts_of_complex_numbers_has_its_gradient():
    assert_gradient(write_parts, np.random.default_rng(0).normal(size=(2, 3)))


@pytest.mark.parametrize("full_graph", [False, True])
@pytest.mark.parametrize("function", [write_parts, write_bits, write_diagonals, retype])
def test_converted_code_has_the_same_views(function, full_graph):
    makers = [lambda shape=shape: [random(*shape)] for shape in ((3, 4), (5, 3), (40, 50))]
    same_as_eager(function, sot.jit.to_static(function, full_graph=full_graph), *makers)


def test_combinations_are_those_of_itertools():
    for size, r in itertools.product(range(6), range(1, 5)):
        for choose in itertools.combinations, itertools.combinations_with_replacement:
            found = sot.arange(size).combinations(r, choose is not itertools.combinations)
            assert found.tolist() == list(map(list, choose(range(size), r)))


def test_a_generator_has_numbers_of_its_own():
    sot.manual_seed(3)
    before = sot.get_rng_state("cpu")
    generators = [sot.Generator().manual_seed(7) for _ in range(2)]
    first, second = (
        [sot.zeros([4]).random_(99, generator=g).tolist() for _ in "ab"] for g in generators
    )
    assert first == second and first[0] != first[1] and sot.get_rng_state() == before


@pytest.mark.parametrize(
    ("fill", "median"),
    [
        (lambda x: x.exponential_(2.0), np.log(2) / 2),
        (lambda x: x.geometric_(0.5), 1),
        (lambda x: x.cauchy_(3, 2), 3),
        (lambda x: x.log_normal_(1.0, 0.5), np.e),
        (lambda x: x.bernoulli_(0.6), 1),
        (lambda x: x.random_(), 2**23),
    ],
)
def test_random_fills_have_their_medians(fill, median):
    sot.seed(0)
    assert fill(sot.zeros([9999])).median().item() == pytest.approx(median, rel=0.05)


def test_complex_normal_numbers_have_a_variance_of_one():
    sot.seed(0)
    z = sot.randn([9999], "complex128")
    assert z.dtype == sot.complex128 and z.imag().var().item() == pytest.approx(0.5, rel=0.05)


def test_print_options(monkeypatch):
    monkeypatch.setattr("sot.tensor.functions.protocols._print_options", {})
    sot.set_printoptions(precision=2, threshold=3, edgeitems=1)
    assert repr(sot.arange(1, 9) / 3).endswith("[0.33, ..., 2.67])")
    sot.set_printoptions(sci_mode=True)
    assert repr(sot.to_tensor([12.0])).endswith("[1.20e+01])")
