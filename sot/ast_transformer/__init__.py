"""AST mode: rewrites source, so that control flow on tensors becomes regions of one program."""
