"""Optimisers are made within their lines, so no line is converted."""

MARK = "eager"


def helpers(p):
    def problem(attr=None):
        with p.utils.unique_name.guard():
            layer = p.nn.Linear(2, 1, attr)
        layer.weight.set_value(p.to_tensor([[0.5], [-1.0]]))
        x = p.to_tensor([[1.0, 2.0], [-1.0, 0.5], [0.3, 0.1]])
        return layer, lambda: ((layer(x) - 1) ** 4).mean() + layer.weight.square().sum()

    def steps(kind, *args, count=7, attr=None, group=None, change=None, **kwargs):
        """The parameters and the whole state after some steps. `change` follows the second."""
        layer, loss = problem(attr)
        groups = group is not None and [
            {"params": [layer.weight], **group},
            {"params": [layer.bias]},
        ]
        optimizer = kind(*args, parameters=groups or layer.parameters(), **kwargs)
        for step in range(count):
            loss().backward()
            optimizer.step()
            optimizer.clear_grad()
            if change and step == 1:
                change(optimizer, layer.weight)
        state = sorted(optimizer.state_dict().items())
        return [x.detach() for x in layer.parameters()], [
            (k.rpartition("_")[0], x) for k, x in state
        ]

    def descend(count, **kwargs):
        layer, loss = problem()
        optimizer = p.optimizer.LBFGS(parameters=layer.parameters(), **kwargs)

        def closure():
            optimizer.clear_grad()
            value = loss()
            value.backward()
            return value

        losses = [optimizer.step(closure).detach() for _ in range(count)]
        return losses, [x.detach() for x in layer.parameters()]

    def once(use):
        layer, loss = problem()
        optimizer, value = p.optimizer.SGD(0.1, layer.parameters()), loss()
        value.backward()
        return use(optimizer, layer, value), [x.detach() for x in layer.parameters()]

    class Layerwise(p.optimizer.AdamW):
        def _append_optimize_op(self, block, param_and_grad):
            attributes = param_and_grad[0].optimize_attr
            attributes["learning_rate"] = 1 / param_and_grad[0].ndim
            super()._append_optimize_op(block, param_and_grad)
            attributes["learning_rate"] = 1.0

    class Signs(p.optimizer.Optimizer):
        def _create_accumulators(self, block, parameters):
            for each in parameters["params"] if isinstance(parameters, dict) else parameters:
                if each.name not in self._accumulators["total"]:
                    self._add_accumulator("total", each, fill_value=0.5)

        def _append_optimize_op(self, block, pair):
            each, gradient = pair = pair["params"] if isinstance(pair, dict) else pair
            total = self._get_accumulator("total", each)
            total.set_value(total + gradient)
            each.set_value(each - self._create_param_lr(pair) * total.sign())

    class Halved(p.nn.ClipGradByGlobalNorm):
        def _dygraph_clip(self, pairs):
            return [(each, g / 2) for each, g in super()._dygraph_clip(pairs)]

    named = steps, descend, once, Layerwise, Signs, Halved
    return {"L2": p.regularizer.L2Decay, **{each.__name__: each for each in named}}
