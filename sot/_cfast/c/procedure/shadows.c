#define Py_BUILD_CORE_MODULE
#include "shadows.h"

#include "../hook/environment.h"
#include "../hook/internals.h"

#if PY_VERSION_HEX >= 0x030E0000
#define UNOWNED(object) PyStackRef_Borrow(PyStackRef_FromPyObjectSteal(object))
#define LOCAL_COUNT(frame) ((frame)->stackpointer - (frame)->localsplus)
#define SET_LOCAL_COUNT(frame, count) ((frame)->stackpointer = (frame)->localsplus + (count))
#else
#define UNOWNED(object) (object)
#define LOCAL_COUNT(frame) ((frame)->stacktop)
#define SET_LOCAL_COUNT(frame, count) ((frame)->stacktop = (count))
#endif

#if PY_VERSION_HEX >= 0x030D0000
#define SET_CODE(frame, reference) ((frame)->f_executable = (reference))
#define INSTRUCTION(frame) ((frame)->instr_ptr)
#else
#define SET_CODE(frame, reference) ((frame)->f_code = (PyCodeObject *)(reference))
#define INSTRUCTION(frame) ((frame)->prev_instr)
#endif

#if PY_VERSION_HEX >= 0x030C0000
#define SET_FUNCTION(frame, reference) ((frame)->f_funcobj = (reference))
#else
#define SET_FUNCTION(frame, reference) ((frame)->f_func = (PyFunctionObject *)(reference))
#endif

size_t sot_shadow_bytes(PyObject *code) {
    return sizeof(_PyInterpreterFrame) + ((PyCodeObject *)code)->co_nlocalsplus * sizeof(FrameSlot);
}

void sot_push_shadows(const SotShadow *shadow, int count, PyObject *const *cells, PyObject *missing,
                      char *memory) {
    PyThreadState *thread = PyThreadState_Get();
    sot_frames_left() -= count;
    for (; count--; shadow++) {
        _PyInterpreterFrame *frame = (_PyInterpreterFrame *)memory;
        PyFunctionObject *function = (PyFunctionObject *)cells[shadow->cell];
        PyCodeObject *code = (PyCodeObject *)shadow->code;
        const int locals = code->co_nlocalsplus;
        memset(frame, 0, offsetof(_PyInterpreterFrame, localsplus));
        SET_CODE(frame, UNOWNED(Py_NewRef(code)));
        SET_FUNCTION(frame, UNOWNED((PyObject *)function));
        frame->f_globals = function->func_globals, frame->f_builtins = function->func_builtins;
        INSTRUCTION(frame) = (_Py_CODEUNIT *)code->co_code_adaptive + shadow->position;
        frame->owner = FRAME_OWNED_BY_THREAD;
        SET_LOCAL_COUNT(frame, shadow->has_locals ? locals : 0);
        for (int i = 0; i < locals; i++) {
            PyObject *value = shadow->has_locals ? cells[shadow->cell + 1 + i] : NULL;
            frame->localsplus[i] = STEAL(value && value != missing ? Py_NewRef(value) : NULL);
        }
        frame->previous = CURRENT_FRAME(thread);
        CURRENT_FRAME(thread) = frame;
        memory += sot_shadow_bytes((PyObject *)code);
    }
}

/* Somebody still has the frame's object, which must now hold all that the frame did. */
static void hand_over(_PyInterpreterFrame *frame, PyFrameObject *object) {
    PyObject *kind, *error, *traceback;
    PyErr_Fetch(&kind, &error, &traceback);
    if (!(object->f_back = PyFrame_GetBack(object))) PyErr_Clear();
    PyErr_Restore(kind, error, traceback);
    _PyInterpreterFrame *copy = object->f_frame = (_PyInterpreterFrame *)object->_f_frame_data;
    memcpy(copy, frame, sot_shadow_bytes(CODE(frame)) - sizeof(FrameSlot));
    SET_CODE(copy, STEAL(Py_NewRef(CODE(frame))));
    SET_FUNCTION(copy, STEAL(Py_NewRef(FUNCTION(frame))));
    SET_LOCAL_COUNT(copy, LOCAL_COUNT(frame));
    copy->owner = FRAME_OWNED_BY_FRAME_OBJECT, copy->previous = NULL, copy->frame_obj = NULL;
    if (!PyObject_GC_IsTracked((PyObject *)object)) PyObject_GC_Track(object);
}

void sot_pop_shadows(int count) {
    PyThreadState *thread = PyThreadState_Get();
    sot_frames_left() += count;
    while (count--) {
        _PyInterpreterFrame *frame = CURRENT_FRAME(thread);
        PyFrameObject *object = frame->frame_obj;
        const int is_kept = object && Py_REFCNT(object) > 1;
        if (is_kept) hand_over(frame, object);
        CURRENT_FRAME(thread) = frame->previous;
        frame->frame_obj = NULL;
        Py_XDECREF(object);
        PyCodeObject *code = (PyCodeObject *)CODE(frame);
        const int locals = is_kept ? 0 : object ? code->co_nlocalsplus : LOCAL_COUNT(frame);
        for (int i = 0; i < locals; i++) CLOSE(frame->localsplus[i]);
        if (!is_kept) Py_XDECREF(frame->f_locals);
        Py_DECREF(code);
    }
}
