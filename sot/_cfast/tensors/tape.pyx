"""The nodes that remember how tensors were made, and the walk back over them.

A node refers only to older ones. The walk visits the newest first, which fixes the order of
every sum of gradients.
"""

cimport numpy as cnp

from heapq import heappop, heappush

from .tensors cimport TensorBase

cnp.import_array()

ZEROS = object()  # a cleared gradient, which costs nothing until it is read
cdef object zeros = ZEROS
cdef double serials = 0


cdef class Node:
    """Where a tensor's gradient is summed."""

    def __init__(self, tuple edges not None):
        self.begin(edges)

    cdef void begin(self, tuple edges) noexcept:
        global serials
        serials += 1
        self.edges, self.serial = edges, serials

    cpdef backward(self, gradient, Walk run):
        """Pass the gradient on along the edges."""
        raise NotImplementedError

    cpdef Node resolve(self):
        """The node that sees all of this one's gradient, for whoever wants to watch that."""
        return self


cdef class Leaf(Node):
    def __init__(self):
        self.begin(())
        self.keeps_grad = True


cdef class Joint(Node):
    """A node with several outputs. Its gradient is a dict, which their ports fill in."""

    cpdef Node inner(self, int index, bint is_watched):
        """The node that stands in for one of its outputs, if it has been taken apart."""
        return None


cdef class Port(Node):
    def __init__(self, Joint joint not None, int index):
        self.begin((joint,))
        self.joint, self.index = joint, index

    cpdef Node resolve(self):
        inner = self.joint.inner(self.index, True)
        return self if inner is None else inner

    cpdef backward(self, gradient, Walk run):
        inner = self.joint.inner(self.index, run.create_graph)
        if inner is not None:
            run.add(inner, gradient)
        elif self.joint in run.gradients:
            run.gradients[self.joint][self.index] = gradient
        else:
            run.put(self.joint, {self.index: gradient})


cdef Port new_port(Joint joint, int index):
    cdef Port port = Port.__new__(Port)
    port.begin((joint,))
    port.joint, port.index = joint, index
    return port


cpdef Node holder(Node node):
    """The node that has a tensor's `grad`."""
    cdef Node inner
    if type(node) is Port:
        inner = (<Port>node).joint.inner((<Port>node).index, False)
        if inner is not None:
            return inner
    return node


def gradient_of(TensorBase tensor not None):
    """None, ZEROS or a tensor."""
    cdef Node node = holder(tensor._node)
    return None if node is None else node.grad


cpdef enum LeafState:
    HAS_GRADIENT = 1, COMPUTED = 2, HOOKED = 4, SHARED = 8


def leaf_states(tuple tensors not None):
    """A byte of `LeafState` flags for each tensor, which is all that a traced backward assumes."""
    cdef bytearray states = bytearray(len(tensors))
    cdef set seen = set()
    cdef Node node
    cdef Py_ssize_t i
    for i in range(len(tensors)):
        node = holder((<TensorBase?>tensors[i])._node)
        if node is not None:
            states[i] = (
                HAS_GRADIENT * (node.grad is not None and node.grad is not zeros)
                | COMPUTED * (type(node) is not Leaf)
                | HOOKED * bool(node.hooks)
                | SHARED * (node in seen)
            )
            seen.add(node)
    return bytes(states)


def clear_gradients(tensors, bint set_to_zero):
    cdef Node node
    cdef TensorBase tensor
    for tensor in tensors:
        node = holder(tensor._node)
        if node is not None and node.grad is not None:
            node.grad = zeros if set_to_zero else None


cdef class Walk:
    """`gradients` has each node's sum so far, and `lent` the storages that others may hold.

    Subclasses give `sum(a, b)`, `copy(gradient)`, `through_hooks(node, gradient)` and, if they
    set `wanted`, `visit(node, gradient)`, which says whether to go on from that node.
    """

    def __cinit__(self):
        self.gradients, self.lent, self.queue = {}, set(), []

    cpdef put(self, Node node, gradient):
        if node.edges and node not in self.gradients:
            heappush(self.queue, (-node.serial, id(node), node))
        self.gradients[node] = gradient

    cpdef add(self, Node node, gradient):
        so_far = self.gradients.get(node)
        self.put(node, gradient if so_far is None else self.sum(so_far, gradient))

    cpdef owned(self, gradient):
        """The gradient as a tensor that shares its memory with no other."""
        cdef TensorBase tensor = gradient
        if tensor._storage in self.lent or not cnp.PyArray_IS_C_CONTIGUOUS(tensor._array):
            return self.copy(tensor)
        self.lent.add(tensor._storage)
        tensor._view = None
        return tensor

    cdef keep(self, Node node, gradient):
        if node.grad is not None and node.grad is not zeros:
            node.grad = self.sum(node.grad, gradient)
        else:
            node.grad = self.copy(gradient) if node.edges else self.owned(gradient)

    def run(self):
        """Afterwards `gradients` has those of the nodes without edges."""
        cdef Node node
        while self.queue:
            node = heappop(self.queue)[2]
            gradient = self.gradients.pop(node)
            if node.hooks:
                gradient = self.through_hooks(node, gradient)
            if self.wanted is None and node.keeps_grad:
                self.keep(node, gradient)
            if self.wanted is None or self.visit(node, gradient):
                node.backward(gradient, self)

    def keep_on_leaves(self, leaves):
        """Move these leaves' gradients, which must be complete, into their `grad`."""
        cdef Node leaf
        for leaf in leaves:
            gradient = self.gradients.pop(leaf, None)
            if gradient is not None:
                self.keep(leaf, self.through_hooks(leaf, gradient) if leaf.hooks else gradient)
