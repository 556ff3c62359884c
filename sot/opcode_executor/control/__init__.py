"""Loops in a trace."""
