"""Runs one call as a sequence of entries and resume functions, for as long as that pays.

A state is a list: the function, its locals and cells, then its stack.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memset

from .accounts cimport MAX_DEBT, MAX_SAVINGS, settle
from .clock cimport now
from .entry cimport CONTINUES, DECLINED, MISSED, RAISED, RETURNED, Entry
from .hook cimport (
    MAX_DEPTH, ThreadContext, drain_frame, fill_frame, hold_sampler,
    must_run_plain, thread_context, watch,
)
from .observers cimport deliver, deliver_soon, has_news, is_alone
from .raw cimport decref, error_occurred, items_of, new_ref

from .._errors import GraphBreakError
from .instructions import MISSING


cdef extern from "c/untraced.h":
    pass

cdef extern from "Python.h":
    ctypedef struct RawCode "PyCodeObject":
        int co_argcount, co_kwonlyargcount, co_flags
    enum:
        CO_VARARGS, CO_VARKEYWORDS
    PyObject *PyFunction_GET_CODE(PyObject *function)
    PyObject *PyFunction_GET_GLOBALS(PyObject *function)
    PyObject *PyFunction_GET_CLOSURE(PyObject *function)
    object PyFunction_New(PyObject *code, PyObject *globals)
    int PyFunction_SetClosure(object function, PyObject *closure) except -1
    list PyList_New(Py_ssize_t length)

cdef extern from *:
    """
    #define sot_identity(object) (object)
    """
    object take_result "sot_identity"(PyObject *reference)  # steals it, and raises on NULL

# Called through these, a function's exception comes back as a NULL, which passes `noexcept`.
ctypedef PyObject *(*RawTranslate)(Site, PyObject **, Py_ssize_t) noexcept
ctypedef PyObject *(*RawFinish)(list, size_t) noexcept
ctypedef PyObject *(*RawNotice)(Site) noexcept
ctypedef int (*RawDeliver)(ThreadContext *) noexcept

cdef enum:
    RESUME_COST = 300  # nanoseconds
    MISS_COST = 40
    # The hook watches the first runs of a break, and then fewer and fewer, unless it finds work.
    TRIAL_RUNS = 32
    PATIENCE = 2000
    MOST_SHORTCUTS = 16  # in a row, with the GIL wanted by others

cdef PyObject *EMPTY = <PyObject *>MISSING
cdef bint is_disabled = False, is_clocked = False
cdef int64_t tracing_ns = 0
cdef object before_call = None


def set_disabled(bint disabled):
    global is_disabled
    is_disabled = disabled


def observe(bint clocked, callback):
    """Switch the clock, and set or clear a `callback(site, state)` for each outermost call."""
    global is_clocked, before_call
    is_clocked, before_call = clocked, callback


cdef inline int64_t read_clock(ThreadContext *context) noexcept:
    """A clock that stands still for the time that is charged to others meanwhile."""
    return now() - context.clocked if is_clocked else 0


cdef inline int64_t charge(ThreadContext *context, int64_t began) noexcept:
    cdef int64_t elapsed = read_clock(context) - began if began and is_clocked else 0
    context.clocked += elapsed
    return elapsed


cdef class Site:
    """A position in a code object where translated code can start.

    Subclasses give `translate(state)`, `resume_plainly()`, `resume_past_loop(current)`,
    `looks_numeric()` and `began_to_rest()`.
    """

    def __cinit__(self):
        self.entries = []

    def clear(self):
        self.entries, self.closed = [], False
        self.refusals = self.sightings = self.heat = 0
        Site.forgive(self)

    def forgive(self):
        """Forget that translation did not pay here."""
        self.bypass = None
        memset(&self.ledger, 0, sizeof(self.ledger))

    @property
    def rests(self):
        """The calls that ran plain because translation was not paying."""
        cdef Account *accounts = self.ledger.accounts
        return sum([accounts[i].rests_granted - accounts[i].rest for i in range(self.ledger.count)])

    cdef Outcome enter(
        self, PyObject **roots, Py_ssize_t count, PyObject **result, int64_t *gain
    ) noexcept:
        cdef list entries = self.entries
        cdef Py_ssize_t i
        cdef Outcome outcome
        cdef PyObject *fresh
        for i in range(len(entries) - 1, -1, -1):
            outcome = (<Entry>entries[i]).run(roots, result, gain)
            if outcome != MISSED:
                return outcome
            gain[0] -= MISS_COST
        gain[0] -= MISS_COST
        if self.closed:
            self.refusals += 1
            return DECLINED
        fresh = (<RawTranslate>translate)(self, roots, count)
        if fresh == NULL:
            return RAISED
        outcome = DECLINED if <object>fresh is None else (<Entry>fresh).run(roots, result, gain)
        decref(fresh)
        return DECLINED if outcome == MISSED else outcome


cdef object translate(Site site, PyObject **roots, Py_ssize_t count):
    global tracing_ns
    cdef int64_t began = now()
    hold_sampler(True)
    try:
        return site.translate([<object>roots[i] for i in range(count)])
    except RecursionError:
        return None
    finally:
        hold_sampler(False)
        tracing_ns += now() - began


cdef int64_t tracing_time() noexcept:
    return tracing_ns


cdef inline Outcome enter_site(
    ThreadContext *context, Site site, PyObject **roots, Py_ssize_t count, PyObject **result
) noexcept:
    cdef int64_t began = read_clock(context)
    cdef Outcome outcome = site.enter(roots, count, result, &context.credit)
    if began:
        charge(context, began)
    return outcome


cdef class Resume:
    """A way into Python at one position. Subclasses set `code` and `stops` in `assemble()`."""

    cdef public object code
    cdef public tuple stops
    cdef public Site leads_to      # set if there is nothing for Python to run on the way there
    cdef public bint calls_out     # frames that start under it are worth a look
    cdef public bint awaits_callee  # its state ends with the state of an unfinished callee
    cdef readonly int64_t python_ns  # adds up only while the clock is on
    cdef uint64_t fruitless_runs

    cdef bint should_watch(self) noexcept:
        cdef uint64_t runs = self.fruitless_runs
        return self.calls_out and (always_translate or runs < TRIAL_RUNS or not runs & (runs - 1))


@cython.final
@cython.freelist(8)
cdef class Suspended:
    cdef list state
    cdef int stop
    cdef bint watched
    cdef object error


@cython.final
cdef class Restore:
    """A resume function starts by negating this, which needs no version's call sequence."""

    def __neg__(self):
        cdef ThreadContext *context = thread_context()
        cdef Suspended pending = <Suspended>context.pending
        fill_frame(items_of(<PyObject *>pending.state) + 1, len(pending.state) - 1, EMPTY)


