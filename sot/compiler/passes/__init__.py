"""Decides which nodes of a graph run together, and in what order."""
