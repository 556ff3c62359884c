"""Small functions that together use every operation in the importer's table.

A parameter is named after one of `INPUTS`, `WEIGHTS` or `LAYERS`.
"""

import paddle as p
import paddle.nn.functional as F
from paddle import nn

# Each letter is a free size.
INPUTS = {
    "x": ("float32", ["n", 4, "h", "w"]),
    "a": ("float32", ["n", "t", 4]),
    "m": ("float32", [3, 4]),
    "v": ("float32", [4]),
    "ids": ("int64", ["n", "t"]),
    "picks": ("int64", ["n"]),
}
WEIGHTS = {"dense": [6, 2, 3, 3], "depthwise": [4, 1, 3, 3], "up": [4, 3, 2, 2], "channel": [4]}
LAYERS = {
    "batch_norm": lambda: nn.BatchNorm2D(4),
    "last_batch_norm": lambda: nn.BatchNorm1D(4, data_format="NLC"),
    "old_batch_norm": lambda: nn.BatchNorm(4, act="relu"),
    "group_norm": lambda: nn.GroupNorm(2, 4),
    "instance_norm": lambda: nn.InstanceNorm2D(4),
    "layer_norm": lambda: nn.LayerNorm(4),
    "table": lambda: nn.Embedding(5, 3, padding_idx=1),
    "linear": lambda: nn.Linear(4, 4),
    "lstm": lambda: nn.LSTM(4, 3, 2, "bidirect"),
    "gru": lambda: nn.GRU(4, 3),
    "simple_rnn": lambda: nn.SimpleRNN(4, 3, activation="relu", time_major=True),
    "cell_by_cell": lambda: nn.RNN(nn.GRUCell(4, 3)),
    "attention": lambda: nn.MultiHeadAttention(4, 2),
}


