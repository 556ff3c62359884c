"""A wrong argument gets an error that names the function and, where they matter, the shapes."""

import re

import pytest

import sot
import sot.nn.functional

from .cases import evaluate, make_inputs

MISTAKES = [
    ("F.relu(labels)", TypeError, "relu|int64"),
    ("F.linear(x.numpy(), y)", ValueError, "linear|x must be a Tensor|ndarray"),
    ("F.cross_entropy(x, label=[1])", ValueError, "cross_entropy|label must be a Tensor|list"),
    ("F.adaptive_avg_pool2d(image, 2**31)", ValueError, "adaptive_avg_pool2d|too big"),
    ("F.softmax(labels)", TypeError, "softmax|int64"),
    ("F.softmax(x, 2)", ValueError, "softmax|axis 2|[6, 5]"),
    ("F.prelu(image, bias)", ValueError, "prelu|[2, 4, 7, 8]|[6]"),
    ("F.glu(x)", ValueError, "glu|[6, 5]"),
    ("F.linear(x, y)", ValueError, "linear|[6, 5]"),
    ("F.linear(x, y.T, channel)", ValueError, "linear|[4]"),
    ("F.conv2d(x, filters)", ValueError, "conv2d|[6, 5]|[4, 4, 3, 2]"),
    ("F.conv2d(last, filters)", ValueError, "conv2d|[2, 7, 8, 4]|[4, 4, 3, 2]"),
    ("F.conv2d(image, filters, bias)", ValueError, "conv2d|bias|[6]"),
    ("F.conv2d(image, filters, stride=[1, 2, 3])", ValueError, "conv2d|stride"),
    ("F.conv2d(image, filters, stride=0, padding='same')", ValueError, "conv2d|stride"),
    ("F.conv2d(image, filters, padding='full')", ValueError, "conv2d|padding"),
    ("F.conv2d(image, filters, padding=[[1, 0], [0, 0], [0, 0], [0, 0]])", ValueError, "batch"),
    ("F.conv2d(image, filters, data_format='HWCN')", ValueError, "conv2d|data_format"),
    ("F.max_pool2d(x, 2)", ValueError, "max_pool2d|[6, 5]"),
    ("F.max_pool2d(image, 0)", ValueError, "max_pool|positive"),
    ("F.max_pool2d(image, 2.5)", ValueError, "max_pool2d|kernel_size"),
    ("F.max_pool2d(image, 9, 1)", ValueError, "max_pool|larger|[2, 4, 7, 8]"),
    ("F.avg_pool2d(image, 2, padding=-1)", ValueError, "avg_pool|padding"),
    ("F.adaptive_avg_pool2d(image, 0)", ValueError, "avg_pool|positive"),
    ("F.adaptive_avg_pool2d(image[:, :, :0], 1)", ValueError, "avg_pool|empty"),
    ("F.batch_norm(last, mean, variance)", ValueError, "batch_norm|[2, 7, 8, 4]|[4]"),
    ("F.batch_norm(image, bias, bias, training=True)", ValueError, "batch_norm|[6]"),
    ("F.batch_norm(image.astype('float64'), mean, variance)", TypeError, "batch_norm|float64"),
    ("F.layer_norm(x, 6)", ValueError, "layer_norm|[6, 5]"),
    ("F.layer_norm(x, 5, channel)", ValueError, "layer_norm|[4]"),
    ("F.group_norm(image, 3)", ValueError, "group_norm|3 groups"),
    ("F.embedding(x, y)", TypeError, "embedding|ints"),
    ("F.embedding(labels + 2, x)", ValueError, "embedding|less than"),
    ("F.embedding(labels - 1, x)", ValueError, "embedding|at least 0"),
    ("F.embedding(labels, x, 6)", ValueError, "embedding|row 6"),
    ("F.one_hot(labels, 4)", ValueError, "one_hot|less than 4"),
    ("F.dropout(x, 1.5)", ValueError, "dropout|1.5"),
    ("F.dropout(x, axis=2)", ValueError, "dropout|axis 2"),
    ("F.pad(x, [1, 2, 3])", ValueError, "pad|[1, 2, 3]"),
    ("F.pad(image, [8, 0, 0, 0], 'reflect')", ValueError, "pad|reflection"),
    ("F.cross_entropy(x, labels + 1)", IndexError, "cross_entropy|less than"),
    ("F.cross_entropy(x, labels - 1)", IndexError, "cross_entropy|at least 0"),
    ("F.cross_entropy(x, labels[:4])", ValueError, "cross_entropy|[6, 5]|[4]"),
    ("F.cross_entropy(x, labels, channel)", ValueError, "cross_entropy|weight"),
    ("F.cross_entropy(x, labels, reduction='max')", ValueError, "cross_entropy|reduction"),
    ("F.cross_entropy(x, y.T, soft_label=True)", ValueError, "cross_entropy|[5, 6]"),
    ("F.nll_loss(x, labels + 1)", IndexError, "nll_loss|less than"),
    ("F.mse_loss(x, channel)", ValueError, "mse_loss|[6, 5]|[4]"),
    ("F.binary_cross_entropy(x, x[:, :1])", ValueError, "binary_cross_entropy|[6, 1]"),
    ("F.scaled_dot_product_attention(image, last, last)", ValueError, "attention|[2, 7, 8, 4]"),
]


@pytest.mark.parametrize(("case", "kind", "words"), MISTAKES, ids=[each[0] for each in MISTAKES])
def test_mistake(case, kind, words):
    with pytest.raises(kind, match=".*".join(map(re.escape, words.split("|")))):
        evaluate(sot, case, make_inputs(sot))
