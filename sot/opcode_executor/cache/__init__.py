"""What is kept for each code object: its translations, resume code and records."""
