"""`Tensor`: its functions, views and versions, the tape, and how it enters a graph."""
