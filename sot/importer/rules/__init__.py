"""What each of Paddle's operations means, as `table.py` describes."""

from . import arithmetic, arranging, creation, folds, lists, neural, recurrent  # noqa: F401
