/* Only the layouts of frames and thread states are used. That of the interpreter's state changes
 * between patch releases, which one wheel must span. */
#define Py_BUILD_CORE_MODULE
#include "frames.h"

#include "internals.h"

#ifdef __APPLE__
#include <mach/mach.h>
#elif defined(__linux__)
#include <sys/syscall.h>
#include <sys/uio.h>
#endif

PyObject *sot_frame_function(SotFrame *frame) {
    const int suspends = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR;
    if (frame->owner != FRAME_OWNED_BY_THREAD) return NULL;
    PyObject *function = FUNCTION(frame);
    if (!function || !PyFunction_Check(function)) return NULL;
    int flags = ((PyCodeObject *)PyFunction_GET_CODE(function))->co_flags;
    return flags & CO_OPTIMIZED && !(flags & suspends) && !frame->f_locals ? function : NULL;
}

PyObject *sot_frame_parameter(SotFrame *frame, int index) {
    return BORROW(frame->localsplus[index]);
}

PyObject *sot_running_slot(int index) {
    return BORROW(CURRENT_FRAME(PyThreadState_Get())->localsplus[index]);
}

void sot_frame_discard(PyThreadState *thread, SotFrame *frame) {
#if PY_VERSION_HEX >= 0x030D0000
    _PyEval_FrameClearAndPop(thread, frame);
#elif PY_VERSION_HEX >= 0x030C0000
    /* 3.12 exports nothing that pops a frame, so throw into it, unseen by tracers. */
    PyObject *pending = PyErr_GetRaisedException();
    PyErr_SetNone(PyExc_GeneratorExit);
    thread->tracing++;
    thread->c_recursion_remaining += 50;
    thread->py_recursion_remaining += 50;
    _PyEval_EvalFrameDefault(thread, frame, 1);
    thread->py_recursion_remaining -= 50;
    thread->c_recursion_remaining -= 50;
    thread->tracing--;
    PyErr_SetRaisedException(pending);
#endif /* on 3.11 the caller pops it */
}

static void replace(FrameSlot *slot, PyObject *object) {
    FrameSlot old = *slot;
    *slot = STEAL(object);
    CLOSE(old);
}

void sot_frame_fill(PyObject **values, int count, PyObject *empty) {
    FrameSlot *slots = CURRENT_FRAME(PyThreadState_Get())->localsplus;
    for (int i = 0; i < count; i++) {
        if (values[i] == empty) Py_CLEAR(values[i]);
        replace(&slots[i], values[i]);
        values[i] = Py_NewRef(Py_None);
    }
}

#if PY_VERSION_HEX >= 0x030F0000
/* A `for` over a built-in sequence stacks the sequence and a tagged position. Put an
 * ordinary iterator and a NULL in their place. */
static int use_real_iterator(FrameSlot *sequence, FrameSlot *position) {
    PyObject *object = BORROW(*sequence), *iterator = PyObject_GetIter(object);
    if (!iterator) return -1;
    PyObject *done = PyObject_CallMethod(iterator, "__setstate__", "n",
                                         (Py_ssize_t)PyStackRef_UntagInt(*position));
    *position = PyStackRef_NULL;
    replace(sequence, iterator);
    Py_XDECREF(done);
    return done ? 0 : -1;
}
#endif

int sot_frame_drain(PyObject **values, int locals, int depth, PyObject *empty) {
    FrameSlot *slots = CURRENT_FRAME(PyThreadState_Get())->localsplus;
#if PY_VERSION_HEX >= 0x030F0000
    for (int i = locals + 1; i < locals + depth; i++)
        if (PyStackRef_IsTaggedInt(slots[i]) && use_real_iterator(&slots[i - 1], &slots[i]))
            return -1;
#endif
    for (int i = 0; i < locals + depth; i++) {
        PyObject *value = BORROW(slots[i]);
        values[i] = Py_NewRef(value ? value : empty);
        if (i >= locals) replace(&slots[i], Py_NewRef(Py_None));
    }
    return 0;
}

/* The kernel does the copying, so that an address that is no longer valid fails harmlessly. */
static int copy_if_mapped(void *to, void *from, size_t size) {
#ifdef __APPLE__
    vm_size_t copied;
    return !vm_read_overwrite(mach_task_self(), (vm_address_t)from, size, (vm_address_t)to, &copied);
#elif defined(__linux__)
    struct iovec target = {to, size}, source = {from, size};
    return syscall(SYS_process_vm_readv, (long)getpid(), &target, 1L, &source, 1L, 0L) == (long)size;
#else
    return 0;
#endif
}

int sot_peek_at_frames(PyThreadState *thread, SotPlace *places, int most) {
    SotFrame frame, *next;
    int count = 0;
    if (!copy_if_mapped(&next, &CURRENT_FRAME(thread), sizeof next)) return 0;
    for (; count < most && next && copy_if_mapped(&frame, next, sizeof frame); count++) {
#if PY_VERSION_HEX >= 0x030D0000
        size_t code = (size_t)BORROW(frame.f_executable), instruction = (size_t)frame.instr_ptr;
#else
        size_t code = (size_t)frame.f_code, instruction = (size_t)frame.prev_instr;
#endif
        size_t first = code + offsetof(PyCodeObject, co_code_adaptive);
        places[count] = (SotPlace){code, (Py_ssize_t)(instruction - first)};
        next = frame.previous;
    }
    return count;
}

int sot_is_traced(PyThreadState *thread) {
    return thread->c_tracefunc || thread->tracing;
}
