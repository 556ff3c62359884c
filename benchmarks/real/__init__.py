"""Whole programs, most of them other people's, timed in new processes with and without sot."""
