"""Turns a graph into what the machine runs: kernels, memory and exits."""
