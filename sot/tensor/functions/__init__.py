"""The public functions on tensors, with Paddle's names and arguments."""
