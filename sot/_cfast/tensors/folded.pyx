"""What each call of a compiled graph does for its tensors. `tensor/tracing/` prepares it."""

from .tape cimport Joint, Leaf, Node, Walk, new_port
from .tensors cimport Storage, TensorBase, wrap


cdef class Folded(Joint):
    """The one node for all the steps of a graph. It unfolds into them whenever that is needed.

    `values` are the saved arrays and numbers, `versions` those of `storages` when it was made,
    and `freed` the steps that an earlier backward has used up.
    """

    cdef readonly object template, freed
    cdef readonly tuple values, storages
    cdef readonly list versions
    cdef list nodes

    cpdef Node inner(self, int index, bint is_watched):
        if self.nodes is None and is_watched:
            self.nodes, self.values = self.template.unfold_call(self), ()
        return None if self.nodes is None else self.nodes[self.template.outputs[index]]

    cdef bint was_overwritten(self) except -1:
        for index in <tuple>self.template.kept_storages:
            if (<Storage>self.storages[index]).version != self.versions[index]:
                return True
        return False

    cpdef backward(self, gradient, Walk run):
        cdef dict given = gradient, places = {}
        cdef list firsts = [], running = [], roots = list(given.values())
        for index, edge in enumerate(self.edges):
            first = places.setdefault(edge, index)
            firsts.append(first)
            if first == index and edge in run.gradients:
                running.append(index)
                roots.append(run.gradients[edge])
        template, key = self.template, (tuple(given), tuple(firsts), tuple(running))
        plans = template.backwards.get(key)
        if plans is None:
            plans = template.add_backward(key)
        if (
            self.nodes is not None
            or not template.is_sound
            or self.was_overwritten()
            or (self.freed is not None and not self.freed.isdisjoint(plans.visits))
        ):
            for index, each in given.items():  # eager's steps raise if there is cause to
                run.add(self.inner(index, True), each)
            return
        roots += [self.values, self.storages]
        for edge, result in zip(self.edges, <tuple>plans.run(tuple(roots))):
            if result is not None:
                run.put(edge, result)
        if not run.retain_graph:
            self.freed = plans.visits if self.freed is None else self.freed | plans.visits
            if len(self.freed) == len(template.steps):
                self.values = (None,) * len(self.values)


cdef list versions_of(tuple storages):
    return [(<Storage?>storage).version for storage in storages]


def new_storage(Py_ssize_t version):
    cdef Storage storage = Storage.__new__(Storage)
    storage.version = version
    return storage


cdef class Assembly:
    """Makes a graph's outputs, and brings the inputs that it wrote up to date.

    Nodes are numbered: the outer edges, each an input's or a new leaf, and then the ports of each
    joint. A joint is a folded stretch of steps, or a `PyLayer`'s call between two such stretches.
    Tensors are numbered too: the inputs, then the outputs.
    """

    cdef list edges, joints, outputs, rewritten, written, gradients

    def __init__(self, edges, joints, outputs, rewritten, written, gradients):
        self.edges, self.joints, self.outputs = edges, joints, outputs
        self.rewritten, self.written, self.gradients = rewritten, written, gradients

    def run(self, tuple inputs, tuple values, tuple storages):
        """Returns the outputs, followed by the calls."""
        cdef Storage storage
        cdef TensorBase tensor
        cdef Folded folded
        cdef Joint joint
        cdef list made = [], calls = [], nodes = []
        for index, writes in self.written:
            storage = storages[index]
            storage.writes += 1
            storage.version += writes
        for index in self.edges:
            if index is None:
                nodes.append(Leaf())
                continue
            tensor = inputs[index]
            if tensor._node is None:
                tensor._node = Leaf()
            nodes.append(tensor._node)
        for template, make_call, numbers, ports in self.joints:
            edges = tuple([None if n is None else nodes[n] for n in <tuple>numbers])
            if template is None:
                joint = make_call(edges, values)
                calls.append(joint)
            else:
                joint = folded = Folded.__new__(Folded)
                folded.begin(edges)
                folded.template, folded.values, folded.storages = template, values, storages
                folded.versions = versions_of(storages)
            for port in range(<int>ports):
                nodes.append(new_port(joint, port))
        for index, node in self.rewritten:
            tensor = inputs[index]
            tensor._node, tensor._stop_gradient = nodes[node], False
        for array, index, node, stop_gradient, view in self.outputs:
            tensor = wrap(values[array], storages[index])
            if node is not None:
                tensor._node, tensor._stop_gradient = nodes[node], stop_gradient
            if view is not None:
                tensor._view = view(inputs, made, values)
            made.append(tensor)
        for node, gradient in self.gradients:  # a gradient is None, ZEROS or a tensor's number
            if type(gradient) is int:
                index = gradient - len(inputs)
                gradient = inputs[gradient] if index < 0 else made[index]
            (<Node>nodes[node]).resolve().grad = gradient
        return made + calls if calls else made
