"""These modules run under the real Paddle, and export the models that the tests load."""
