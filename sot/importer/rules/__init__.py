"""What each of Paddle's operations means, as `table.py` describes."""

from . import arithmetic, arranging, creation, detection, folds, lists, neural, recurrent  # noqa: F401
