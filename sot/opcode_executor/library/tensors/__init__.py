"""Tensors in a trace. Nothing here is imported until a trace meets one of their functions."""
