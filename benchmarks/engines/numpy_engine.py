"""Plain NumPy, for its first-call time and peak memory."""

from .engine import Engine

ENGINE = Engine
