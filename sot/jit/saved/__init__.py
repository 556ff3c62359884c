"""Saved models: `prefix.json`, a program, and `prefix.pdiparams`, its tensors."""
