cdef class Node:
    cdef readonly tuple edges
    cdef public double serial
    cdef public object hooks, grad
    cdef public bint keeps_grad
    cdef void begin(self, tuple edges) noexcept
    cpdef backward(self, gradient, Walk run)
    cpdef Node resolve(self)


cdef class Leaf(Node):
    pass


cdef class Joint(Node):
    cpdef Node inner(self, int index, bint is_watched)


cdef class Port(Node):
    cdef readonly Joint joint
    cdef readonly int index


cdef class Walk:
    cdef public bint retain_graph, create_graph
    cdef public object wanted
    cdef readonly dict gradients
    cdef readonly set lent
    cdef list queue
    cpdef put(self, Node node, gradient)
    cpdef add(self, Node node, gradient)
    cpdef owned(self, gradient)
    cdef keep(self, Node node, gradient)


cdef Port new_port(Joint joint, int index)
