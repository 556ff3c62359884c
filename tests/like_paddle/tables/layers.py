"""Layers and optimisers are made within their lines, so no line is converted."""

import itertools

from ..cases import numbers

MARK = "eager"


def helpers(p):
    def read(owner, names):
        return [getattr(owner, name) for name in names.split()]

    def net():
        model = p.nn.Sequential(p.nn.Linear(1, 1), p.nn.BatchNorm1D(1))
        model.register_buffer("unsaved", p.ones([1]), persistent=False)
        return model

    def dtypes(layer):
        return [str(x.numpy().dtype) for x in layer.parameters() + layer.buffers()]

    def after(value, *changes):
        for change in changes:
            change(value)
        return value

    class Late(p.nn.Layer):
        def _build_once(self, x):
            self.weight = self.create_parameter(x.shape, p.nn.initializer.Constant(2.0))

        def forward(self, x):
            return x * self.weight

    def alike(layer):
        """Filled by shapes alone, where Paddle's state dict lacks weights or misnames them."""
        for x in itertools.chain(layer.parameters(), *getattr(layer, "tail_weights", [])):
            x.set_value(numbers("any", list(x.shape)))
        return layer

    def initial(initializer, shape):
        return p.create_parameter(shape, "float32", default_initializer=initializer).detach()

    def decode(beams, **options):
        parts = p.nn.GRUCell(3, 3), p.nn.Embedding(5, 3), p.nn.Linear(3, 5)
        for key, value in p.nn.LayerList(parts).state_dict().items():
            value.set_value(numbers(key, list(value.shape)) * 2)
        decoder = p.nn.BeamSearchDecoder(parts[0], 0, 1, beams, *parts[1:])
        with p.no_grad():
            return p.nn.dynamic_decode(decoder, p.to_tensor(numbers("h", (2, 3))), **options)

    return {
        each.__name__: each for each in (read, net, dtypes, after, Late, alike, initial, decode)
    }
