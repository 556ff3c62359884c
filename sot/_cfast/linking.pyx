"""The addresses of code that is not ours to link with: NumPy's dot products, and native code."""

cimport numpy as cnp
from posix.dlfcn cimport RTLD_LOCAL, RTLD_NOW, dlclose, dlerror, dlopen, dlsym

import os


cdef extern from "numpy/arrayobject.h":
    """
    #define dot_of(dtype) ((void *)PyDataType_GetArrFuncs((PyArray_Descr *)(dtype))->dotfunc)
    """
    void *dot_of(object dtype)

cnp.import_array()


def dot_loop(cnp.dtype dtype not None):
    return <size_t>dot_of(dtype)


cdef class Library:
    """A shared library, whose code lasts as long as this does."""

    cdef void *handle

    def __init__(self, path):
        self.handle = dlopen(os.fsencode(path), RTLD_NOW | RTLD_LOCAL)
        if self.handle == NULL:
            raise OSError(os.fsdecode(dlerror()))

    def __dealloc__(self):
        if self.handle != NULL:
            dlclose(self.handle)

    def find(self, str name):
        cdef void *address = dlsym(self.handle, name.encode())
        if address == NULL:
            raise OSError(f"the library has no {name}")
        return <size_t>address
