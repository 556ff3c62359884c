"""Layers and optimisers are made within their lines, so no line is converted."""

MARK = "eager"
