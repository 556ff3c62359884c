"""The addresses of code that is not ours to link with: NumPy's loops, and native code."""

cimport numpy as cnp
from posix.dlfcn cimport RTLD_LOCAL, RTLD_NOW, dlclose, dlerror, dlopen, dlsym

import os


cdef extern from "numpy/arrayobject.h":
    """
    #define dot_of(dtype) ((void *)PyDataType_GetArrFuncs((PyArray_Descr *)(dtype))->dotfunc)
    """
    void *dot_of(object dtype)

cdef extern from "dlfcn.h":
    ctypedef struct Dl_info:
        void *dli_fbase
    int dladdr(const void *address, Dl_info *info)

cdef extern from "fenv.h":
    ctypedef struct fenv_t:
        pass
    int fegetenv(fenv_t *environment)
    int fesetenv(const fenv_t *environment)

cnp.import_array()


def dot_loop(cnp.dtype dtype not None):
    return <size_t>dot_of(dtype)


def loop_address(cnp.ufunc ufunc not None, int index):
    if ufunc.functions == NULL or not 0 <= index < ufunc.ntypes:
        raise IndexError(f"{ufunc.__name__} has no loop {index}")
    return <size_t>ufunc.functions[index]


def is_in_numpy(size_t address):
    """Whether the code is in the same library as the class of arrays."""
    cdef Dl_info own, numpys
    return bool(
        dladdr(<void *>address, &own)
        and dladdr(<void *>cnp.ndarray, &numpys)
        and own.dli_fbase == numpys.dli_fbase
    )


cdef class Library:
    """A shared library, whose code lasts as long as this does."""

    cdef void *handle

    def __init__(self, path):
        cdef fenv_t environment  # a library that was linked with fast math changes it as it loads
        fegetenv(&environment)
        self.handle = dlopen(os.fsencode(path), RTLD_NOW | RTLD_LOCAL)
        fesetenv(&environment)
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

    def call(self, str name):
        """Run one of its functions that takes nothing and gives an int."""
        return (<int (*)() noexcept><size_t>self.find(name))()
