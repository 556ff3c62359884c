"""Fills and runs the classifiers of `models.txt`."""

import zlib

import numpy as np

from ..cases import numbers

MARK = "eager"
TOLERANCE = 1e-3


def helpers(p):
    def blank(build, **options):
        p.nn.initializer.set_global_initializer(p.nn.initializer.Constant(0.0))  # which is quick
        try:
            return getattr(p.vision.models, build)(**options)
        finally:
            p.nn.initializer.set_global_initializer(None)

    def layout(model):
        """A checksum of the keys and the shapes, in their order."""
        return zlib.crc32(str([(k, list(v.shape)) for k, v in model.state_dict().items()]).encode())

    def output(build, side=33, **options):
        model = blank(build, **options)
        for key, value in model.state_dict().items():
            shape, is_scale = list(value.shape), key.endswith(("weight", "variance"))
            values = np.resize(numbers(key, 1009), shape)
            fan_in = shape[0] if len(shape) == 2 else np.prod(shape[1:])
            values = values * (4 / fan_in) ** 0.5 if len(shape) > 1 else values / 9 + is_scale
            value.set_value(values.astype("float32"))
        model.eval()
        with p.no_grad():
            return layout(model), model(p.to_tensor(numbers("photo", (1, 3, side, side))))

    return {"output": output, "blank": blank, "layout": layout}
