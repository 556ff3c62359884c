"""Takes over the frames that the hook sees, and chooses among those that start at a graph break."""

from . cimport site as site_module
from .dispatch cimport MAX_ROOTS, Run, begin_run, call, count_parameters, end_run, takes_a_rest
from .hook cimport (
    EVALUATED, IGNORED, REPLACED, evaluate_plainly, frame_parameter, set_handler, watch,
)
from .races cimport Race, find_race, signature_of
from ..raw cimport is_array
from .site cimport FAVOURED, FOUND


cdef extern from "c/untraced.h":
    pass

cdef extern from "Python.h":
    PyObject *PyFunction_GET_CODE(PyObject *function)
    object take_result "(PyObject *)"(PyObject *reference)  # steals it

cdef dict root_sites = {}
cdef object find_root_site = None


def configure(dict sites not None, find):
    """`sites` maps the id of a code object to its first site; `find(code)` adds one."""
    global root_sites, find_root_site
    root_sites, find_root_site = sites, find


def set_always_translate(bint always):
    site_module.always_translate = always
    for site in list(root_sites.values()):
        site.forgive()


cdef object unwatched(ThreadContext *context, function, argument):
    """Call one of sot's own functions from the hook. Without the stack for it, give None."""
    cdef bint was_watching = watch(context, False), was_busy = context.is_busy
    context.is_busy = True
    try:
        return function(argument)
    except RecursionError:
        return None
    finally:
        context.is_busy = was_busy
        watch(context, was_watching)


cdef object site_for_hook(ThreadContext *context, PyObject *function, dict sites, find):
    cdef PyObject *code = PyFunction_GET_CODE(function)
    site = sites.get(<size_t>code)
    return unwatched(context, find, <object>code) if site is None else site


cdef Handling call_frame(
    Site site, PyObject *function, SotFrame *frame, PyObject **result
) noexcept:
    cdef PyObject *roots[MAX_ROOTS]
    cdef int i, count = count_parameters(function)
    roots[0] = function
    for i in range(count):
        roots[i + 1] = frame_parameter(frame, i)
    cdef Race *race = find_race(&site.races, signature_of(roots + 1, count))
    cdef Run run
    if takes_a_rest(site, race):
        return IGNORED
    begin_run(&run, site, race)
    cdef bint is_replaced = not run.runs_plain and call(site, &run, roots, count + 1, result)
    result[0] = end_run(&run, site, result[0] if is_replaced else evaluate_plainly(frame))
    return REPLACED if is_replaced else EVALUATED


cdef object look_at(ThreadContext *context, PyObject *function, SotFrame *frame):
    """The site of a frame that starts at a break, if it is time to translate it, else None."""
    cdef Site site = site_for_hook(context, function, root_sites, find_root_site)
    cdef int i, count = count_parameters(function)
    cdef bint likely = context.hooked_depth == context.watched_depth + 1
    if site is None or site.warm_up < 0 or count >= MAX_ROOTS:
        return None
    if not site.warm_up or site_module.always_translate:
        return site
    for i in range(count):
        likely |= is_array(frame_parameter(frame, i))
    if likely and not site.promising:
        site.promising = 1 if unwatched(context, type(site).looks_numeric, site) else -1
    if likely and site.promising > 0:
        if site.standing == FOUND and not site.sightings:
            site.sightings, site.standing = 1, FOUND if site.is_installed else FAVOURED
        return site
    site.warm_up -= 1
    return None


cdef Handling handle_frame(
    ThreadContext *context, PyObject *function, SotFrame *frame, PyObject **result
) noexcept:
    context.patience -= 1
    if context.patience < 0 and not site_module.always_translate:
        watch(context, False)
        return IGNORED
    result[0] = (<RawLook>look_at)(context, function, frame)
    if result[0] == NULL:
        return REPLACED
    cdef Site site = take_result(result[0])
    return IGNORED if site is None else call_frame(site, function, frame, result)


set_handler(handle_frame)
