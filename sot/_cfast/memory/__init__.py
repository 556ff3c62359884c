"""The memory of arrays: where it comes from, and when it is used again."""
