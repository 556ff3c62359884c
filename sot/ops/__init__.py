"""Each primitive once: its type rule, how it enters the graph, and its kernel."""
