/* Everything that sot knows about the inside of CPython's frames. */
#ifndef SOT_FRAMES_H
#define SOT_FRAMES_H

#include <Python.h>

struct _PyInterpreterFrame;
typedef struct _PyInterpreterFrame SotFrame;

/* The function of a fresh frame that is an ordinary call, borrowed; NULL for any other frame. */
PyObject *sot_frame_function(SotFrame *frame);
/* A parameter of a fresh frame, borrowed. */
PyObject *sot_frame_parameter(SotFrame *frame, int index);
/* An object among the locals and the stack of the running frame, borrowed. */
PyObject *sot_running_slot(int index);
/* Dispose of a frame that the hook answered for without running it. */
void sot_frame_discard(PyThreadState *thread, SotFrame *frame);

/* Move `count` references into the running frame's locals and stack, leaving None in their place.
 * `empty` stands for NULL. */
void sot_frame_fill(PyObject **values, int count, PyObject *empty);
/* New references to the running frame's locals and to `depth` stack entries, which become None. */
int sot_frame_drain(PyObject **values, int locals, int depth, PyObject *empty);

typedef struct {
    size_t code;       /* its address */
    Py_ssize_t offset; /* of the instruction, in bytes */
} SotPlace;

/* Where another thread's frames are, innermost first. It needs no GIL, and returns their number. */
int sot_peek_at_frames(PyThreadState *thread, SotPlace *places, int most);

/* Whether `sys.settrace` is in force, or a tracer's callback is running. */
int sot_is_traced(PyThreadState *thread);

#endif
