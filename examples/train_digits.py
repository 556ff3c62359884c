"""Trains a small CNN on scikit-learn's digits, eagerly and then converted, with the same losses.

Needs scikit-learn and tqdm.
"""

import argparse
import time

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import tqdm

import sot as paddle
from sot import nn


class Digits(paddle.io.Dataset):
    def __init__(self, images, labels):
        self.images = images.reshape(-1, 1, 8, 8).astype("float32") / 16
        self.labels = labels.reshape(-1, 1).astype("int64")

    def __getitem__(self, index):
        return self.images[index], self.labels[index]

    def __len__(self):
        return len(self.labels)


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2D(1, 16, 3, padding=1),
            nn.BatchNorm2D(16),
            nn.ReLU(),
            nn.Conv2D(16, 32, 3, padding=1),
            nn.BatchNorm2D(32),
            nn.ReLU(),
            nn.MaxPool2D(2),
        )
        self.dropout = nn.Dropout(0.2)
        self.classify = nn.Linear(32 * 4 * 4, 10)

    def forward(self, images):
        return self.classify(self.dropout(self.features(images).flatten(1)))


def load():
    """The samples to train on, and the quarter that is held out."""
    images, labels = load_digits(return_X_y=True)
    parts = train_test_split(images, labels, test_size=0.25, stratify=labels, random_state=0)
    return Digits(*parts[0::2]), Digits(*parts[1::2])


def train(training, held_out, epochs, convert):
    """The loss of each step, and the accuracy on the held-out samples."""
    paddle.seed(0)
    np.random.seed(0)
    model = paddle.jit.to_static(Net()) if convert else Net()
    loader = paddle.io.DataLoader(training, batch_size=32, shuffle=True, drop_last=True)
    steps = epochs * len(loader)
    schedule = paddle.optimizer.lr.CosineAnnealingDecay(0.005, steps)
    optimizer = paddle.optimizer.Adam(schedule, parameters=model.parameters())
    losses = []
    with tqdm(total=steps, desc="converted" if convert else "eager", unit="step") as bar:
        for _ in range(epochs):
            for images, labels in loader:
                loss = nn.functional.cross_entropy(model(images), labels)
                loss.backward()
                optimizer.step()
                optimizer.clear_grad()
                schedule.step()
                losses.append(loss.item())
                bar.set_postfix(loss=f"{losses[-1]:.4f}", refresh=False)
                bar.update()
    model.eval()
    with paddle.no_grad():
        scores = model(paddle.to_tensor(held_out.images))
    return losses, paddle.metric.accuracy(scores, paddle.to_tensor(held_out.labels)).item()


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=10)
    epochs = parser.parse_args(arguments).epochs
    if epochs < 1:
        parser.error("--epochs must be at least 1")
    data, runs = load(), []
    for convert in (False, True):
        start = time.perf_counter()
        losses, accuracy = train(*data, epochs, convert)
        print(f"held-out accuracy {accuracy:.1%} after {time.perf_counter() - start:.2f} s")
        runs.append(losses)
    if runs[0] != runs[1]:
        raise SystemExit("the eager and converted losses differ")
    print(f"all {len(runs[0])} losses are identical")


if __name__ == "__main__":
    main()
