"""What Paddle cannot show: complex numbers, edges, and the gradients that it gets wrong."""

import numpy as np
import pytest

import sot
from sot import linalg as L
from tests.tensor.support import assert_gradient


def matrices(*shape, dtype="float64"):
    parts = np.random.default_rng(0).normal(size=(*shape, 2))
    return (parts @ [1, 1j]) if dtype == "complex128" else parts[..., 0].copy()


def adjoint(x):
    return x.conj().mT


def positive(x):
    return x @ adjoint(x) + sot.eye(x.shape[-2], dtype=x.dtype)


def sizes(factors):
    return [x.abs() for x in factors]


def polar_factor(x):
    u, _, vh = L.svd(x)
    return u @ vh


OF_ANY = {
    "svd": lambda x: [*sizes(L.svd(x)), polar_factor(x)],
    "qr": L.qr,
    "lu": lambda x: L.lu_unpack(*L.lu(x))[1:],
    "pinv": L.pinv,
    "eigh": lambda x: sizes(L.eigh(positive(x))),
    "cholesky": lambda x: L.cholesky(positive(x), upper=True),
    "lstsq": lambda x: L.lstsq(x, x[..., :1] ** 2)[0],
    "cov": lambda x: L.corrcoef(x[0]),
}
OF_SQUARES = {
    "eig": lambda x: [L.eigvals(x), L.eig(x)[1].abs()],
    "det": lambda x: [L.det(x), L.slogdet(x), L.inv(x), L.matrix_exp(x)],
    "triangular_solve": lambda x: L.triangular_solve(x, x * x, False, False, True),
    "lu_solve": lambda x: [L.lu_solve(x * x, *L.lu(x), trans) for trans in "NC"],
    "householder": lambda x: [L.householder_product(x, x[:, 0]), L.ormqr(x, x[:, 0, :2], x)],
    "unfold": lambda x: [x.unfold(1, 2, 1), x.diagonal_scatter(x[:, 0] * 2, 0, 1, 2)],
}
each_dtype = pytest.mark.parametrize("dtype", ["float64", "complex128"])


@each_dtype
@pytest.mark.parametrize("shape", [(2, 4, 3), (2, 3, 4)])
@pytest.mark.parametrize("name", OF_ANY)
def test_gradients(name, shape, dtype):
    assert_gradient(OF_ANY[name], matrices(*shape, dtype=dtype))


@each_dtype
@pytest.mark.parametrize("name", OF_SQUARES)
def test_gradients_for_square_matrices(name, dtype):
    assert_gradient(OF_SQUARES[name], matrices(2, 3, 3, dtype=dtype))


@pytest.mark.parametrize("function", [L.det, L.svdvals, L.pinv, L.matrix_exp, lambda x: L.qr(x)[0]])
def test_second_derivatives(function):
    def slope(x):
        x = x.requires_grad_()
        return sot.grad(function(x).sin().sum(), x, create_graph=True)

    assert_gradient(slope, matrices(3, 3))


@each_dtype
@pytest.mark.parametrize("shape", [(2, 4, 2), (1, 3), (3, 3), (0, 2, 2)])
def test_the_factors_multiply_back(shape, dtype):
    x = sot.to_tensor(matrices(*shape, dtype=dtype))
    count = min(shape[-2:])
    u, values, vh = L.svd(x, full_matrices=True)
    products = [
        (u[..., :count] * values.unsqueeze(-2)) @ vh[..., :count, :],
        u @ adjoint(u) @ x @ adjoint(vh) @ vh,
        sot.matmul(*L.qr(x, "complete")),
        (lambda p, lower, upper: p @ lower @ upper)(*L.lu_unpack(*L.lu(x))),
        x @ L.pinv(x) @ x,
    ]
    for each in products:
        np.testing.assert_allclose(each.numpy(), x.numpy(), atol=1e-12)


@each_dtype
def test_solving_with_lu(dtype):
    x, y = (sot.to_tensor(matrices(2, 3, n, dtype=dtype)) for n in (3, 2))
    for trans, matrix in {"N": x, "T": x.mT, "C": adjoint(x)}.items():
        np.testing.assert_allclose((matrix @ L.lu_solve(y, *L.lu(x), trans)).numpy(), y.numpy())


def test_repeated_values_do_no_harm_where_their_vectors_are_unused():
    x = sot.eye(3, requires_grad=True)
    for total in x.norm("nuc"), L.eigvalsh(x).sum(), -L.pinv(x).trace():
        np.testing.assert_allclose(sot.grad(total, x)[0].numpy(), np.eye(3), atol=1e-6)


def test_a_chain_is_multiplied_in_the_cheapest_order():
    tall, wide = sot.ones([200_000, 1]), sot.ones([1, 200_000])  # whose product would be 160 GB
    assert L.multi_dot([tall, wide, tall])[0].item() == 200_000


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: L.svd(x[0]), "svd: it needs matrices"),
        (lambda x: L.eigh(x), "eigh: it needs square matrices"),
        (lambda x: L.qr(x, "thin"), "a mode of"),
        (lambda x: L.lu_unpack(x, sot.to_tensor([1, 9])), "each from 1 to 2"),
        (lambda x: L.matrix_norm(x, 3), "not 3"),
        (lambda x: sot.fft.fft(x, norm="unit"), "no norm 'unit'"),
        (lambda x: sot.fft.fftn(x, axes=[0, 0]), "axes that differ"),
        (lambda x: sot.fft.irfft(x[:, :1]), "at least one point"),
        (lambda x: sot.signal.stft(x, 8), "too short"),
    ],
)
def test_errors_name_their_cause(call, words):
    with pytest.raises(ValueError, match=words):
        call(sot.ones([2, 3]))


@pytest.mark.parametrize("n_fft", [8, 9])
def test_istft_undoes_stft(n_fft):
    x, window = sot.to_tensor(matrices(2, 40)), sot.to_tensor(np.hanning(8))
    spectrum = x.stft(n_fft, 2, 8, window)
    np.testing.assert_allclose(spectrum.istft(n_fft, 2, 8, window, length=40).numpy(), x.numpy())
