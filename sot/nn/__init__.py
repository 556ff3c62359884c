"""Layers, with Paddle's names, arguments and state-dict keys."""

from ..tensor import methods as _methods  # noqa: F401
from . import functional, initializer, utils
from .parameter import Parameter
from .clipping import ClipGradByValue, ClipGradByGlobalNorm, ClipGradByNorm
from .containers import LayerList, ParameterList, Sequential, LayerDict
from .layer import Layer
from .layers.activations import ReLU, ReLU6, LeakyReLU, ThresholdedReLU, ELU, CELU, SELU, GELU, Sigmoid, Silu, Swish, Tanh, Hardtanh, Hardsigmoid, Hardswish, Hardshrink, Softshrink, Tanhshrink, Softsign, LogSigmoid, Softplus, Mish, GLU, Softmax, LogSoftmax, PReLU
from .layers.common import Linear, Embedding, Dropout, Dropout2D, Flatten, Unflatten, Identity
from .layers.convolution import Conv1D, Conv2D, Conv2DTranspose
from .layers.losses import CrossEntropyLoss, NLLLoss, MSELoss, L1Loss, SmoothL1Loss, BCELoss, BCEWithLogitsLoss, KLDivLoss, MarginRankingLoss, SoftMarginLoss, HingeEmbeddingLoss, CosineEmbeddingLoss, TripletMarginLoss, CosineSimilarity, PairwiseDistance
from .layers.norms import BatchNorm1D, BatchNorm2D, BatchNorm3D, BatchNorm, LayerNorm, GroupNorm, InstanceNorm1D, InstanceNorm2D
from .layers.recurrent import RNNCellBase, SimpleRNNCell, LSTMCell, GRUCell, RNN, BiRNN, SimpleRNN, LSTM, GRU
from .layers.resizing import MaxPool1D, MaxPool2D, AvgPool1D, AvgPool2D, AdaptiveAvgPool1D, AdaptiveAvgPool2D, AdaptiveMaxPool1D, AdaptiveMaxPool2D, Upsample, PixelShuffle, ChannelShuffle, Pad2D, Pad1D, ZeroPad2D
from .layers.transformer import MultiHeadAttention, TransformerEncoderLayer, TransformerDecoderLayer, TransformerEncoder, TransformerDecoder, Transformer

__all__ = ['AdaptiveAvgPool1D', 'AdaptiveAvgPool2D', 'AdaptiveMaxPool1D', 'AdaptiveMaxPool2D', 'AvgPool1D', 'AvgPool2D', 'BCELoss', 'BCEWithLogitsLoss', 'BatchNorm', 'BatchNorm1D', 'BatchNorm2D', 'BatchNorm3D', 'BiRNN', 'CELU', 'ChannelShuffle', 'ClipGradByGlobalNorm', 'ClipGradByNorm', 'ClipGradByValue', 'Conv1D', 'Conv2D', 'Conv2DTranspose', 'CosineEmbeddingLoss', 'CosineSimilarity', 'CrossEntropyLoss', 'Dropout', 'Dropout2D', 'ELU', 'Embedding', 'Flatten', 'GELU', 'GLU', 'GRU', 'GRUCell', 'GroupNorm', 'Hardshrink', 'Hardsigmoid', 'Hardswish', 'Hardtanh', 'HingeEmbeddingLoss', 'Identity', 'InstanceNorm1D', 'InstanceNorm2D', 'KLDivLoss', 'L1Loss', 'LSTM', 'LSTMCell', 'Layer', 'LayerDict', 'LayerList', 'LayerNorm', 'LeakyReLU', 'Linear', 'LogSigmoid', 'LogSoftmax', 'MSELoss', 'MarginRankingLoss', 'MaxPool1D', 'MaxPool2D', 'Mish', 'MultiHeadAttention', 'NLLLoss', 'PReLU', 'Pad1D', 'Pad2D', 'PairwiseDistance', 'Parameter', 'ParameterList', 'PixelShuffle', 'RNN', 'RNNCellBase', 'ReLU', 'ReLU6', 'SELU', 'Sequential', 'Sigmoid', 'Silu', 'SimpleRNN', 'SimpleRNNCell', 'SmoothL1Loss', 'SoftMarginLoss', 'Softmax', 'Softplus', 'Softshrink', 'Softsign', 'Swish', 'Tanh', 'Tanhshrink', 'ThresholdedReLU', 'Transformer', 'TransformerDecoder', 'TransformerDecoderLayer', 'TransformerEncoder', 'TransformerEncoderLayer', 'TripletMarginLoss', 'Unflatten', 'Upsample', 'ZeroPad2D', 'functional', 'initializer', 'utils']
