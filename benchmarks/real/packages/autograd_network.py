"""Learning: a small network, differentiated by autograd and trained by its Adam."""

import autograd.numpy as anp
import numpy as np
from autograd import grad
from autograd.misc.optimizers import adam

from benchmarks.real.bits import show


def main():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(256, 8))
    y = np.sin(x[:, :1]) * x[:, 1:2]
    sizes = [(8, 32), (32, 32), (32, 1)]
    layers = [(0.3 * rng.normal(size=size), np.zeros(size[1])) for size in sizes]

    def loss(layers, step):
        hidden = x
        for weights, bias in layers:
            out = anp.dot(hidden, weights) + bias
            hidden = anp.tanh(out)
        return anp.mean((out - y) ** 2)

    show(adam(grad(loss), layers, step_size=0.01, num_iters=700))


if __name__ == "__main__":
    main()
