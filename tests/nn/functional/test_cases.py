"""The functions give the results and gradients that Paddle 3.3 gave, and compile bit for bit."""

import json

import pytest

import sot
import sot.nn.functional
from sot.tensor.tracing.compiled import Compiled

from .cases import CASES, RESULTS, evaluate, make_inputs, summarise, with_gradients

PADDLE = json.loads(RESULTS.read_text())


@pytest.mark.parametrize("case", CASES)
def test_results_and_gradients_are_paddles(case):
    found = summarise(sot, case)
    assert [each[0] for each in found] == [each[0] for each in PADDLE[case]]
    for (_, *numbers), (_, *wanted) in zip(found, PADDLE[case], strict=True):
        assert numbers == pytest.approx(wanted, abs=2e-5 * wanted[1] + 1e-6)


@pytest.mark.parametrize("case", CASES)
def test_compiled_code_has_eagers_bits(case):
    def function(*tensors):
        return evaluate(sot, case, dict(zip(inputs, tensors, strict=True)))

    seen = []
    for run in (lambda tensors: function(*tensors), Compiled(function).run):
        inputs = make_inputs(sot)
        tensors = with_gradients(sot, run(tuple(inputs.values())), inputs)
        seen.append([(x.dtype, x.shape, x.numpy().tobytes()) for x in tensors])
    assert seen[0] == seen[1]


def test_every_function_has_a_case():
    others = {"dropout2d", "rms_norm", "upsample"}  # random, not in Paddle for CPUs, and an alias
    for name in set(sot.nn.functional.__all__) - others:
        assert any(f"F.{name}(" in case for case in CASES), name
