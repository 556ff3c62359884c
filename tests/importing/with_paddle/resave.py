"""Loads the checkpoints in a folder into Paddle's own layer and optimiser, and steps on."""

import sys
from pathlib import Path

import paddle

folder = Path(sys.argv[1])
model = paddle.nn.Sequential(paddle.nn.Linear(3, 4, bias_attr=False), paddle.nn.BatchNorm1D(4))
schedule = paddle.optimizer.lr.StepDecay(0.1, 1, 0.5)
optimizer = paddle.optimizer.Adam(schedule, parameters=model.parameters())
assert model.set_state_dict(paddle.load(str(folder / "ours.pdparams"))) == ([], [])
optimizer.set_state_dict(paddle.load(str(folder / "ours.pdopt")))
other = paddle.load(str(folder / "nested.pdparams"))
(model(other["batches"][0]) * other["batches"][1]).sum().backward()
optimizer.step()
paddle.save(model.state_dict(), str(folder / "theirs.pdparams"))
paddle.save(optimizer.state_dict(), str(folder / "theirs.pdopt"))
paddle.save(other, str(folder / "nested.pdparams"))
