"""What Paddle did: as committed, or as `make test-paddle` has just recorded it."""

import functools
import json
import os
from pathlib import Path

from .cases import HERE

IS_FRESH = "SOT_PADDLE_RECORDINGS" in os.environ
FOLDER = Path(os.environ.get("SOT_PADDLE_RECORDINGS", HERE / "recorded"))


@functools.cache
def recorded(name):
    return dict(map(json.loads, (FOLDER / f"{name}.jsonl").read_text().splitlines()))
