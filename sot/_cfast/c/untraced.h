/* Keeps the including Cython module's own functions out of users' tracebacks. */
#include <Python.h>
#include <traceback.h>
#define PyTraceBack_Here(frame) ((void)(frame))
