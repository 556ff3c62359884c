"""The graph: array operations in program order, over NumPy's own memory model."""
