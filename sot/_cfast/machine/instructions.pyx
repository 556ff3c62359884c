"""The packed form that guard programs and plans share."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free

from ..._missing import MISSING


cdef class Instructions:
    """Packs rows of (op, out, a, b, c, exit), in which a field is an int or a list of ints."""

    def __cinit__(self, list rows):
        cdef list lists = []
        cdef int32_t *field
        cdef Py_ssize_t i
        self.missing = <PyObject *>MISSING
        self.count = len(rows)
        self.first = <Instruction *>PyMem_Calloc(self.count + 1, sizeof(Instruction))
        if self.first == NULL:
            raise MemoryError
        for i in range(self.count):
            field = <int32_t *>&self.first[i]
            for value in rows[i][:6]:
                if type(value) is list:
                    field[0] = len(lists)
                    lists.append(len(value))
                    lists += value
                else:
                    field[0] = value
                field += 1
        self.lists = <int32_t *>PyMem_Calloc(len(lists) + 1, sizeof(int32_t))
        if self.lists == NULL:
            raise MemoryError
        for i in range(len(lists)):
            self.lists[i] = lists[i]

    def __dealloc__(self):
        PyMem_Free(self.first)
        PyMem_Free(self.lists)
