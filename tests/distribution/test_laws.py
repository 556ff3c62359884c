"""Each law agrees with itself: its samples with its formulas, and its gradients with its values."""

import numpy as np
import pytest

import sot
from sot import distribution as D
from tests.tensor.support import assert_gradient

COUNT = 20_000
LAWS = {
    "Normal": lambda t: D.Normal(t, t + 1),
    "LogNormal": lambda t: D.LogNormal(t, t),
    "Laplace": lambda t: D.Laplace(t, t + 1),
    "Gumbel": lambda t: D.Gumbel(t, t + 1),
    "StudentT": lambda t: D.StudentT(t * 30, t, t + 1),
    "Uniform": lambda t: D.Uniform(-t, t + 1),
    "Gamma": lambda t: D.Gamma(t * 2, t + 1),
    "Chi2": lambda t: D.Chi2(t * 9),
    "Exponential": lambda t: D.Exponential(t),
    "Beta": lambda t: D.Beta(t * 3, 2),
    "Dirichlet": lambda t: D.Dirichlet(sot.stack([t * 4, t + 1, 2 - t])),
    "ContinuousBernoulli": lambda t: D.ContinuousBernoulli(t),
    "MultivariateNormal": lambda t: D.MultivariateNormal(
        t.expand([2]), t + sot.eye(2, dtype=t.dtype)
    ),
    "Independent": lambda t: D.Independent(D.Normal(t.expand([2]), t), 1),
    "Bernoulli": lambda t: D.Bernoulli(t),
    "Geometric": lambda t: D.Geometric(t),
    "Binomial": lambda t: D.Binomial(7, t),
    "Poisson": lambda t: D.Poisson(t * 140),
    "Multinomial": lambda t: D.Multinomial(4, sot.stack([t, t * t, 1 - t])),
}
CONTINUOUS = list(LAWS)[: list(LAWS).index("Bernoulli")]


@pytest.fixture(autouse=True)
def seeded():
    sot.seed(0)


def at(value):
    return sot.to_tensor(value, "float64", stop_gradient=False)


def assert_mean(samples, expected):
    values = samples.numpy()
    error = 5 * values.std(0) / len(values) ** 0.5 + 1e-9
    assert (abs(values.mean(0) - np.asarray(expected)) < error).all()


@pytest.mark.parametrize("name", LAWS)
def test_the_samples_have_the_mean_variance_entropy_and_divergence(name):
    law, other = LAWS[name](at(0.3)), LAWS[name](at(0.4))
    samples = law.sample([COUNT])
    assert samples.stop_gradient and samples.dtype == sot.float64
    assert_mean(samples, law.mean)
    assert_mean((samples - law.mean).square(), law.variance)
    assert_mean(-law.log_prob(samples), law.entropy())
    if name not in ("Gumbel", "StudentT", "Multinomial"):
        assert_mean(law.log_prob(samples) - other.log_prob(samples), law.kl_divergence(other))


@pytest.mark.parametrize("name", LAWS)
def test_the_gradients_are_those_of_finite_differences(name):
    value = LAWS[name](at(0.3)).sample()

    def facts(t):
        law = LAWS[name](t)
        return law.mean, law.variance, law.entropy(), law.log_prob(value)

    assert_gradient(facts, np.array(0.3))


@pytest.mark.parametrize("name", CONTINUOUS)
def test_reparametrised_samples_move_as_the_mean_does(name):
    t = at(0.3)
    slopes = [
        sot.grad(x.flatten()[0], t)[0].item()
        for x in (LAWS[name](t).rsample([COUNT]).mean(0), LAWS[name](t).mean)
    ]
    assert slopes[0] == pytest.approx(slopes[1], rel=0.06, abs=0.03)


@pytest.mark.parametrize("name", ["Normal", "Laplace", "Gumbel", "Uniform", "Gamma", "Cauchy"])
def test_the_cdf_of_samples_is_uniform(name):
    law = LAWS.get(name, lambda t: D.Cauchy(t, t))(at(0.3))
    shares = law.cdf(law.sample([COUNT])).sort().numpy()
    assert abs(shares - np.linspace(0, 1, COUNT)).max() < 0.02


def test_categories_are_drawn_by_the_softmax():
    logits = sot.to_tensor([[0.0, 1, -np.inf], [2, 0, 0]])
    drawn = D.Categorical(logits).sample([COUNT])
    assert_mean(sot.nn.functional.one_hot(drawn, 3), logits.softmax(-1))
    assert D.Categorical(logits).entropy().isfinite().all()


def test_a_cold_relaxed_coin_has_its_chance():
    assert_mean(D.Bernoulli(0.3).rsample([COUNT], temperature=0.01).sigmoid(), 0.3)


