"""A neural network from scratch, a class for each layer, that learns three spirals."""

import numpy as np

from benchmarks.real.bits import show


class Dense:
    def __init__(self, inputs, outputs):
        self.W = np.random.randn(inputs, outputs) * np.sqrt(2 / inputs)
        self.b = np.zeros((1, outputs))

    def forward(self, x):
        self.x = x
        return np.dot(x, self.W) + self.b

    def backward(self, gradient, rate):
        passed_on = np.dot(gradient, self.W.T)
        self.W -= rate * np.dot(self.x.T, gradient)
        self.b -= rate * np.sum(gradient, axis=0, keepdims=True)
        return passed_on


class ReLU:
    def forward(self, x):
        self.mask = x > 0
        return np.maximum(0, x)

    def backward(self, gradient, rate):
        return gradient * self.mask


def softmax(z):
    e = np.exp(z - np.max(z, axis=1, keepdims=True))
    return e / np.sum(e, axis=1, keepdims=True)


def main():
    np.random.seed(0)
    y = np.repeat(np.arange(3), 200)
    radius = np.tile(np.linspace(0, 1, 200), 3)
    angle = 4 * (y + radius) + 0.2 * np.random.randn(600)
    X = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
    layers = [Dense(2, 48), ReLU(), Dense(48, 48), ReLU(), Dense(48, 3)]
    for epoch in range(450):
        order, losses = np.random.permutation(len(X)), []
        for start in range(0, len(X), 32):
            batch = order[start : start + 32]
            out = X[batch]
            for layer in layers:
                out = layer.forward(out)
            p = softmax(out)
            losses.append(-np.mean(np.log(p[range(len(batch)), y[batch]] + 1e-12)))
            gradient = (p - np.eye(3)[y[batch]]) / len(batch)
            for layer in reversed(layers):
                gradient = layer.backward(gradient, 0.1)
        if epoch % 100 == 0:
            print("epoch", epoch, "loss", round(np.mean(losses), 4))
    show([layer.W for layer in layers if isinstance(layer, Dense)])


if __name__ == "__main__":
    main()