@cython.final
cdef class Release:
    """Negated next, once the frame is fit to be seen, unless it awaits a callee that does so."""

    def __neg__(self):
        cdef ThreadContext *context = thread_context()
        cdef Suspended pending = <Suspended>context.pending
        context.is_busy = context.holds_signals = False
        if pending.error is not None:
            error, pending.error = pending.error, None
            deliver_soon()
            raise error
        if context.waiting != NULL:
            deliver(context)
        if pending.watched:
            context.watched_depth, context.patience = context.hooked_depth, PATIENCE
            watch(context, True)


@cython.final
cdef class Suspend:
    """A resume function stops by negating one of these and returning the result."""

    cdef int stop, locals, depth

    def __init__(self, int stop, int locals, int depth):
        self.stop, self.locals, self.depth = stop, locals, depth

    def __neg__(self):
        cdef Suspended suspended = Suspended.__new__(Suspended)
        cdef list state = PyList_New(1 + self.locals + self.depth)
        cdef PyObject **items = items_of(<PyObject *>state)
        items[0] = new_ref(<PyObject *>None)
        drain_frame(items + 1, self.locals, self.depth, EMPTY)
        suspended.state, suspended.stop = state, self.stop
        return suspended


@cython.final
cdef class Callee:
    """An inlined call that was left in the middle. Its caller's frame negates it to finish it."""

    cdef list state
    cdef size_t signature

    def __neg__(self):
        cdef ThreadContext *context = thread_context()
        try:
            return finish(self.state, self.signature)
        finally:
            context.is_busy = context.holds_signals = False
            deliver(context)


cdef object run_resume(ThreadContext *context, Resume resume, list state, size_t signature, error):
    """An `error` is raised in the frame as it starts, so that its handlers run."""
    cdef PyObject *function = <PyObject *>state[0]
    cdef PyObject *outer_pending = context.pending
    cdef int outer_depth = context.watched_depth
    cdef int64_t credit = context.credit
    cdef Suspended pending = Suspended.__new__(Suspended)
    cdef Callee callee
    if resume.code is None:
        resume.assemble(<object>PyFunction_GET_CODE(function))
    cdef int64_t began = read_clock(context)
    if resume.awaits_callee:
        callee = Callee.__new__(Callee)
        callee.state, callee.signature = state[len(state) - 1], signature
        state[len(state) - 1] = callee
    body = PyFunction_New(<PyObject *>resume.code, PyFunction_GET_GLOBALS(function))
    if PyFunction_GET_CLOSURE(function) != NULL:
        PyFunction_SetClosure(body, PyFunction_GET_CLOSURE(function))
    pending.state, pending.error = state, error
    pending.watched = context.resumed_depth < MAX_DEPTH and resume.should_watch()
    context.resumed_depth += 1
    context.pending = <PyObject *>pending
    try:
        return body(None) if (<RawCode *>resume.code).co_argcount else body()
    finally:
        watch(context, False)
        context.is_busy = context.holds_signals = True
        if began:
            resume.python_ns += charge(context, began)
        context.resumed_depth -= 1
        context.pending, context.watched_depth = outer_pending, outer_depth
        resume.fruitless_runs = 0 if context.credit > credit else resume.fruitless_runs + 1
        context.credit -= RESUME_COST