def test_correlations_follow_the_lkj_law():
    factors = D.LKJCholesky(4, 1.5).sample([COUNT // 4])
    matrices = factors @ factors.mT
    variance = 1 / (2 * 1.5 + 4 - 1)
    np.testing.assert_allclose(matrices.diagonal(0, 1, 2).numpy(), 1, rtol=1e-5)
    assert_mean(matrices[:, *np.triu_indices(4, 1)].square(), variance)


def test_tiny_concentrations_give_shares_that_have_a_density():
    law = D.Dirichlet([1e-3] * 3)
    shares = law.sample([100])
    assert sot.allclose(shares.sum(-1), sot.ones([100])) and law.log_prob(shares).isfinite().all()


def test_a_seed_of_its_own_repeats():
    for law in D.Normal(0, 1), D.Uniform(0, 1):
        assert law.sample([3], seed=5).tolist() == law.sample([3], seed=5).tolist()


def test_a_users_family_gets_entropy_and_divergence_from_its_normaliser():
    class Waiting(D.ExponentialFamily):
        _mean_carrier_measure = 0

        def __init__(self, rate):
            super().__init__(rate.shape)
            self.rate = rate

        @property
        def _natural_parameters(self):
            return (-self.rate,)

        def _log_normalizer(self, x):
            return -(-x).log()

    for a, b in (at([0.5, 2]), at([1.0, 3])), (at([0.5]).detach(), at([1.0]).detach()):
        assert sot.allclose(Waiting(a).entropy(), D.Exponential(a).entropy())
        expected = D.kl_divergence(D.Exponential(a), D.Exponential(b))
        assert sot.allclose(D.kl_divergence(Waiting(a), Waiting(b)), expected)


def test_the_most_specific_registered_divergence_is_used():
    class Special(D.Normal):
        pass

    D.register_kl(Special, D.Normal)(lambda p, q: "special")
    assert Special(0, 1).kl_divergence(Special(0, 1)) == "special"
    assert D.Normal(0, 1).kl_divergence(Special(0, 1)) == 0


def test_a_users_transform_needs_only_one_jacobian():
    class Double(D.Transform):
        def _forward(self, x):
            return x * 2

        def _inverse(self, y):
            return y / 2

        def _inverse_log_det_jacobian(self, y):
            return sot.full_like(y, -np.log(2))

    x = sot.to_tensor([0.5, 3])
    assert sot.allclose(Double()(D.Normal(0, 1)).log_prob(x), D.Normal(0, 2).log_prob(x))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: D.Normal(0, -1.0), ValueError, "scale must be positive"),
        (lambda: D.Bernoulli(1.5), ValueError, "from 0 to 1"),
        (lambda: D.Normal([0, 1], [1, 2, 3]), ValueError, "broadcast"),
        (lambda: D.Cauchy(0, 1).stddev, ValueError, "no variance"),
        (lambda: D.Poisson(1).rsample(), NotImplementedError, "Poisson has no rsample"),
        (lambda: D.Normal(0, 1).kl_divergence(D.Cauchy(0, 1)), NotImplementedError, "register_kl"),
        (lambda: D.MultivariateNormal([0, 0]), ValueError, "give one of"),
        (lambda: D.Independent(D.Normal(0, 1), 1), ValueError, "from 1 to 0"),
    ],
)
def test_errors_name_their_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("full_graph", [False, True])
def test_a_converted_variational_loss_has_eagers_bits(full_graph):
    def loss(x):
        posterior, gate = D.Normal(x, x.exp()), D.Beta(x.exp(), 2.0)
        choice = D.Categorical(x.exp())
        drawn = posterior.rsample() * gate.rsample() + choice.log_prob(choice.sample()[:, None])
        return drawn.sum() + D.kl_divergence(posterior, D.Normal(0.0, 1.0)).sum()

    seen = []
    for function in loss, sot.jit.to_static(loss, full_graph=full_graph):
        sot.seed(1)
        x = sot.randn([2, 3], requires_grad=True)
        (value := function(x)).backward()
        seen.append([value.item(), x.grad.tolist()])
    assert seen[0] == seen[1]


@pytest.mark.parametrize("name", ["Normal", "Uniform", "Exponential"])
def test_a_law_is_saved_for_any_batch(name, tmp_path):
    def run(t):
        law = LAWS[name](t)
        return law.log_prob(t), law.sample([2])

    spec = sot.static.InputSpec([None, 2])
    sot.jit.save(sot.jit.to_static(run, input_spec=[spec]), str(tmp_path / "law"))
    loaded = sot.jit.load(str(tmp_path / "law"))
    for rows in 1, 3:
        t = sot.rand([rows, 2]) + 0.1
        scores, samples = loaded(t)
        assert scores.equal_all(run(t)[0]) and samples.shape == [2, rows, 2]
