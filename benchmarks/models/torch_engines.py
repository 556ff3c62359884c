"""The same models for PyTorch, and through its exporter for ONNX Runtime and OpenVINO."""

import ctypes
import io
import os
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from . import cases
from .networks import NETWORKS, Kit


def _unit(
    inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1
) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return [convolution, nn.BatchNorm2d(outputs)]


class _Residual(nn.Module):
    def __init__(self, body: list[nn.Module], shortcut: list[nn.Module]) -> None:
        super().__init__()
        self.body, self.shortcut = nn.Sequential(*body), nn.Sequential(*shortcut)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.body(x) + self.shortcut(x)


def _head(width: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 1000)]


def _resnet50() -> nn.Module:
    layers, inputs = [*_unit(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)], 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            body = [*_unit(inputs, width, 1), nn.ReLU(True), *_unit(width, width, 3, stride)]
            body += [nn.ReLU(True), *_unit(width, 4 * width, 1)]
            shortcut = [] if block else _unit(inputs, 4 * width, 1, stride)
            layers += [_Residual(body, shortcut), nn.ReLU(True)]
            inputs = 4 * width
    return nn.Sequential(*layers, *_head(inputs))


def _mobilenet() -> nn.Module:
    layers, inputs = [*_unit(3, 32, 3, 2), nn.ReLU6(True)], 32
    stages = (16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for outputs, blocks, stride in stages:
        for block in range(blocks):
            wide = inputs * (1 if outputs == 16 else 6)
            body = [*_unit(inputs, wide, 1), nn.ReLU6(True)] if wide != inputs else []
            body += [*_unit(wide, wide, 3, 1 if block else stride, wide), nn.ReLU6(True)]
            body += _unit(wide, outputs, 1)
            layers += [_Residual(body, [])] if block else body
            inputs = outputs
    return nn.Sequential(*layers, *_unit(inputs, 1280, 1), nn.ReLU6(True), *_head(1280))


def _conv(ins: int, outs: int, size: int, stride: Any, pad: int, groups: int, bias: bool) -> Any:
    return nn.Conv2d(ins, outs, size, stride, pad, groups=groups, bias=bias)


def build(name: str) -> nn.Module:
    if name in NETWORKS:
        rest = nn.ConvTranspose2d, nn.BatchNorm2d, torch.cat, nn.AdaptiveAvgPool2d
        model: nn.Module = NETWORKS[name](Kit(nn, nn.Module, _conv, *rest))
    elif name == "mlp":
        model = nn.Sequential(
            nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64)
        )
    elif name == "transformer":
        layer = nn.TransformerEncoderLayer(256, 4, 1024, 0.0, "gelu", batch_first=True)
        model = nn.TransformerEncoder(layer, 4)
    elif name in ("resnet50", "mobilenet"):
        model = _resnet50() if name == "resnet50" else _mobilenet()
    else:
        raise ValueError(f"the {name} model is not written for PyTorch")
    matrices: list[torch.Tensor] = []
    with torch.no_grad():
        for key, parameter in model.named_parameters():
            if parameter.ndim > 1:
                matrices += parameter.chunk(3) if "in_proj" in key else [parameter]
            elif key.endswith("bias"):
                parameter.zero_()
        shapes = [tuple(matrix.shape) for matrix in matrices]
        for matrix, values in zip(matrices, cases.weights(shapes), strict=True):
            matrix.copy_(torch.from_numpy(values))
    return model


def _exported(model: nn.Module, x: Any) -> tuple[bytes, dict[str, Any]]:
    """The model as ONNX, and its feed."""
    feed = {f"x{i}": each.numpy() for i, each in enumerate(x if isinstance(x, list) else [x])}
    torch.onnx.export(model, (x,), exported := io.BytesIO(), input_names=list(feed), dynamo=False)
    if (library := os.environ.get("HIDE_AVX512")) and ctypes.CDLL(library).hide_avx512():
        raise OSError("this system cannot hide AVX-512 from a runtime")
    return exported.getvalue(), feed


def _session(onnx: bytes, feed: dict[str, Any]) -> Callable[[], Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cases.threads()
    session = onnxruntime.InferenceSession(onnx, options)
    return lambda: session.run(None, feed)[0]


def _request(onnx: bytes, feed: dict[str, Any]) -> Callable[[], Any]:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # so it reports to nobody
    import openvino

    core = openvino.Core()
    options = {"INFERENCE_NUM_THREADS": cases.threads(), "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(core.read_model(onnx), "CPU", options).create_infer_request()
    return lambda: request.infer(feed, share_inputs=True, share_outputs=True)[0]


def prepare(engine: str, case: cases.Case) -> Callable[[], Any]:
    model = build(case.model).train(case.trains)
    labels, x = torch.from_numpy(cases.data(case)[1]), cases.served_input(case)
    x = list(map(torch.from_numpy, x)) if isinstance(x, list) else torch.from_numpy(x)
    if engine in ("onnxruntime", "openvino"):
        return (_session if engine == "onnxruntime" else _request)(*_exported(model, x))
    if len(case.shape) == 4:  # its faster layout
        model, x = (each.to(memory_format=torch.channels_last) for each in (model, x))
    if engine == "torch.compile":
        # Freezing lets it fold batch norms and pack weights, which is its best for inference.
        model = torch.compile(model, options={"freezing": not case.trains})
    if not case.trains:
        torch.set_grad_enabled(False)
        return lambda: model(x)
    optimizer = torch.optim.SGD(
        model.parameters(),
        cases.LEARNING_RATE,
        cases.MOMENTUM,
        weight_decay=cases.DECAY,
        fused=True,
    )

    def step() -> Any:
        out = model(x)
        loss = nn.functional.cross_entropy(out.flatten(0, 1) if out.ndim > 2 else out, labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step
