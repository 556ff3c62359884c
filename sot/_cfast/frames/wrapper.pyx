"""The callable that users get: binds arguments and dispatches, with no Python frame."""

cimport numpy as cnp
from cpython.ref cimport PyObject

from .dispatch cimport MAX_ROOTS, Run, begin_run, call, count_parameters, end_run, takes_a_rest
from .hook cimport must_run_plain
from .races cimport Race, find_race, signature_of
from ..raw cimport (
    NONE, clear_error, decref, dict_get, items_of, new_ref, new_tuple, size_of, vectorcall,
)
from .site cimport DECORATED, Site

ctypedef PyObject *(*Vectorcall)(PyObject *, PyObject *const *, size_t, PyObject *) noexcept
ctypedef PyObject *(*RawRefresh)(Wrapper) noexcept


cdef extern from "c/untraced.h":
    pass

cdef extern from "c/stack.h":
    bint sot_stack_is_full()

cdef extern from "Python.h":
    """
    static void use_vectorcall(PyObject *cls, Py_ssize_t offset, int binds_like_a_function) {
        PyTypeObject *type = (PyTypeObject *)cls;
        type->tp_vectorcall_offset = offset;
        type->tp_call = PyVectorcall_Call;
        type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
        if (binds_like_a_function) type->tp_flags |= Py_TPFLAGS_METHOD_DESCRIPTOR;
    }
    #define binds_first(cls) (((PyTypeObject *)(cls))->tp_flags |= Py_TPFLAGS_METHOD_DESCRIPTOR)
    #define gets_plainly(cls) (((PyTypeObject *)(cls))->tp_getattro = PyObject_GenericGetAttr)
    #define parameter_names(code) ((code)->co_localsplusnames)
    """
    ctypedef struct RawCode "PyCodeObject":
        int co_argcount, co_posonlyargcount, co_kwonlyargcount, co_flags
    ctypedef struct RawFunction "PyFunctionObject":
        Vectorcall vectorcall
    enum:
        CO_VARARGS, CO_VARKEYWORDS
    void use_vectorcall(object cls, Py_ssize_t offset, bint binds_like_a_function)
    void binds_first(object cls)
    void gets_plainly(object cls)
    PyObject *parameter_names(RawCode *code)
    Py_ssize_t PyVectorcall_NARGS(size_t count)
    PyObject *PyFunction_GET_CODE(PyObject *function)
    PyObject *PyFunction_GET_DEFAULTS(PyObject *function)
    PyObject *PyFunction_GET_KW_DEFAULTS(PyObject *function)
    PyObject *PyDict_New()
    int PyDict_SetItem(PyObject *table, PyObject *key, PyObject *value)
    bint PyUnicode_CheckExact(PyObject *value)
    int PyUnicode_Compare(PyObject *a, PyObject *b)

cnp.import_array()


cdef int find_parameter(RawCode *code, PyObject *name) noexcept:
    cdef PyObject **names = items_of(parameter_names(code))
    cdef int i, end = code.co_argcount + code.co_kwonlyargcount
    for i in range(code.co_posonlyargcount, end):
        if names[i] == name:
            return i
    for i in range(code.co_posonlyargcount, end):
        if PyUnicode_Compare(names[i], name) == 0:
            return i
    return -1


cdef bint bind(
    PyObject *function, PyObject *receiver, PyObject **args, Py_ssize_t given, PyObject *keywords,
    PyObject **bound,
) noexcept:
    """Put new references in `bound`, which starts empty. False leaves the error to Python."""
    cdef RawCode *code = <RawCode *>PyFunction_GET_CODE(function)
    cdef int named = code.co_argcount + code.co_kwonlyargcount, index
    cdef Py_ssize_t i, skip = receiver != NULL, extra = max(given + skip - code.co_argcount, 0)
    cdef PyObject *defaults = PyFunction_GET_DEFAULTS(function)
    cdef PyObject *keyword_defaults = PyFunction_GET_KW_DEFAULTS(function)
    cdef PyObject *others = NULL
    cdef PyObject *value
    if code.co_flags & CO_VARARGS:
        bound[named] = new_tuple(extra)
        if bound[named] == NULL:
            return False
    elif extra:
        return False
    for i in range(given + skip):
        value = new_ref(receiver if i < skip else args[i - skip])
        if i < code.co_argcount:
            bound[i] = value
        else:
            items_of(bound[named])[i - code.co_argcount] = value
    if code.co_flags & CO_VARKEYWORDS:
        others = bound[named + (code.co_flags & CO_VARARGS != 0)] = PyDict_New()
        if others == NULL:
            return False

    for i in range(size_of(keywords) if keywords != NULL else 0):
        if not PyUnicode_CheckExact(items_of(keywords)[i]):
            return False
        index = find_parameter(code, items_of(keywords)[i])
        if index >= 0 and bound[index] == NULL:
            bound[index] = new_ref(args[given + i])
        elif index >= 0 or others == NULL:
            return False
        elif PyDict_SetItem(others, items_of(keywords)[i], args[given + i]) < 0:
            return False

    for i in range(named):
        if bound[i] != NULL:
            continue
        value = NULL
        if i >= code.co_argcount:
            if keyword_defaults != NULL:
                value = dict_get(keyword_defaults, items_of(parameter_names(code))[i])
        elif defaults != NULL and code.co_argcount - i <= size_of(defaults):
            value = items_of(defaults)[size_of(defaults) - (code.co_argcount - i)]
        if value == NULL:
            return False
        bound[i] = new_ref(value)
    return True


