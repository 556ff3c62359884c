"""Arithmetic on single numbers in registers, as Python and NumPy each do it."""
