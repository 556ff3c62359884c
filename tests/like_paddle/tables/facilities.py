"""A small training for `facilities.txt`."""

import contextlib
import io

import numpy as np

from ..cases import numbers

MARK = "eager"


def helpers(p):
    class Points(p.io.Dataset):
        def __len__(self):
            return 7

        def __getitem__(self, index):
            return numbers(f"point {index}", 2), np.array([index % 3])

    class Events(p.callbacks.Callback):
        def __init__(self):
            super().__init__()
            self.seen = []

        def __getattribute__(self, name):
            if name.startswith("on_"):
                return lambda *args: self.seen.append([name, *args[:-1]])
            return super().__getattribute__(name)

    def model(rate=0.5, loss=True, metrics=True):
        network = p.nn.Linear(2, 3)
        network.weight.set_value(numbers("weight", (2, 3)))
        made = p.Model(network)
        optimizer = p.optimizer.SGD(rate, made.parameters())
        accuracy = p.metric.Accuracy((1, 2)) if metrics else None
        made.prepare(optimizer, p.nn.CrossEntropyLoss() if loss else None, accuracy)
        return made

    def fitted(made, *args, **options):
        made.fit(Points(), *args, **{"batch_size": 3, "verbose": 0} | options)
        return made.network.weight.detach(), made._optimizer.get_lr()

    def events(call):
        call(listener := Events())
        return listener.seen

    def plateau(callback, *values):
        callback.set_model(made := model())
        callback.on_train_begin()
        logs = ({"loss": [value], "acc": value} for value in values)
        return [callback.on_eval_end(each) or made._optimizer.get_lr() for each in logs]

    def quietly(function, *args, **kwargs):
        with contextlib.redirect_stdout(io.StringIO()):
            return function(*args, **kwargs)

    def measured(metric, *batches):
        for batch in batches:
            metric.update(*batch)
        return metric.name(), metric.accumulate()

    def within(context, function):
        with context:
            return function()

    functions = model, fitted, events, plateau, quietly, measured, within, numbers
    found = {each.__name__: each for each in functions}
    return {"points": Points(), "cb": p.callbacks, "d": p.device, **found}
