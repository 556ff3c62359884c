"""A forest of decision trees from scratch, grown by recursion."""

from collections import Counter

import numpy as np

from benchmarks.real.bits import show


class Node:
    def __init__(self, feature=None, threshold=None, left=None, right=None, label=None):
        self.feature, self.threshold = feature, threshold
        self.left, self.right, self.label = left, right, label

    def predict(self, x):
        if self.label is not None:
            return self.label
        return (self.left if x[self.feature] <= self.threshold else self.right).predict(x)


def gini(y):
    shares = np.bincount(y) / len(y)
    return 1 - np.sum(shares**2)


def grow(X, y, depth=0):
    best, best_impurity = None, gini(y)
    if depth < 6:
        for feature in np.random.choice(X.shape[1], 3, replace=False):
            for threshold in np.unique(X[:, feature])[:-1]:
                left = X[:, feature] <= threshold
                impurity = left.mean() * gini(y[left]) + (1 - left.mean()) * gini(y[~left])
                if impurity < best_impurity:
                    best, best_impurity = (feature, threshold), impurity
    if best is None:
        return Node(label=Counter(y).most_common(1)[0][0])
    left = X[:, best[0]] <= best[1]
    return Node(*best, grow(X[left], y[left], depth + 1), grow(X[~left], y[~left], depth + 1))


def main():
    np.random.seed(0)
    X = np.random.randn(900, 8)
    y = (X[:, 0] * X[:, 1] > 0).astype(int) + (X[:, 2] + X[:, 3] > 0.5)
    forest = []
    for _ in range(6):
        sample = np.random.randint(0, 600, 600)
        forest.append(grow(X[sample], y[sample]))
        votes = np.array([[tree.predict(x) for tree in forest] for x in X[600:]])
        guesses = np.array([np.bincount(row).argmax() for row in votes])
        print(f"{len(forest)} trees: accuracy {np.mean(guesses == y[600:]):.1%}")
    show(votes, [tree.threshold for tree in forest])


if __name__ == "__main__":
    main()
