/* One spelling for the fields of interpreter frames, in every version of CPython. */
#ifndef SOT_INTERNALS_H
#define SOT_INTERNALS_H

#if PY_VERSION_HEX >= 0x030E0000
#include <internal/pycore_ceval.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_interpframe.h>
#define BORROW(slot) (PyStackRef_IsNull(slot) ? NULL : PyStackRef_AsPyObjectBorrow(slot))
#define STEAL(object) ({ PyObject *stolen = (object); \
    stolen ? PyStackRef_FromPyObjectSteal(stolen) : PyStackRef_NULL; })
#define CLOSE(slot) PyStackRef_XCLOSE(slot)
typedef _PyStackRef FrameSlot;
#else
#include <internal/pycore_frame.h>
#define BORROW(slot) ((PyObject *)(slot))
#define STEAL(object) (object)
#define CLOSE(slot) Py_XDECREF(slot)
typedef PyObject *FrameSlot;
#endif

#if PY_VERSION_HEX >= 0x030D0000
#include <internal/pycore_ceval.h>
#define CURRENT_FRAME(thread) ((thread)->current_frame)
#define CODE(frame) BORROW((frame)->f_executable)
#else
#define CURRENT_FRAME(thread) ((thread)->cframe->current_frame)
#define CODE(frame) BORROW((frame)->f_code)
#endif

#if PY_VERSION_HEX >= 0x030C0000
#define FUNCTION(frame) BORROW((frame)->f_funcobj)
#else
#define FUNCTION(frame) BORROW((frame)->f_func)
#endif

#endif
