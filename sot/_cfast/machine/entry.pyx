"""One translation, ready to run: guards, then a plan, then one of its exits."""

from array import array

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from ..clock cimport lap, now
from .fperrors cimport watched_errors
from ..frames.observers cimport forget_error
from ..frames.runner cimport CONTINUES, DECLINED, MISSED, RAISED, RETURNED
from .plan cimport RAISE, RESTART
from ..raw cimport decref, error_occurred, items_of, new_ref
from .registers cimport Instruction

from .guards import GuardOp


cdef enum:
    STACK_BYTES = 4096
    ESCAPE_COST = 20000  # nanoseconds; a plan that keeps failing is soon given up

cdef int64_t runs = 0, aborts = 0
cdef bint is_clocked = False


def set_clocked(bint on):
    global is_clocked
    is_clocked = on


cdef int64_t start_clock() noexcept:
    """The time, or 0 if nobody is keeping it."""
    return now() if is_clocked else 0


cdef void count_run() noexcept:
    global runs
    runs += 1


def graph_runs():
    return runs


def aborted_runs():
    """How many plans have raised an error. Each may have written to tensors without saying so."""
    return aborts


def clear_graph_runs():
    global runs
    runs = 0


cdef class Exit:
    def __init__(self, Plan plan not None, int result, bint returns):
        self.plan, self.result, self.returns = plan, result, returns


cdef class Entry(Runner):
    """`exits` are the side exits and, last, the ordinary one, which is None to decline the call.

    `plan` is None where there is no graph.
    """

    def __init__(
        self, GuardProgram guards not None, Plan plan, exits, *, roots, constants, int_constants,
        objects, ints, buffers, notes, arena_bytes, gain,
    ):
        self.guards, self.plan, self.exits, self.gain = guards, plan, tuple(exits), gain
        self.is_counted = True
        self.constants = tuple(reversed(constants))
        self.int_constants = array("q", reversed(int_constants)).tobytes()
        self.roots, self.objects, self.ints = roots, objects, ints
        self.buffers, self.notes, self.arena_bytes = buffers, notes, arena_bytes
        words = len(int_constants) + ints + buffers + len(constants) + roots + objects
        self.total_bytes = 64 + arena_bytes + 8 * words + 1 + notes

    cdef void lay_out(self, Registers *registers, char *memory, PyObject **roots) noexcept:
        cdef Py_ssize_t i, constants = len(self.constants), int_bytes = len(self.int_constants)
        registers.arena = memory + (-<size_t>memory & 63)
        registers.ints = <int64_t *>(registers.arena + self.arena_bytes + int_bytes)
        registers.run.buffers = <char **>(registers.ints + self.ints)
        registers.objects = <PyObject **>registers.run.buffers
        registers.objects += self.buffers + constants + self.roots
        memcpy(<char *>registers.ints - int_bytes, <char *>self.int_constants, int_bytes)
        memcpy(
            registers.objects - self.roots - constants, items_of(<PyObject *>self.constants),
            constants * sizeof(PyObject *),
        )
        for i in range(self.roots):
            registers.objects[-1 - i] = roots[i]
        memset(registers.objects, 0, self.objects * sizeof(PyObject *) + 1 + self.notes)

    def probe(self, list state not None):
        """The values of the guard program's rows, up to the first that this state fails."""
        cdef Registers registers
        cdef Py_ssize_t i
        cdef bytearray memory = bytearray(self.total_bytes)
        cdef list values = []
        if len(state) != self.roots:
            raise ValueError(f"the state must have {self.roots} items")
        Entry.lay_out(self, &registers, memory, items_of(<PyObject *>state))
        try:
            for i in range(self.guards.count_passing(&registers)):
                op, out = self.guards.first[i].op, self.guards.first[i].out
                if op < GuardOp.UNBOX:
                    values.append(<object>registers.objects[out])
                else:
                    values.append(registers.ints[out] if op < GuardOp.IS else None)
        finally:
            for i in range(self.objects):
                decref(registers.objects[i])
        return values

    cdef Outcome run(self, PyObject **roots, PyObject **result, int64_t *gain) noexcept:
        cdef char on_stack[STACK_BYTES]
        cdef char *memory = on_stack
        cdef Registers registers
        cdef Outcome outcome = MISSED
        cdef Py_ssize_t i
        cdef int64_t began = start_clock()
        if self.total_bytes > STACK_BYTES:
            memory = <char *>PyMem_Malloc(self.total_bytes)
            if memory == NULL:
                return DECLINED
        Entry.lay_out(self, &registers, memory, roots)
        cdef bint passes = self.guards.passes(&registers)
        if began:
            self.guard_ns += lap(&began)
        if passes:
            self.hits += self.is_counted
            registers.gain = self.gain
            outcome = self.run_plan(&registers, result)
            gain[0] += registers.gain
            if began:
                self.plan_ns += lap(&began)
        for i in range(self.objects):
            decref(registers.objects[i])
        if memory != on_stack:
            PyMem_Free(memory)
        return outcome

    cdef Outcome run_given(
        self, bytes objects, bytes ints, const int64_t *slots, PyObject **result, bint *has_warned
    ) noexcept:
        """Run the plan alone. The bytes are pairs: a register, and the slot that has its value."""
        cdef char on_stack[STACK_BYTES]
        cdef char *memory = on_stack
        cdef Registers registers
        cdef const int32_t *pair = <const int32_t *><char *>objects
        cdef Py_ssize_t i
        if self.total_bytes > STACK_BYTES:
            memory = <char *>PyMem_Malloc(self.total_bytes)
            if memory == NULL:
                return DECLINED
        Entry.lay_out(self, &registers, memory, NULL)
        for i in range(len(objects) // 8):
            registers.objects[pair[2 * i]] = new_ref(<PyObject *>slots[pair[2 * i + 1]])
        pair = <const int32_t *><char *>ints
        for i in range(len(ints) // 8):
            registers.ints[pair[2 * i]] = slots[pair[2 * i + 1]]
        self.hits += 1
        registers.gain = 0
        cdef Outcome outcome = Entry.run_plan(self, &registers, result)
        has_warned[0] = registers.run.notes[-1]
        for i in range(self.objects):
            decref(registers.objects[i])
        if memory != on_stack:
            PyMem_Free(memory)
        return outcome

    cdef Outcome run_plan(self, Registers *registers, PyObject **result) noexcept:
        global aborts, runs
        cdef const Instruction *failed = NULL
        cdef Py_ssize_t index = len(self.exits) - 1
        cdef PyObject *exit
        registers.run.ints = registers.ints
        registers.run.notes = <uint8_t *>(registers.objects + self.objects) + 1
        registers.errors_may_raise = -1
        if self.plan is not None:
            runs += self.is_counted
            registers.run.watched = watched_errors()
            failed = self.plan.run(registers)
        if failed != NULL:
            index = failed.exit
            self.escapes += 1
            if error_occurred() and index == RAISE:
                aborts += 1
                return RAISED
            forget_error()
            registers.gain = -ESCAPE_COST - max(registers.gain, 0)
            if index == RESTART or index == RAISE:
                return DECLINED
        exit = items_of(<PyObject *>self.exits)[index]
        if exit == <PyObject *>None:
            return DECLINED
        if (<Exit>exit).plan.run(registers) != NULL:
            return RAISED
        result[0] = new_ref(registers.objects[(<Exit>exit).result])
        return RETURNED if (<Exit>exit).returns else CONTINUES
