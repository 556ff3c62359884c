"""Each primitive once: its type rule, how it enters the graph, and its kernel."""

from .._lazy import defer_modules

defer_modules(globals())
