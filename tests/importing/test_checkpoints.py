"""Paddle goes on with a training run from our files, and we read what it then saves."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import sot
from sot import nn

PADDLE_PYTHON = os.environ.get("SOT_PADDLE_PYTHON")


@pytest.mark.skipif(not PADDLE_PYTHON, reason="needs Paddle: make test-paddle")
def test_paddle_resumes_our_training(tmp_path):
    def step():
        (model(batches[0]) * batches[1]).sum().backward()
        optimizer.step()
        optimizer.clear_grad()

    sot.seed(0)
    with sot.utils.unique_name.guard():  # an optimiser's state goes by the parameters' names
        model = nn.Sequential(nn.Linear(3, 4, bias_attr=False), nn.BatchNorm1D(4))
    schedule = sot.optimizer.lr.StepDecay(0.1, 1, 0.5)
    optimizer = sot.optimizer.Adam(schedule, parameters=model.parameters())
    batches = [sot.randn([5, 3]), sot.randn([5, 4])]
    step()
    schedule.step()
    sot.save(model.state_dict(), tmp_path / "ours.pdparams")
    sot.save(optimizer.state_dict(), tmp_path / "ours.pdopt")
    sot.save({"batches": batches, "epoch": 3}, tmp_path / "nested.pdparams")
    script = Path(__file__).with_name("with_paddle") / "resave.py"
    subprocess.run([PADDLE_PYTHON, script, tmp_path], check=True)
    step()
    theirs = sot.load(tmp_path / "theirs.pdparams")
    for name, ours in model.state_dict().items():
        np.testing.assert_allclose(theirs[name].numpy(), ours.numpy(), atol=1e-4, err_msg=name)
    assert sot.load(tmp_path / "theirs.pdopt").keys() == optimizer.state_dict().keys()
    nested = sot.load(tmp_path / "nested.pdparams")
    assert nested["epoch"] == 3 and nested["batches"][0].tolist() == batches[0].tolist()
