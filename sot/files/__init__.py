"""Stored forms of tensors and plain data. Reading any of them runs no code from the file."""
