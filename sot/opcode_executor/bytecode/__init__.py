"""Code objects: decoding, flow analysis and resume code. Only here do Python versions differ."""

from ..._lazy import defer_modules

defer_modules(globals())
