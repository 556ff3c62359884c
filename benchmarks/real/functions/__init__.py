"""Ordinary functions that a compiler finds hard. Each stands for a kind of code."""