cdef class Wrapper:
    """Stands for `plain`, a call of which is a call of `function` with `receiver` put first.

    Subclasses give `_find_site(code)`, and go through `enable_fast_calls`.
    """

    cdef Vectorcall entry_point
    cdef object plain
    cdef object function
    cdef object receiver
    cdef object code
    cdef Site site

    def __init__(self, plain, function, receiver):
        self.plain, self.function, self.receiver = plain, function, receiver
        self.entry_point = invoke

    def __call__(self, *args, **kwargs):
        return self(*args, **kwargs)


def enable_fast_calls(cls, bint binds_like_a_function):
    cdef Wrapper sample = Wrapper.__new__(Wrapper)
    use_vectorcall(
        cls, <char *>&sample.entry_point - <char *><PyObject *>sample, binds_like_a_function)


def bind_like_a_function(type cls not None):
    """Let `owner.name(x)` call an instance of this class with `owner` first, and skip `__get__`."""
    binds_first(cls)


def skip_getattr(cls):
    """Look attributes up as if the class had no `__getattr__`, which can still be called."""
    if not isinstance(cls, type):
        raise TypeError("a class is needed")
    gets_plainly(cls)


cdef object refresh_site(Wrapper wrapper):
    code = wrapper.function.__code__
    wrapper.site, wrapper.code = wrapper._find_site(code), code
    wrapper.site.standing = DECORATED


cdef bint translate_call(
    PyObject *self, Run *run, PyObject **args, Py_ssize_t given, PyObject *keywords,
    PyObject **result,
) noexcept:
    cdef PyObject *roots[MAX_ROOTS]
    cdef PyObject *receiver = <PyObject *>(<Wrapper>self).receiver
    cdef Site site = (<Wrapper>self).site
    cdef bint handled = False
    roots[0] = <PyObject *>(<Wrapper>self).function
    cdef int i, parameters = count_parameters(roots[0])
    if parameters >= MAX_ROOTS or must_run_plain():
        return False
    for i in range(parameters):
        roots[i + 1] = NULL
    if bind(roots[0], NULL if receiver == NONE else receiver, args, given, keywords, roots + 1):
        handled = call(site, run, roots, parameters + 1, result)
    else:
        clear_error()
    for i in range(parameters):
        decref(roots[i + 1])
    return handled


cdef PyObject *run_in_race(
    PyObject *self, Race *race, PyObject **args, size_t count, PyObject *keywords
) noexcept:
    cdef Site site = (<Wrapper>self).site
    cdef PyObject *result
    cdef Run run
    begin_run(&run, site, race)
    if run.runs_plain or not translate_call(
        self, &run, args, PyVectorcall_NARGS(count), keywords, &result
    ):
        result = vectorcall(<PyObject *>(<Wrapper>self).plain, args, count, keywords)
    return end_run(&run, site, result)


cdef PyObject *invoke(
    PyObject *self, PyObject *const *arguments, size_t count, PyObject *keywords
) noexcept:
    cdef PyObject **args = <PyObject **>arguments
    cdef PyObject *function = <PyObject *>(<Wrapper>self).function
    cdef PyObject *result
    cdef Py_ssize_t total = PyVectorcall_NARGS(count)
    total += size_of(keywords) if keywords != NULL else 0
    if sot_stack_is_full():
        return NULL
    if PyFunction_GET_CODE(function) != <PyObject *>(<Wrapper>self).code:
        result = (<RawRefresh>refresh_site)(<Wrapper>self)
        if result == NULL:
            return NULL
        decref(result)
    cdef Race *race = find_race(&(<Wrapper>self).site.races, signature_of(args, total))
    if not takes_a_rest((<Wrapper>self).site, race):
        return run_in_race(self, race, args, count, keywords)
    if function == <PyObject *>(<Wrapper>self).plain:  # a tail call, straight into the interpreter
        return (<RawFunction *>function).vectorcall(function, args, count, keywords)
    return vectorcall(<PyObject *>(<Wrapper>self).plain, args, count, keywords)
