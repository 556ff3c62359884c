"""Walks the table of primitives: each matches in ONNX Runtime, or is refused by name."""

import numpy as np
import pytest

import sot
from sot.onnx import rules  # noqa: F401 (they fill the table)
from sot.onnx.table import RULES, reason_against
from sot.ops.tensor.op import OPS
from tests.ops.tensor.test_table import SAMPLES, each_of

from .runtime import OPSETS, assert_matches, exported


def test_every_primitive_has_a_rule_or_a_reason():
    others = [name for name, op in OPS.items() if not op.is_effect and name not in RULES]
    assert RULES.keys() <= OPS.keys() and [x for x in others if not reason_against(x)] == []


def applied(sample):
    """The sample as a function of a list of its arrays, and those arrays."""
    places = [i for i, x in enumerate(sample.inputs) if isinstance(x, np.ndarray)]

    def function(tensors):
        given = {place: tensors[i] for i, place in enumerate(places)}
        result = sample.op(*[given.get(i, x) for i, x in enumerate(sample.inputs)], **sample.attrs)
        return result[0] if sample.op.name == "recur" else result  # the rest is for its gradient

    arrays = [sample.inputs[place] for place in places]
    return function, [x.astype("float32") if x.dtype == float else x for x in arrays]


def is_complex(sample):
    return any(np.iscomplexobj(x) for x in sample.inputs)


EXPORTED = [x for x in SAMPLES if x.op.name in RULES and not is_complex(x)]


@pytest.mark.parametrize("opset", OPSETS)
@each_of([x for x in EXPORTED if not x.op.name.startswith("random")])
def test_it_matches(sample, opset):
    function, arrays = applied(sample)
    run = exported(function, [[sot.static.InputSpec.from_numpy(x) for x in arrays]], opset)
    assert_matches(run, lambda *tensors: function(tensors), *arrays, tolerance=1e-5)


@each_of([x for x in SAMPLES if x.op.name not in RULES or is_complex(x)])
def test_it_is_refused_by_name(sample, tmp_path):
    function, arrays = applied(sample)
    with pytest.raises(ValueError, match=f"ONNX: (the operation {sample.op.name} |a complex)"):
        sot.onnx.export(function, "model", [arrays])
    assert not list(tmp_path.iterdir())


def test_random_numbers_have_their_distributions():
    def draw(x):
        count, kept = x.shape[0], sot.nn.functional.dropout(x, 0.25) != 0
        return sot.rand([count]), sot.randn([count]), sot.randint(-2, 3, [count]), kept

    drawn = exported(draw, [sot.static.InputSpec([None])])(np.ones(40_000, "float32"))
    assert [x.mean() for x in drawn] == pytest.approx([0.5, 0, 0, 0.75], abs=0.05)
    assert [x.var() for x in drawn] == pytest.approx([1 / 12, 1, 2, 3 / 16], rel=0.1)
