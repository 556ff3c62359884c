"""The loops over the elements of arrays. The C of `name.pyx` is in `../c/name/`."""
