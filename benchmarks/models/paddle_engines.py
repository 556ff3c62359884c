"""The models in Paddle's terms, which sot runs unchanged."""

import importlib
import tempfile
from collections.abc import Callable
from typing import Any

from . import cases
from .networks import NETWORKS, Kit


def _recurrent(paddle: Any, width: int) -> Any:
    class Recurrent(paddle.nn.Layer):
        """A gated recurrent unit, looped over a length that is a tensor."""

        def __init__(self) -> None:
            super().__init__()
            self.from_input = paddle.nn.Linear(width, 3 * width)
            self.from_state = paddle.nn.Linear(width, 3 * width)

        def forward(self, sequences: Any, length: Any) -> Any:
            state = paddle.zeros([sequences.shape[0], width])
            for step in range(length):
                x, h = self.from_input(sequences[:, step]), self.from_state(state)
                reset = paddle.nn.functional.sigmoid(x[:, :width] + h[:, :width])
                keep = paddle.nn.functional.sigmoid(x[:, width:-width] + h[:, width:-width])
                new = paddle.tanh(x[:, -width:] + reset * h[:, -width:])
                state = keep * state + (1 - keep) * new
            return state

    return Recurrent()


def _kit(paddle: Any) -> Kit:
    nn = paddle.nn

    def conv(ins: int, outs: int, size: int, stride: Any, pad: int, groups: int, bias: bool) -> Any:
        return nn.Conv2D(ins, outs, size, stride, pad, groups=groups, bias_attr=bias and None)

    rest = nn.Conv2DTranspose, nn.BatchNorm2D, paddle.concat, nn.AdaptiveAvgPool2D
    return Kit(nn, nn.Layer, conv, *rest)


def build(paddle: Any, name: str) -> Any:
    nn = paddle.nn
    if name in NETWORKS:
        model = NETWORKS[name](_kit(paddle))
    elif name == "mlp":
        model = nn.Sequential(
            nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64)
        )
    elif name == "transformer":
        layer = nn.TransformerEncoderLayer(256, 4, 1024, dropout=0.0, activation="gelu")
        model = nn.TransformerEncoder(layer, 4)
    elif name == "recurrent":
        model = _recurrent(paddle, 32)
    elif name == "resnet50":
        model = paddle.vision.models.resnet50()
    else:
        model = paddle.vision.models.mobilenet_v2()
    matrices = [p for p in model.parameters() if p.ndim > 1]
    tables = {id(x.weight) for x in model.sublayers() if isinstance(x, nn.Embedding)}
    flipped = {id(p) for p in matrices if p.ndim == 2} - tables
    shapes = [tuple(p.shape[::-1] if id(p) in flipped else p.shape) for p in matrices]
    for parameter, values in zip(matrices, cases.weights(shapes), strict=True):
        parameter.set_value(values.T.copy() if id(parameter) in flipped else values)
    return model


def _predictor(paddle: Any, model: Any, x: Any) -> Callable[[], Any]:
    with tempfile.TemporaryDirectory() as folder:
        feeds = x if isinstance(x, list) else [x]
        specs = [paddle.static.InputSpec(each.shape, each.dtype) for each in feeds]
        spec = [specs] if isinstance(x, list) else specs
        paddle.jit.save(paddle.jit.to_static(model, spec, full_graph=True), f"{folder}/model")
        config = paddle.inference.Config(f"{folder}/model.json", f"{folder}/model.pdiparams")
        config.disable_glog_info()
        config.enable_onednn()
        config.set_cpu_math_library_num_threads(cases.threads())
        predictor = paddle.inference.create_predictor(config)
    return lambda: predictor.run(feeds)[0]


def training_step(paddle: Any, model: Any, inputs: Any, labels: Any) -> Callable[[], Any]:
    optimizer = paddle.optimizer.Momentum(
        cases.LEARNING_RATE, cases.MOMENTUM, model.parameters(), weight_decay=cases.DECAY
    )

    def step() -> Any:
        out = model(*inputs)
        loss = paddle.nn.functional.cross_entropy(
            out.flatten(0, 1) if out.ndim > 2 else out, labels
        )
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    return step


def prepare(engine: str, case: cases.Case) -> Callable[[], Any]:
    """`engine` is "sot" or "paddle", then perhaps "eager", "ast", "predictor" or "step".

    With "step" the whole training step is converted, and otherwise just the model.
    """
    library, _, mode = engine.partition(" ")
    paddle = importlib.import_module(library)
    if library == "paddle":
        paddle.base.core.set_num_threads(cases.threads())
    model = build(paddle, case.model)
    labels, x = paddle.to_tensor(cases.data(case)[1]), cases.served_input(case)
    x = list(map(paddle.to_tensor, x)) if isinstance(x, list) else paddle.to_tensor(x)
    inputs = (x, paddle.to_tensor(case.shape[1])) if case.model == "recurrent" else (x,)
    model.train() if case.trains else model.eval()
    if mode == "predictor":
        return _predictor(paddle, model, x)
    if mode not in ("eager", "step"):
        model = paddle.jit.to_static(model, full_graph=mode == "ast")
    if not case.trains:
        paddle.set_grad_enabled(False)
        return lambda: model(*inputs)
    step = training_step(paddle, model, inputs, labels)
    return paddle.jit.to_static(step) if mode == "step" else step
