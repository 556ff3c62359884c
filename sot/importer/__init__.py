"""Translates the models that Paddle 3's `jit.save` writes into programs of our own.

`document` reads the files, `translation` goes through their operations on placeholders, and `rules`
says what each means. Nothing here is left when the model runs.
"""
