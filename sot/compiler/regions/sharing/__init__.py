"""Shares the independent turns of a loop among threads. `_cfast/c/machine/turns.h` runs them."""
