"""The ready-made layers. Each holds parameters and settings for a function of `functional`."""
