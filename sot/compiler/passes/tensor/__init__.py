"""Rewrites of the nodes of tensor operations. None changes a bit of any result."""
