import json
import os
import runpy
from pathlib import Path

import numpy as np
import pytest

import sot

HERE = Path(__file__).parent


@pytest.mark.skipif(not os.environ.get("SOT_HEAVY_TESTS"), reason="it downloads 100 MB")
def test_the_logits_are_timms(sot_mode):
    example = runpy.run_path(str(HERE.parents[1] / "examples" / "classify_photograph.py"))
    try:
        model = example["pretrained_resnet50"]()
    except OSError as error:
        pytest.skip(f"the weights cannot be downloaded: {error}")
    batch = example["as_batch"](example["data"].chelsea())
    logits = sot.jit.to_static(model)(sot.to_tensor(batch)).numpy()
    expected = np.array(json.loads((HERE / "timm_logits.json").read_text())["logits"])
    assert abs(logits[0] - expected).max() < 1e-4 * abs(expected).max()
    assert logits.argmax() == 285  # an Egyptian cat
    assert (sot.stats()["graph_runs"], sot.stats()["graph_breaks"]) == (1, 0)
    assert example["served"](model, batch).tobytes() == logits.tobytes()
