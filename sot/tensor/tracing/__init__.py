"""Running tensor code on placeholders, to compile it."""
