"""Translates code that branches and loops one block at a time, as runs come to each."""
