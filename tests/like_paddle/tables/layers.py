"""Layers and optimisers are made within their lines, so no line is converted."""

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

    return {each.__name__: each for each in (read, net, dtypes, after)}
