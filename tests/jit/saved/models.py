import collections

import numpy as np

import sot
from sot import nn

Answer = collections.namedtuple("Answer", "scores steps")


class Network(nn.Layer):
    """Has most of what a program can hold. `sample_v1` was saved from it."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2D(2, 4, 3, padding=1), nn.BatchNorm2D(4)
        self.drop, self.head = nn.Dropout(0.5), nn.Linear(16, 3)
        self.register_buffer("offset", sot.to_tensor([0.5, -1.0, 2.0]))
        for index, tensor in enumerate(self.parameters()):
            values = np.cos(np.arange(tensor.size) + index).reshape(tensor.shape)
            tensor.set_value(abs(values) if tensor is self.norm._variance else values)

    def forward(self, img):
        hidden = nn.functional.max_pool2d(nn.functional.relu(self.norm(self.conv(img))), 2)
        scores = self.head(self.drop(hidden.reshape([img.shape[0], -1]))) + self.offset
        steps = sot.zeros([], "int64")
        while scores.abs().max() > 1:
            scores, steps = scores / 2, steps + 1
        if scores.sum() > 0:
            scores = -scores
        assert steps < 1000, "it diverged"
        return Answer(scores[:, ::-1] * sot.to_tensor([1.0, 2.0, 3.0]), steps)


def images(batch):
    return np.sin(np.arange(batch * 32, dtype=np.float32)).reshape(batch, 2, 4, 4)


def by_layer(prefix, *arrays):
    results = sot.jit.load(prefix)(*arrays)
    return [x.numpy() for x in (results if isinstance(results, tuple) else [results])]


def by_executor(prefix, *arrays):
    sot.enable_static()
    try:
        executor = sot.static.Executor(sot.CPUPlace())
        program, names, targets = sot.static.load_inference_model(prefix, executor)
        return executor.run(
            program, feed=dict(zip(names, arrays, strict=False)), fetch_list=targets
        )
    finally:
        sot.disable_static()


def predict(predictor, *arrays):
    for name, array in zip(predictor.get_input_names(), arrays, strict=False):
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
    return [predictor.get_output_handle(x).copy_to_cpu() for x in predictor.get_output_names()]


def by_predictor(prefix, *arrays):
    config = sot.inference.Config(f"{prefix}.json", f"{prefix}.pdiparams")
    return predict(sot.inference.create_predictor(config), *arrays)


ROUTES = by_layer, by_executor, by_predictor


def bits(results):
    return [np.asarray(x).tobytes() for x in results]
