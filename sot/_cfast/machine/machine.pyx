"""Register programs, and the machine that runs one in either tier. Its includes run regions."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_SetObject
from cpython.list cimport PyList_New
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.pystate cimport PyThreadState
from cpython.ref cimport PyObject
from libc.string cimport memcmp, memcpy, memset

from ..frames cimport races
from ..memory.buffers cimport aligned_data, give_back, take
from ..clock cimport lap
from .entry cimport Entry, start_clock
from ..frames.runner cimport CONTINUES, DECLINED, MISSED, RAISED, RETURNED, Outcome
from .fperrors cimport errors_may_raise, start_raising, stop_raising, watched_errors
from ..frames.hook cimport thread_context
from ..kernels.kernels cimport Kernel, kernel_runner, thread_pool
from ..memory.mappings cimport mapping_of
from .native cimport may_run_native, warm
from ..frames.observers cimport forget_error, has_news, is_alone, postpone_error
from .plan cimport Plan
from .ranges cimport describe_range
from ..raw cimport (
    RawArray, RawDescr, clear_error, decref, is_array, items_of, itemsize_of, new_ref,
)
from .recipes cimport BLOCKS, IS_A_RESULT, Pantry, Recipe, Slot

from ..._missing import MISSING
from .recipes import describe_iterator


cdef extern from "Python.h":
    PyThreadState *PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState *state)
    object PyObject_Vectorcall(object callee, PyObject **args, size_t count, PyObject *names)
    Py_ssize_t references "Py_REFCNT"(PyObject *value)

cnp.import_array()

cdef enum:
    SAMPLE_FUEL = 1 << 11   # before the first poll, where `sot explain` is timing a sample
    CALL_FUEL = 120         # a call may take long, whatever it gives
    ALL_ERRORS = 15         # as NumPy numbers those of floating point
    UNDERFLOW = 4           # which native code would miss
    ROUTINE_ARRAYS = 3
    MAX_ARGS = 6
    LOOKS_BEFORE_A_STOP = 2  # for a race's sake, since coming back may take a new translation
    SMALLEST_BLOCK = 4096
    OWN_REFERENCES = 3      # to a local: in the state, in its description, and among the inputs
    ENTRY_COST = 600        # nanoseconds
    COPY_COST = 2           # of an item

cdef double PATIENCE = 0.005  # seconds between looks at signals and at what the loop read
cdef SotNative NO_NATIVE = NULL
sot_missing = <void *>MISSING

LARGE_PASS_ELEMENTS = LARGE_PASS
SHARED_TEXT = sot_shared_text.decode()
PASS_KINDS = {
    "fills": SOT_FILLS, "updates": SOT_UPDATES, "copies": SOT_COPIES, "reduces": SOT_REDUCES,
    "sums": SOT_SUMS,
}


def operations():
    """The name, kind and C of each, in the order of their codes."""
    cdef const SotOperation *each = sot_operations
    found = []
    while each.name != NULL:
        found.append((each.name.decode(), each.kind.decode(), each.body.decode()))
        each += 1
    return found


def math_function(str name):
    """The address of one of the C library's functions, or None."""
    cdef const SotFunction *each = sot_math_functions
    while each.name != NULL and each.name.decode() != name:
        each += 1
    return <size_t>each.address or None


def pack_steps(list steps not None):
    """A step is its operation, result, label and operands."""
    cdef bytearray program = bytearray(len(steps) * sizeof(SotStep))
    cdef SotStep *step = <SotStep *><char *>program
    for step.operation, step.out, step.label, operands in steps:
        for i, slot in enumerate(operands[:6]):
            step.operands[i] = slot
        step += 1
    return bytes(program)


cdef class Program:
    """Packed steps, with the slots as they start, and a byte for each: whether it is a constant."""

    def __init__(
        self, bytes steps not None, bytes slots not None, bytes constants not None, int handover=-1
    ):
        self.steps, self.slots, self.constants = steps, slots, constants
        self.c.steps, self.c.count = <SotStep *><char *>steps, len(steps) // sizeof(SotStep)
        self.c.handover = handover

    def __dealloc__(self):
        sot_free_code(&self.c)

    @property
    def is_assembled(self):
        return self.c.code != NULL

    def try_out(self, bint as_machine_code):
        """For tests: the exit, the slots and the errors of a run that uses only numbers."""
        cdef Run run
        cdef bytearray slots = bytearray(self.slots)
        if as_machine_code:
            self.assemble()
        run.slots = <Slot *><char *>slots
        sot_begin_run(&run, ALL_ERRORS & ~UNDERFLOW, False)
        return self.run(0, &run, &NO_NATIVE), bytes(slots), run.raised(&run) != 0

    cdef void assemble(self) noexcept:
        if not self.has_tried:
            sot_assemble(&self.c, <Slot *><char *>self.slots, self.constants, len(self.constants))
        self.has_tried = True

    cdef int64_t run(self, int32_t start, Run *run, SotNative *native) noexcept:
        return sot_run_program(&self.c, start, run, native)


# What steps.h offers, for the other modules.
cdef void begin_run(Run *run, int watched) noexcept:
    sot_begin_run(run, watched, False)


cdef void clear_errors() noexcept:
    sot_clear_errors()


cdef class Machine(Heat):
    """A loop's program, and the services that it asks for. Its work is counted in turns."""

    def __init__(self, Program program not None, services, bint uses_blocks):
        self.program, self.services, self.uses_blocks = program, tuple(services), uses_blocks
        program.assemble()

    def use_native(self, size_t address):
        self.native, self.is_native = <SotNative>address, True

    cdef int64_t run(self, Run *run) noexcept:
        """Gives the number of the exit by which it has left."""
        cdef bint is_allowed = may_run_native() and not run.watched & UNDERFLOW
        return self.program.run(0, run, &self.native if is_allowed else &NO_NATIVE)


include "region_services.pxi"
include "region_entry.pxi"
