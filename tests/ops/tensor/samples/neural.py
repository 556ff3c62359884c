import math

import numpy as np

from sot._cfast.kernels.neural import GRADIENTS
from sot.ops.tensor.neural import (
    activations,
    embedding,
    lattices,
    norms,
    pooling,
    random,
    recurrence,
    softmax,
)
from sot.ops.tensor.op import OPS

from . import floats, ints, sample

FLOAT, STATE = np.dtype(float), np.array([7, 0])
SLIDING, ADAPTIVE = ((3, 2, 1, 1), (2, 1, 0, 1)), ((3,), (2,))
IMAGES = floats(2, 19, 5, 4)
MAXIMA = IMAGES.max((2, 3), keepdims=True)


def probabilities(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def standardised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 0.1)


def activation_samples(name):
    op, x = getattr(activations, name), floats(3, 19, low=-7, high=7)
    yield sample(op, x)
    if name not in ("relu", "relu6", "hardsigmoid"):  # the others' slopes only jump
        yield sample(OPS[f"{name}_gradient"], floats(3, 19), x)


def recurrent_sample(mode, is_reverse, *lengths):
    rows, initial = 2 * recurrence.GATES[mode], floats(1 + (mode == "lstm"), 3, 2)
    weights = floats(rows, 5), floats(rows, 2), floats(rows), floats(rows)
    inputs = floats(4, 3, 5), initial, *weights, *map(np.array, lengths)
    return sample(recurrence.recur, *inputs, mode=mode, is_reverse=is_reverse)


SAMPLES = [
    recurrent_sample("lstm", True, [9, 0, 2]),
    recurrent_sample("gru", False, [4, 1, 0]),
    recurrent_sample("tanh", True),
    recurrent_sample("relu", False),
    sample(
        lattices.log_paths,
        floats(4, 2, 2, 3),
        np.array([[4], [2]]),
        np.array([[False, True, True], [False, False, True]]),
    ),
    *(each for ufunc in GRADIENTS for each in activation_samples(ufunc.__name__)),
    sample(activations.erf, floats(9), expected=np.vectorize(math.erf)),
    sample(
        softmax.softmax, floats(11, 19), axis=-1, log=False, expected=lambda x: probabilities(x, 1)
    ),
    sample(
        softmax.softmax,
        floats(2, 9, 3),
        axis=1,
        log=True,
        expected=lambda x: np.log(probabilities(x, 1)),
    ),
    *(
        sample(softmax.softmax_gradient, floats(3, 5), -floats(3, 5, low=0), axis=0, log=log)
        for log in (False, True)
    ),
    *(
        sample(
            softmax.class_loss,
            floats(9, 5, 2),
            ints(9, 2),
            axis=1,
            ignored=3,
            logits=logits,
            reduction=reduction,
        )
        for logits in (False, True)
        for reduction in ("none", "sum", "mean", "mean of all")
    ),
    sample(softmax.one_hot, ints(2, 3), classes=5, dtype=FLOAT, expected=lambda x: np.eye(5)[x]),
    sample(
        norms.layer_norm,
        floats(600, 3, 7),
        floats(3, 7),
        floats(3, 7),
        0.1,
        shape=(3, 7),
        centred=True,
        expected=lambda x, w, b, _: standardised(x, (1, 2)) * w + b,
    ),
    sample(
        norms.layer_norm,
        floats(3, 1100),
        1,
        0,
        0.1,
        shape=(1100,),
        centred=False,
        expected=lambda x, *_: x / np.sqrt((x * x).mean(1, keepdims=True) + 0.1),
    ),
    sample(
        norms.batch_norm_training,
        floats(3, 19, 20, 10),
        floats(19),
        floats(19),
        0.1,
        axis=1,
        expected=lambda x, w, b, _: (
            standardised(x, (0, 2, 3)) * w[:, None, None] + b[:, None, None]
        ),
    ),
    sample(
        norms.batch_norm_training,
        floats(5, 300),
        1,
        0,
        0.1,
        axis=-1,
        expected=lambda x, *_: standardised(x, 0),
    ),
    sample(
        norms.batch_norm,
        floats(4, 3),
        floats(3),
        floats(3),
        0.1,
        floats(3),
        floats(3, low=0),
        axis=1,
        expected=lambda x, w, b, e, mean, variance: (x - mean) / np.sqrt(variance + e) * w + b,
    ),
    sample(
        norms.moving_average, floats(3), floats(3), 0.9, expected=lambda a, b, _: 0.9 * a + 0.1 * b
    ),
    sample(norms.add_to_channels, IMAGES, floats(19), expected=lambda x, b: x + b[:, None, None]),
    sample(norms.channel_bias_gradient, IMAGES, expected=lambda x: x.sum((0, 2, 3))),
    sample(pooling.max_pool, IMAGES, windows=SLIDING),
    sample(pooling.max_pool, IMAGES, windows=ADAPTIVE),
    sample(
        pooling.max_pool_positions,
        IMAGES,
        MAXIMA,
        windows=((1,), (1,)),
        expected=lambda x, _: x.reshape(2, 19, 1, 1, -1).argmax(-1),
    ),
    sample(pooling.avg_pool, IMAGES, windows=SLIDING, exclusive=True),
    sample(pooling.avg_pool, IMAGES, windows=SLIDING, exclusive=False),
    sample(pooling.avg_pool, IMAGES, windows=ADAPTIVE, exclusive=True),
    sample(
        pooling.avg_pool_gradient,
        floats(1, 2, 3, 2),
        shape=(1, 2, 5, 4),
        windows=ADAPTIVE,
        exclusive=True,
    ),
    sample(
        embedding.embedding,
        floats(5, 19),
        ints(3, 4),
        blank=2,
        expected=lambda table, ids: table[ids] * (ids != 2)[..., None],
    ),
    sample(embedding.embedding_gradient, floats(7, 3), ints(7), entries=5, blank=None),
    sample(random.random_floats, STATE, normal=False, shape=(3, 5), dtype=FLOAT),
    sample(random.random_floats, STATE, normal=True, shape=(3, 5), dtype=FLOAT),
    sample(random.random_mask, STATE, 0.5, shape=(3, 5)),
    sample(random.random_integers, STATE, low=-3, high=9, shape=(7,), dtype=np.dtype("i4")),
    sample(random.random_permutation, STATE, count=9, dtype=np.dtype("i8")),
    sample(random.random_choices, STATE, floats(2, 6, low=0), count=3, replacement=False),
]
