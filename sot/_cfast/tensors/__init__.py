"""A tensor's fields, the autograd tape, and the driver of AST mode's programs."""
