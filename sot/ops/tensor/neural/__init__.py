"""The primitives of neural networks, other than matrix products and convolutions."""
