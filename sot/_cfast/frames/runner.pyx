"""What a site knows of a translation. It needs no NumPy, which a program may never load."""


cdef class Runner:
    cdef Outcome run(self, PyObject **roots, PyObject **result, int64_t *gain) noexcept:
        """Go on from the state in `roots`, and add the estimated saving to `gain`."""
        return MISSED
