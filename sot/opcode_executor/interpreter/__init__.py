"""The abstract interpreter: runs frames on simulated values, and records what they do."""
