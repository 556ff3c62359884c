"""Programs: whole calls as plain data, with their control flow, and how they are run."""
