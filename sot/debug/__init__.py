"""Explains what the tracer did, and runs whole programs: `sot.explain` and the `sot` command."""
