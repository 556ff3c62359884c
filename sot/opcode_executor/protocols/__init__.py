"""Python's protocols on simulated values, each written once."""
