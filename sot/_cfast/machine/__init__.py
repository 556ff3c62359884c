"""Runs translated code: guards, plans and loops, and links in the native tier."""
