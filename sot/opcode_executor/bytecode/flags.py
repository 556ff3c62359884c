"""The flags of a code object. `inspect` has them too, and takes long to import."""

VARARGS, VARKEYWORDS = 0x4, 0x8
GENERATOR, COROUTINE, ASYNC_GENERATOR = 0x20, 0x80, 0x200
SUSPENDS = GENERATOR | COROUTINE | ASYNC_GENERATOR
TAKES_MORE = VARARGS | VARKEYWORDS  # than its named parameters
