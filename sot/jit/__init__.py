"""The entry points of translation."""
