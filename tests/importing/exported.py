"""What Paddle exported: the committed samples, or all that `make test-paddle` has just made."""

import os
import tarfile
from pathlib import Path

import numpy as np

SAMPLES = Path(__file__).with_name("samples.tar.xz")
FOLDER = Path(os.environ["SOT_PADDLE_MODELS"]) if "SOT_PADDLE_MODELS" in os.environ else None

with tarfile.open(SAMPLES) as archive:
    SMALL = sorted({Path(name).stem for name in archive.getnames()})
NAMES = sorted(path.stem for path in FOLDER.glob("*.json")) if FOLDER else SMALL


def calls(prefix):
    """The inputs and Paddle's outputs, at two sizes."""
    with np.load(prefix.with_suffix(".npz")) as recorded:
        return [
            [[x for key, x in recorded.items() if key.startswith(start)] for start in starts]
            for starts in (("0.in", "0.out"), ("1.in", "1.out"))
        ]


def assert_matches(results, expected):
    """Within 1e-4 of each output's largest element."""
    for position, (ours, theirs) in enumerate(zip(results, expected, strict=True)):
        scale = np.abs(theirs[np.isfinite(theirs)].astype(float)).max(initial=0)
        allowed = 1e-4 * scale if theirs.dtype.kind == "f" else 0
        np.testing.assert_allclose(
            np.asarray(ours), theirs, 0, allowed, err_msg=f"output {position}", strict=True
        )
