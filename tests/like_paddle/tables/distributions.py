"""`m` and `v` are from -1 to 1, `r` is positive, and `u` and `w` are chances."""

from ..cases import numbers

SLOW = True
TOLERANCE = 1e-3


def inputs(p):
    m, v = numbers("m", (2, 3)), numbers("v", (3,))
    floats = {"m": m, "v": v, "r": m[::-1] + 1.5, "u": m * 0.4 + 0.5, "w": v * 0.4 + 0.5}
    floats["q"] = numbers("q", (3, 3))
    made = {name: p.to_tensor(x, stop_gradient=False) for name, x in floats.items()}
    return made | {"k": p.to_tensor([2.0, 0.0, 1.0])}


def helpers(p):
    def facts(law, value):
        return law.mean, law.variance, law.entropy(), law.log_prob(value), law.prob(value)

    def shapes(law):
        drawn = law.sample([4])
        return law.batch_shape, law.event_shape, drawn.shape, str(drawn.dtype), law.sample().shape

    def both_ways(transform, x):
        y = transform.forward(x)
        jacobians = transform.forward_log_det_jacobian(x), transform.inverse_log_det_jacobian(y)
        return y, transform.inverse(y), jacobians, transform.forward_shape(x.shape)

    functions = facts, shapes, both_ways, p.distribution.kl_divergence
    return {"D": p.distribution, **{each.__name__: each for each in functions}}
