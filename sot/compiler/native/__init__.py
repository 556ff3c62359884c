"""Tier 2: C for what is hot, built by the system compiler in the background and kept on disk."""