cdef object finish(list state, size_t signature):
    """Run a frame to its end, from a state whose last item is where to resume."""
    cdef ThreadContext *context = thread_context()
    cdef Resume resume = state.pop()
    cdef int shortcuts = 0
    cdef Site site
    cdef PyObject *result
    cdef Outcome outcome
    cdef int64_t savings = 0, credit = context.credit
    function, error = state[0], None
    while True:
        site = resume.leads_to
        shortcuts += site is not None and not is_alone()
        # Handlers and other threads get their turn in Python, so a shortcut then goes that way.
        if site is None or shortcuts > MOST_SHORTCUTS or has_news(context) or error is not None:
            shortcuts = 0
            value = run_resume(context, resume, state, signature, error)
            if isinstance(error, GraphBreakError):  # not the function's to catch
                raise error
            if type(value) is not Suspended:
                return value
            site, state = resume.stops[(<Suspended>value).stop], (<Suspended>value).state
            state[0], value, error = function, None, None

        savings, credit = min(savings + context.credit - credit, MAX_SAVINGS), context.credit
        if site.bypass_signature != signature:
            site.bypass = None
        if savings < -MAX_DEBT and not (always_translate or site.strict):
            site.bypass, site.bypass_signature = site.resume_past_loop(site.bypass), signature
            context.credit -= savings  # that loss will not recur, so the function is not charged
            savings, credit = 0, context.credit
        if site.bypass is not None:
            site.refusals += 1
            resume = site.bypass
            continue

        outcome = DECLINED
        if context.resumed_depth < MAX_DEPTH and not (is_disabled or must_run_plain()):
            outcome = enter_site(context, site, items_of(<PyObject *>state), len(state), &result)
        if outcome == RAISED:  # Ctrl-C while tracing, say
            try:
                take_result(NULL)
            except BaseException as raised:
                error = raised
        if outcome == DECLINED or outcome == RAISED:
            resume = site.resume_plainly()
            continue
        value = take_result(result)
        if outcome == RETURNED:
            return value
        del state[:]  # our caller holds the first, and what the frame has dropped must die
        state, value = value, None
        resume = state.pop()


cdef object announce_call(Site site, PyObject **roots, Py_ssize_t count):
    cdef ThreadContext *context = thread_context()
    if not context.resumed_depth:
        before_call(site, [<object>roots[i] for i in range(count)])


cdef object announce_rest(Site site):
    site.began_to_rest()


cdef inline bint succeeded(PyObject *none) noexcept:
    decref(none)
    return none != NULL


cdef bint call(
    Site site, Account *account, PyObject **roots, Py_ssize_t count, PyObject **result
) noexcept:
    """Run a call from its function and bound parameters, or return False to have it run plain."""
    if is_disabled:
        return False
    cdef ThreadContext *context = thread_context()
    cdef int64_t credit = context.credit
    cdef bint was_watching = context.watching and watch(context, False), was_busy = context.is_busy
    cdef bint was_holding = context.holds_signals
    cdef PyObject *state
    cdef Outcome outcome = RAISED
    context.is_busy = True
    if before_call is None or succeeded((<RawTranslate>announce_call)(site, roots, count)):
        context.holds_signals = True
        outcome = enter_site(context, site, roots, count, result)
    if outcome == CONTINUES:
        state = result[0]
        result[0] = (<RawFinish>finish)(<list>state, account.signature)
        decref(state)
    elif outcome != RETURNED:
        result[0] = NULL
    if not (always_translate or site.strict) and settle(account, context.credit - credit):
        if not error_occurred() and not succeeded((<RawNotice>announce_rest)(site)):
            decref(result[0])
            result[0], outcome = NULL, RAISED
    if context.credit > credit:
        context.patience = PATIENCE
    else:  # a callee answers for its own losses
        context.credit = credit
    context.is_busy, context.holds_signals = was_busy, was_holding
    if context.waiting != NULL and not was_holding:
        if error_occurred():
            deliver_soon()
        elif (<RawDeliver>deliver)(context) < 0:
            decref(result[0])
            result[0], outcome = NULL, RAISED
    if was_watching:
        watch(context, True)
    return outcome != DECLINED


cdef int count_parameters(PyObject *function) noexcept:
    cdef RawCode *code = <RawCode *>PyFunction_GET_CODE(function)
    return (
        code.co_argcount + code.co_kwonlyargcount
        + (code.co_flags & CO_VARARGS != 0) + (code.co_flags & CO_VARKEYWORDS != 0)
    )
