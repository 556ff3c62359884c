/* A call through our wrapper takes C stack, which a call between Python functions does not. */
#ifndef SOT_STACK_H
#define SOT_STACK_H

#include <Python.h>
#include <pthread.h>
#include <stdint.h>

#define SOT_STACK_RESERVE (256 * 1024) /* for the tracer, a plan and LAPACK */

static void sot_find_stack(uintptr_t *end, size_t *size) {
#if defined(__APPLE__)
    *size = pthread_get_stacksize_np(pthread_self());
    *end = (uintptr_t)pthread_get_stackaddr_np(pthread_self()) - *size;
#elif defined(__linux__)
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes)) return;
    pthread_attr_getstack(&attributes, (void **)end, size);
    pthread_attr_destroy(&attributes);
#endif
}

/* If so, it raises RecursionError. A stack that is not the thread's own never counts as full. */
static inline int sot_stack_is_full(void) {
    static _Thread_local struct { uintptr_t end, reserve; } stack;
    if (!stack.reserve) {
        size_t size = 4;
        sot_find_stack(&stack.end, &size);
        stack.reserve = size / 4 < SOT_STACK_RESERVE ? size / 4 : SOT_STACK_RESERVE;
    }
    if ((uintptr_t)__builtin_frame_address(0) - stack.end >= stack.reserve) return 0;
    PyErr_SetString(PyExc_RecursionError, "maximum recursion depth exceeded: the C stack is full");
    return 1;
}

#endif