def arithmetic(m, v):
    return (
        (m + v, m - v, m * v, m / (v + 3), m // 0.3, m % 0.3, m.abs() ** v, m**2, 2 - m, -m),
        (p.maximum(m, v), p.minimum(m, v), p.fmax(m, v), p.fmin(m, v), p.atan2(m, v)),
        (p.add_n([m, m, m]), p.scale(m, 2.0, 1.0, False), m.clip(-0.5, 0.2), m.clip(max=v[0])),
        (p.lerp(m, m * m, 0.3), p.logit(m.abs() / 2), p.stanh(m), p.increment(v[:1] * 1, 2.0)),
    )


def functions_of_floats(m):
    y = m.abs() + 0.1
    return (
        (m.exp(), m.expm1(), y.log(), y.log2(), y.log10(), y.log1p(), y.sqrt(), y.rsqrt()),
        (m.sin(), m.cos(), m.tan(), m.asin(), m.acos(), m.atan(), m.sinh(), m.cosh(), m.tanh()),
        (m.asinh(), (y + 1).acosh(), m.atanh(), m.erf(), m.square(), m.sign(), y.reciprocal()),
        ((m * 3).floor(), (m * 3).ceil(), (m * 3).round(), (m * 3).trunc()),
    )


def logic(ids, m, v):
    b, c = ids > 1, ids != 3
    return (
        (b, c, ids >= 2, ids < 2, ids <= 2, ids == 2, m.isnan(), m.isinf(), m.isfinite()),
        (p.logical_and(b, c), p.logical_or(b, c), p.logical_xor(b, c), p.logical_not(b)),
        (b & c, b | c, b ^ c, ~b, ids // 2, ids % 3, ids * 2 + 1, ids / 2, ids.clip(1, 3)),
        (p.where(m > v, m, v), p.masked_fill(m, m > 0, 2.0), p.equal_all(ids, ids)),
        (p.isclose(m, m + 1e-9), p.allclose(m, m + 1), b.astype("float32"), m.astype("float64")),
    )


def activations(a, channel, x):
    y = a * 4
    return (
        (F.relu(y), F.relu6(y * 2), F.leaky_relu(y, 0.2), F.elu(y, 0.7), F.celu(y), F.selu(y)),
        (F.gelu(y), F.gelu(y, True), F.sigmoid(y), F.silu(y), F.swish(y), F.mish(y)),
        (F.hardsigmoid(y), F.hardsigmoid(y, 0.2, 0.5), F.hardswish(y), F.hardtanh(y)),
        (F.hardshrink(y), F.softshrink(y), F.tanhshrink(y), F.softsign(y), F.softplus(y, 2, 3)),
        (F.log_sigmoid(y), F.thresholded_relu(y), F.softmax(y, 1), F.log_softmax(y)),
        (F.prelu(x, channel), F.prelu(x, channel[:1]), F.glu(y)),
        (
            F.dropout(y, training=False),
            F.dropout(y, 0.2, training=False, mode="downscale_in_infer"),
        ),
    )


def reductions(a, ids):
    return (
        (a.sum(), a.sum([0, -1], keepdim=True), a.mean(1), a.max(-1), a.min(), a.prod(1)),
        (a.amax(0), a.amin(1), (ids > 1).all(1), (ids > 1).any(), (ids > 1).sum(1)),
        (a.argmax(-1), a.argmin(), a.argmax(1, True, "int32"), a.logsumexp(1), a.var(-1)),
        (a.cumsum(1), a.cumsum(), a.cumprod(-1), F.normalize(a, axis=-1), p.linalg.norm(a)),
        (p.linalg.norm(a, "fro", [1, 2]), p.linalg.norm(a, 1, 1)),
        (*a.topk(2), *a.topk(1, 1, False), a.argsort(1, True), a.sort()),
    )


def creation(a, ids):
    n, t = a.shape[0], a.shape[1]
    return (
        (p.zeros([n, 2]), p.full([t], 2, "int32"), p.ones_like(ids), p.full_like(a, 0.5)),
        (p.arange(t), p.arange(1, n * 3, 2, "float32"), p.arange(0, 1, 0.25), p.eye(3, 2)),
        (p.linspace(0, 1, 5), p.to_tensor([[1.5, 2.0]]), p.to_tensor([1, 2]), p.assign(a)),
        (p.shape(a), a.numel(), p.ones([t, t]).tril(), a.triu(1), F.one_hot(ids, 5)),
        (*p.meshgrid(p.arange(n), p.arange(t)), p.full([2], n), p.empty([0, 2])),
        p.full([2], float("-inf")),
    )


def shapes(x, a):
    n, c, h, w = x.shape
    return (
        (x.reshape([0, -1]), x.reshape([n, 2, c // 2, h * w]), x.flatten(2), x.flatten()),
        (x.reshape(p.concat([p.shape(x)[:2], p.full([1], -1, "int64")])), a.transpose([2, 0, 1])),
        (a.unsqueeze([0, -1]), a[:, :1].squeeze(1), a.mean(1, True).squeeze([1, 2])),
        (a[:, :1].expand([-1, h, 4]), a[:1].expand_as(a), a.tile([2, 1, 2]), a.tile([n, 1, 1])),
        (p.concat([a, a * 2], 1), p.stack([a, a], -1), *a.split(2, -1), *x.split([1, -1], 1)),
        (*a.unbind(2), *p.unstack(a, -1), a.flip([0, 2]), a.roll(1, 1), x.roll([1, -2], [2, 3])),
        (a.repeat_interleave(2, 1), *p.broadcast_tensors([a, a[:1]]), a.diagonal(0, 1, 2)),
    )


def sizes_in_arithmetic(x):
    h, w = x.shape[2], x.shape[3]
    padded = F.pad(x, [0, (4 - w % 4) % 4, 0, (4 - h % 4) % 4])
    half = (h.astype("float32") * 0.5).astype("int64")
    return padded, x[:, :, :half, : w - 1], x / w.astype("float32"), p.maximum(h, w), h > w


def indexing(a, ids, picks, m):
    pairs = p.stack([picks % 3, picks % 4], 1)
    return (
        (a[0], a[:, -1], a[..., 1:3], a[:, ::2], a[:, ::-1], a[None, :, 1:], a[:, picks[0] % 2]),
        (p.gather(m, picks % 3), p.gather(a, picks % 4, 2), p.gather_nd(m, pairs), m[picks % 3]),
        (p.index_select(a, picks % 4, -1), p.take_along_axis(a, ids.unsqueeze(2) % 4, 2)),
        (p.index_sample(a[:, 0], ids % 4), p.nonzero(ids > 1), p.masked_select(a, a > 0)),
        (a[ids > 1], m[picks % 3, picks % 4]),
    )


def writes(a, m, v, picks):
    y, z, rows = a * 1, m * 1, p.to_tensor([2, 0])
    before = y + 0
    y[:, 0] = 7.0
    y[:, 1:, ::2] = a[:, 1:, :2]
    z[rows] = v
    z[z < -0.5] = 0.0
    return (
        (before, y, z, p.scatter(m, rows, m[:2]), p.scatter(m, rows, m[:2], overwrite=False)),
        (p.scatter_nd_add(v, (picks % 4).unsqueeze(1), a[:, 0, 0]), p.index_put(m, (rows,), v)),
        p.put_along_axis(m, p.to_tensor([[0], [2], [1]]), 5.0, 1),
    )


def products(a, m, v, linear):
    return (
        (a @ v, p.matmul(a, a, transpose_y=True), p.bmm(a, a.transpose([0, 2, 1])), linear(a)),
        (p.dot(v, v), p.mv(m, v), p.addmm(m[:, :3], m, m.t(), 0.5, 2.0)),
        (p.einsum("bti,bsi->bts", a, a), p.inverse(m[:, :3] + p.eye(3) * 3)),
    )


def convolutions(x, a, dense, depthwise, up, channel):
    last = x.transpose([0, 2, 3, 1])
    return (
        (F.conv2d(x, dense, None, 2, [1, 0, 2, 1], groups=2), F.conv1d(a, a[:, :, :2] * 1)),
        F.conv2d(x, depthwise, channel, padding=2, dilation=2, groups=4),
        F.conv2d(last, dense, stride=2, padding="SAME", groups=2, data_format="NHWC"),
        F.conv2d(x, dense, padding="VALID", groups=2),
        (F.conv2d_transpose(x, up, stride=2), F.conv2d_transpose(x, up, None, 3, 1, 1)),
        F.conv2d_transpose(x, depthwise, channel, 2, 1, groups=4),
    )


def pooling(x, a):
    return (
        (F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 3, 2, ceil_mode=True), F.max_pool1d(a, 2)),
        (F.avg_pool2d(x, 3, 2, 1), F.avg_pool2d(x, 3, 1, 1, exclusive=False)),
        (F.avg_pool2d(x, 2, 2, "SAME"), F.avg_pool2d(x, 2, data_format="NHWC")),
        (F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, [2, 3])),
        (F.adaptive_max_pool2d(x, 2), *F.max_pool2d(x, 2, return_mask=True)),
    )


def norms(x, a, batch_norm, last_batch_norm, old_batch_norm, group_norm, instance_norm, layer_norm):
    return (
        (batch_norm(x), last_batch_norm(a), old_batch_norm(x), group_norm(x), instance_norm(x)),
        (layer_norm(a), F.layer_norm(a, [4])),
    )


def resizing(x, a):
    y = x[:1, :1]
    corner = y[:, :, :4, :4].reshape([1, 1, 4, 4])
    return (
        (F.interpolate(y, scale_factor=2), F.interpolate(y, scale_factor=1.5, mode="bilinear")),
        (F.interpolate(y[:, :, ::2], p.shape(x)[2:], mode="bilinear"), F.interpolate(y, [4, 11])),
        F.interpolate(y, [x.shape[3], 5], mode="bilinear", align_corners=True),
        F.interpolate(y, scale_factor=2, mode="bilinear", align_mode=1),
        (F.interpolate(y, scale_factor=0.7), F.interpolate(a, [7], mode="linear")),
        (F.pixel_shuffle(x, 2), F.pixel_unshuffle(corner, 2), F.channel_shuffle(x, 2)),
        (F.pad(y, [1, 2, 0, 1], "reflect"), F.pad(y, [1, 0, 2, 1], "replicate")),
        (F.pad(a, [0, 0, 1, 2, 0, 1], value=3.0), F.pad(y, [1, 1, 0, 0], value=1.0)),
        F.unfold(y, 2, 2, 1),
        F.interpolate(y.unsqueeze(2), [2, 3, 4], mode="trilinear", data_format="NCDHW"),
    )


def sampling(x, a):
    return F.interpolate(x, [7, 4], mode="bicubic"), F.grid_sample(x, a[:, :, None, :2] * 1.2)


def encoder(ids, a, table, attention):
    mask = (ids > 0).unsqueeze([1, 2])
    return table(ids), attention(a, attn_mask=mask)


def recurrent(a, picks, lstm, gru, simple_rnn):
    return lstm(a), gru(a, None, picks % 2 + 1), simple_rnn(a), lstm(a, None, picks % 2 + 1)


def recurrent_cell(a, cell_by_cell):
    return cell_by_cell(a)


def branches(a, linear):
    if a.shape[0] > 2:
        y, count = linear(a), 1
        if y.sum() > 0:
            y = y[:, 1:]
    else:
        y, count = a - 1, 2
    return y, count


def loop(a, linear):
    y, turns = a, p.zeros([], "int64")
    while y.abs().sum() < 200:
        y, turns = y * 2 + linear(a).abs() * y.sign(), turns + 1
    return y, turns


def loop_that_grows(a):
    rows, prefix = [], a[:, :1]
    for time in range(a.shape[1]):
        rows.append(a[:, time] * 2)
        prefix = p.concat([prefix, prefix[:, -1:] + a[:, time : time + 1]], 1)
        if prefix.shape[1] > 4:
            break
    return p.stack(rows, 1), p.concat(rows, 0), prefix, rows[0]


def drawing(a):
    """Only what does not depend on the generator is returned."""
    shape = a.shape
    dropped = F.dropout(p.ones_like(a), 0.5)
    return (
        (p.uniform(shape, min=2.0, max=3.0).floor(), p.normal(5.0, 0.01, shape).round()),
        (p.randint(4, 5, shape), dropped * (dropped - 2)),
    )


def volumes(x, depthwise):
    volume, weight = x.unsqueeze(1), depthwise[:2].reshape([1, 1, 2, 3, 3])
    return (
        (F.conv3d(volume, weight, None, 2, 1), F.conv3d_transpose(volume[:1], weight, None, 2)),
        (F.max_pool3d(volume, 2), F.avg_pool3d(volume, 3, 2, 1), F.adaptive_avg_pool3d(volume, 2)),
    )


def rarities(x, m, v, ids):
    rows, theta = p.to_tensor([2, 0]), m[:2, :3].unsqueeze(0)
    return (
        (ids << ids, ids >> ids % 2, p.is_empty(ids), p.kron(m, m[:1]), *p.kthvalue(m, 2)),
        (p.searchsorted(v.sort(), m), p.diag(v, 1), p.diag_embed(m), p.crop(m, [2, 2], [1, 0])),
        (p.index_add(m, rows, 0, m[:2]), F.maxout(x, 2), F.swiglu(m, m)),
        (F.temporal_shift(x[:2], 2), F.affine_grid(theta, [1, 1, 3, 4])),
        (F.fold(m.t().unsqueeze(0), [2, 4], 2), p.divide(ids - 3, ids + 1, rounding_mode="trunc")),
    )


def asserting(a):
    if a.max() > 0:
        assert a.max() < 2
        a = a + 1
    return a


def detection(x, a, picks, dense):
    corners = a[:, :, :2].abs() * 3
    boxes, scores = p.concat([corners, corners + a[:, :, 2:] + 3], -1), a.transpose([0, 2, 1])
    counts = p.full_like(picks, a.shape[1], "int32")
    sizes, offsets = p.stack([counts * 9, counts * 7], 1), x.tile([1, 5, 1, 1])[:, :18]
    return (
        p._C_ops.multiclass_nms3(boxes, scores, None, 0.1, 4, 5, 0.4, False, 1.0, -1),
        p._C_ops.matrix_nms(boxes, scores, 0.1, 4, 5, 0.05, True, 2.0, 0, False),
        p.vision.ops.nms(boxes[0], 0.3),
        p.vision.ops.yolo_box(x.tile([1, 3, 1, 1]) * 2, sizes, [3, 4, 6, 5], 1, 0.3, 8),
        p.vision.ops.roi_align(x, boxes.reshape([-1, 4]), counts, 2),
        p.vision.ops.deform_conv2d(x, offsets, dense, padding=1, groups=2),
    )


def unchanged(m, channel):
    return m * 1, channel * 1, m + 0


def one_result(m):
    return m * 2
