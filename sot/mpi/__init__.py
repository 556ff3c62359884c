"""Ranks, and the exchange of NumPy arrays among them. `sot.distributed` is Paddle's API for it."""
