"""Gray-Scott reaction and diffusion, with a class for the state and a `main`."""

import numpy as np


def laplacian(z):
    return z[:-2, 1:-1] + z[2:, 1:-1] + z[1:-1, :-2] + z[1:-1, 2:] - 4 * z[1:-1, 1:-1]


class Reactor:
    def __init__(self, size, feed=0.035, kill=0.065):
        self.feed, self.kill = feed, kill
        self.u = np.ones((size, size))
        self.v = np.zeros((size, size))
        middle = slice(size // 2 - 20, size // 2 + 20)
        self.u[middle, middle] = 0.5
        self.v[middle, middle] = 0.25
        self.v += 0.01 * np.random.default_rng(0).random((size, size))

    def step(self):
        u, v = self.u[1:-1, 1:-1], self.v[1:-1, 1:-1]
        reaction = u * v * v
        du = 0.16 * laplacian(self.u) - reaction + self.feed * (1 - u)
        dv = 0.08 * laplacian(self.v) + reaction - (self.feed + self.kill) * v
        u += du
        v += dv


def main():
    reactor = Reactor(400)
    for step in range(750):
        reactor.step()
        if step % 250 == 0:
            print(step, repr(reactor.v.mean()))
    print(repr(reactor.u.sum()))


if __name__ == "__main__":
    main()
