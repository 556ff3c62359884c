"""Translates a whole loop, on the types of its variables, into a region."""
