cdef tuple describe_range(iterator)
