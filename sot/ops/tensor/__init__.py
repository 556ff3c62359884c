"""The primitives of `Tensor`, each defined once: its type rule, its nodes and its gradient."""
