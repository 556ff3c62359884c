"""Lowers traced blocks to one register program, and optimises its hot loops."""
