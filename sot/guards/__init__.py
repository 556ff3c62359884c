"""Where each value came from and what was assumed of it, as data."""
