"""Runs one call as a sequence of entries and resume functions, for as long as that pays.

A state is a list: the function, its locals and cells, then its stack.
"""

cimport cython

from . cimport budget, races
from . cimport site as sites
from ..clock cimport now, read, start
from .hook cimport (
    MAX_DEPTH, ThreadContext, drain_frame, fill_frame, must_run_plain, thread_context, watch,
)
from .observers cimport deliver, deliver_soon, has_news, is_alone
from .pacing cimport TRANSLATED, Laps, Pacer, Way, abandon, arrive, leave, ran_region
from .races cimport (
    find_race, has_long_runs, note_inner_saving, note_plain, record, signature_of, skip, upset, wait
)
from ..raw cimport decref, error_occurred, items_of, new_ref
from .runner cimport CONTINUES, DECLINED, POSTPONED, RAISED, RETURNED, Outcome
from .site cimport DECORATED, LONG_CALL, PLAINLY, WAITING, WAITING_LONG, payer_of, prepare

from ..._errors import GraphBreakError
from ..._missing import MISSING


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
    PyObject *PyObject_Vectorcall(PyObject *callee, PyObject **args, size_t count, PyObject *names)
    list PyList_New(Py_ssize_t length)

cdef extern from *:
    """
    #define sot_identity(object) (object)

    /* As `getattr` does, have an AttributeError that names nothing say what was being read. */
    static void sot_name_attribute_error(PyObject *owner, PyObject *name) {
        PyObject *kind, *error, *traceback;
        if (!PyErr_ExceptionMatches(PyExc_AttributeError)) return;
        PyErr_Fetch(&kind, &error, &traceback);
        PyErr_NormalizeException(&kind, &error, &traceback);
        PyAttributeErrorObject *fields = (PyAttributeErrorObject *)error;
        if (PyObject_TypeCheck(error, (PyTypeObject *)PyExc_AttributeError) && !fields->name
            && !fields->obj)
            fields->name = Py_NewRef(name), fields->obj = Py_NewRef(owner);
        PyErr_Restore(kind, error, traceback);
    }
    """
    void sot_name_attribute_error(object owner, object name)
    object take_result "sot_identity"(PyObject *reference)  # steals it, and raises on NULL

# Called through these, a function's exception comes back as a NULL, which passes `noexcept`.
ctypedef PyObject *(*RawTranslate)(Site, PyObject **, Py_ssize_t) noexcept
ctypedef PyObject *(*RawFinish)(list, size_t) noexcept
ctypedef PyObject *(*RawNotice)(Site) noexcept
ctypedef int (*RawDeliver)(ThreadContext *) noexcept

cdef enum:
    RESUME_COST = 300  # nanoseconds
    LONG_WAIT = 500000000
    FIRST_CALLS = 2  # may be long, for all that is known
    # The hook watches the first runs of a break, and then fewer and fewer, unless it finds work.
    TRIAL_RUNS = 32
    PATIENCE = 2000
    MOST_SHORTCUTS = 16  # in a row, with the GIL wanted by others

cdef PyObject *EMPTY = <PyObject *>MISSING
cdef bint is_disabled = False, is_clocked = False
cdef object before_call = None


def set_disabled(bint disabled):
    global is_disabled
    is_disabled = disabled


def observe(bint clocked, callback):
    """Switch the clock, and set or clear a `callback(site, state)` for each outermost call."""
    global is_clocked, before_call
    is_clocked, before_call, races.is_curious = clocked, callback, clocked


cdef inline int64_t read_clock(ThreadContext *context) noexcept:
    """A clock that stands still for the time that is charged to others meanwhile."""
    return now() - context.clocked if is_clocked else 0


cdef inline int64_t charge(ThreadContext *context, int64_t began) noexcept:
    cdef int64_t elapsed = read_clock(context) - began if began and is_clocked else 0
    context.clocked += elapsed
    return elapsed


cdef inline Outcome enter_site(
    ThreadContext *context, Site site, PyObject **roots, Py_ssize_t count, PyObject **result
) noexcept:
    cdef int64_t began = read_clock(context)
    cdef Outcome outcome = site.enter(context, roots, count, result)
    if began:
        charge(context, began)
    return outcome


cdef class Resume:
    """A way into Python at one position. Subclasses give `assemble()` and `find_stop(i)`."""

    cdef bint should_watch(self) noexcept:
        cdef uint64_t runs = self.fruitless_runs
        cdef bint is_due = runs < TRIAL_RUNS or not runs & (runs - 1)
        return self.calls_out and (is_due or sites.always_translate)


@cython.final
cdef class Throw(Resume):
    """Stands for a resumption whose frame is to raise an error as it starts."""

    cdef Resume resume
    cdef object error

    def __init__(self, Resume resume not None, error):
        self.resume, self.error = resume, error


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
    cdef object instance
    cdef str attribute

    def __neg__(self):
        cdef ThreadContext *context = thread_context()
        try:
            if self.attribute is not None:
                return take_result(self.get())
            result = finish(self.state, self.signature)
            return result if self.instance is None else self.instance
        finally:
            context.is_busy = context.holds_signals = False
            deliver(context)

    cdef PyObject *get(self) noexcept:
        cdef PyObject *result = (<RawFinish>finish)(self.state, self.signature)
        if result == NULL:
            sot_name_attribute_error(self.instance, self.attribute)
        return result


cdef void note_preparation(ThreadContext *context, int64_t began) noexcept:
    budget.note_change(now() - began, payer_of(context).standing != DECORATED)


cdef Site site_after(ThreadContext *context, Resume resume, int stop):
    cdef int64_t began
    if resume.stops[stop] is None:
        began = now()
        resume.stops[stop] = prepare(resume.find_stop, (stop,))
        note_preparation(context, began)
    return resume.stops[stop]


cdef inline int64_t price_ahead(Site postponed) noexcept:
    """A procedure that waits has reserved the budget, and needs only to be woken in time."""
    return 0 if postponed.is_held_up else postponed.price


cdef void set_alarms(ThreadContext *context, Resume resume, Site postponed) noexcept:
    """The loops around a postponed site wait for it. Any other may be afforded sooner."""
    cdef Pacer pacer
    cdef bint is_minor = postponed.pacer is None and not postponed.is_held_up
    for pacer in resume.pacers:
        if not pacer.start <= resume.position < pacer.stop:
            Pacer.wait_until(pacer, 1)
        elif is_minor and pacer.wake_at > 1 and not pacer.has_rung:
            pacer.left = pacer.last_look = 0  # an alarm put off in every turn would never ring
        else:
            pacer.price = price_ahead(postponed)
            Pacer.wait_until(pacer, context.wake_at)


cdef object run_resume(ThreadContext *context, Resume resume, list state, size_t signature, error):
    """An `error` is raised in the frame as it starts, so that its handlers run."""
    cdef PyObject *function = <PyObject *>state[0]
    cdef PyObject *outer_pending = context.pending
    cdef int outer_depth = context.watched_depth
    cdef int64_t credit = context.credit, began, waiting_from = 0
    cdef Suspended pending = Suspended.__new__(Suspended)
    cdef Callee callee
    cdef Site postponed
    if resume.code is None:
        began = now()
        prepare(resume.assemble, ())
        note_preparation(context, began)
    if resume.pacers:
        postponed = <Site>context.postponed
        set_alarms(context, resume, postponed)
        waiting_from, context.first_turn = now(), 0
    began = read_clock(context)
    if resume.awaits_callee:
        callee = Callee.__new__(Callee)
        callee.state, callee.signature = state.pop(), signature
        callee.instance = state.pop() if resume.has_instance else None
        callee.attribute = resume.attribute
        state.append(callee)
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
        if waiting_from:
            postponed.lead_ns += max((context.first_turn or now()) - waiting_from, 0)
        if began:
            resume.python_ns += charge(context, began)
        context.resumed_depth -= 1
        context.pending, context.watched_depth = outer_pending, outer_depth
        resume.fruitless_runs = 0 if context.credit > credit else resume.fruitless_runs + 1
        context.credit -= RESUME_COST


cdef object way_to_wait(ThreadContext *context, Site site):
    context.postponed = <PyObject *>site
    return site.way(WAITING_LONG if context.wake_at - now() > LONG_WAIT else WAITING)


cdef object finish(list state, size_t signature):
    """Run a frame to its end, from a state whose last item is where to resume."""
    cdef ThreadContext *context = thread_context()
    cdef Laps laps
    laps.depth = 0
    try:
        return alternate(context, state, signature, &laps)
    finally:
        leave(context, &laps)


cdef object alternate(ThreadContext *context, list state, size_t signature, Laps *laps):
    cdef Resume resume = state.pop()
    cdef int shortcuts = 0
    cdef Site site
    cdef PyObject *result
    cdef Outcome outcome
    cdef Way way
    cdef bint is_raced
    function, error = state[0], None
    while True:
        if type(resume) is Throw:
            error, resume = (<Throw>resume).error, (<Throw>resume).resume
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
            site = site_after(context, resume, (<Suspended>value).stop)
            state = (<Suspended>value).state
            state[0], value, error = function, None, None

        is_raced = not (sites.always_translate or site.strict)
        if is_raced and (laps.depth or site.pacer is not None):
            way = arrive(context, laps, site.pacer, site.position, signature)
            if way != TRANSLATED:
                resume = site.way(way)
                continue
        is_raced = laps.depth and laps.each[laps.depth - 1].pacer == <PyObject *>site.pacer

        outcome, context.turns_taken = DECLINED, 0
        context.turns_wanted *= is_raced
        if context.resumed_depth < MAX_DEPTH and not (is_disabled or resume.skips_site):
            if not must_run_plain():
                outcome = enter_site(
                    context, site, items_of(<PyObject *>state), len(state), &result)
        if outcome == RAISED:  # Ctrl-C while tracing, say
            try:
                take_result(NULL)
            except BaseException as raised:
                error = raised
        if outcome == POSTPONED:
            if site.pacer is not None:  # the first test of a `while` lies before its top
                site.pacer.is_ahead, site.pacer.price = False, price_ahead(site)
            abandon(context, laps)
        if outcome == DECLINED or outcome == RAISED or outcome == POSTPONED:
            resume = way_to_wait(context, site) if outcome == POSTPONED else site.way(PLAINLY)
            continue
        value = take_result(result)
        if outcome == RETURNED:
            return value
        if is_raced and context.turns_taken:
            ran_region(laps, context.turns_taken, context.region_can_stop)
        elif laps.depth and site.pacer is None:  # a loop's body may take a batch of turns
            laps.each[laps.depth - 1].runs += context.turns_taken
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


cdef object start_waiting(Site site, PyObject **roots, Py_ssize_t count):
    arguments = [<object>roots[i] for i in range(count)]
    state = prepare(site.first_state, (arguments, site.latest_ns > LONG_CALL))
    return state and [*state, way_to_wait(thread_context(), site)]


cdef Outcome wait_in_loops(
    Site site, PyObject **roots, Py_ssize_t count, PyObject **result
) noexcept:
    """A running frame cannot be taken over. So one that may be long starts as resume code."""
    if site.refusals > FIRST_CALLS and site.latest_ns <= LONG_CALL:
        return POSTPONED
    cdef int64_t began = now()
    result[0] = (<RawTranslate>start_waiting)(site, roots, count)
    budget.spend(now() - began)
    if result[0] == <PyObject *>None:
        decref(result[0])
        return POSTPONED
    return RAISED if result[0] == NULL else CONTINUES


cdef void begin_run(Run *run, Site site, Race *race) noexcept:
    run.race, run.stretch, run.watch.began = race, race.number, 0
    run.runs_plain = run.is_booked = run.was_postponed = False
    if sites.always_translate or site.strict:
        run.stretch = -1
        return
    cdef ThreadContext *context = thread_context()
    run.runs_plain = race.runs_plain
    run.is_booked = not context.is_scored and race.saving != 0
    context.is_scored |= run.is_booked and not run.runs_plain
    run.credit, run.saved, run.in_long_calls = context.credit, budget.saved, context.in_long_calls
    if race.is_timed:
        run.changes, run.overhead = budget.changes, budget.overhead
        start(&run.watch, has_long_runs(race))


cdef PyObject *end_run(Run *run, Site site, PyObject *result) noexcept:
    """Passes the result on."""
    cdef Race *race = run.race
    if run.stretch < 0:
        return result
    cdef ThreadContext *context = thread_context()
    cdef bint plain_led = race.plain_leads
    cdef int64_t elapsed = race.pace
    if run.watch.began:
        elapsed = read(&run.watch, budget.overhead - run.overhead)
    cdef int64_t own = max(elapsed - (context.in_long_calls - run.in_long_calls), 0)
    if elapsed > LONG_CALL:
        context.in_long_calls += own
        context.payer_began += elapsed if context.payer_began else 0
    site.seen_ns += own
    site.latest_ns = elapsed
    site.rests += run.runs_plain and plain_led
    if run.is_booked:
        context.is_scored = False
        Site.book(site, race, 1, run.runs_plain)
    if race.number != run.stretch:  # another thread, or a recursive call, has ended it
        pass
    elif not race.is_timed:
        skip(race, 1)
    elif budget.changes != run.changes:
        upset(race)
    elif run.was_postponed:
        note_plain(race, elapsed)
        if elapsed < LONG_CALL // 8 and site.refusals > FIRST_CALLS:
            wait(race, min(site.refusals, LONG_CALL // elapsed), elapsed)
    else:
        if run.runs_plain:
            note_inner_saving(race, 1, budget.saved - run.saved)
        record(race, 1, elapsed, max(context.credit - run.credit, budget.saved - run.saved))
    site.earned_ns += budget.saved - run.saved
    context.credit = max(context.credit, run.credit)  # a callee answers for its own losses
    if race.plain_leads != plain_led:
        budget.changes += 1
        if result != NULL and not site.has_rested:
            site.has_rested = True
            if not succeeded((<RawNotice>announce_rest)(site)):
                decref(result)
                return NULL
    return result


cdef bint call(
    Site site, Run *run, PyObject **roots, Py_ssize_t count, PyObject **result
) noexcept:
    """Run a call from its function and bound parameters, or return False to have it run plain."""
    if is_disabled:
        return False
    cdef ThreadContext *context = thread_context()
    cdef int64_t credit = context.credit, outer_began = context.payer_began
    cdef bint was_watching = context.watching and watch(context, False), was_busy = context.is_busy
    cdef bint was_holding = context.holds_signals
    cdef PyObject *outer_payer = context.payer
    cdef PyObject *own_payer
    cdef PyObject *state
    cdef Outcome outcome = RAISED
    context.payer = new_ref(<PyObject *>site)  # a greenlet may find it there after this call's end
    context.is_busy, context.payer_began = True, run.watch.began
    if before_call is None or succeeded((<RawTranslate>announce_call)(site, roots, count)):
        context.holds_signals = True
        outcome = enter_site(context, site, roots, count, result)
    if outcome == POSTPONED:
        run.was_postponed = not site.entries or site.is_held_up
        outcome = wait_in_loops(site, roots, count, result)
    if outcome == CONTINUES:
        state = result[0]
        result[0] = (<RawFinish>finish)(<list>state, run.race.signature)
        decref(state)
    elif outcome != RETURNED:
        result[0] = NULL
    if context.credit > credit:
        context.patience = PATIENCE
    own_payer = context.payer
    context.payer, context.payer_began = outer_payer, outer_began
    decref(own_payer)
    context.is_busy, context.holds_signals = was_busy, was_holding
    if context.waiting != NULL and not was_holding:
        if error_occurred():
            deliver_soon()
        elif (<RawDeliver>deliver)(context) < 0:
            decref(result[0])
            result[0], outcome = NULL, RAISED
    if was_watching:
        watch(context, True)
    return outcome != DECLINED and outcome != POSTPONED


cdef PyObject *call_at(Site site, PyObject **roots, Py_ssize_t count) noexcept:
    """Call a function that is given all its parameters in order, by whichever side is ahead."""
    cdef Race *race = find_race(&site.races, signature_of(roots + 1, count - 1))
    cdef PyObject *result
    cdef Run run
    if thread_context().resumed_depth >= MAX_DEPTH or takes_a_rest(site, race) or must_run_plain():
        return PyObject_Vectorcall(roots[0], roots + 1, count - 1, NULL)
    begin_run(&run, site, race)
    if run.runs_plain or not call(site, &run, roots, count, &result):
        result = PyObject_Vectorcall(roots[0], roots + 1, count - 1, NULL)
    return end_run(&run, site, result)


cdef int count_parameters(PyObject *function) noexcept:
    cdef RawCode *code = <RawCode *>PyFunction_GET_CODE(function)
    return (
        code.co_argcount + code.co_kwonlyargcount
        + (code.co_flags & CO_VARARGS != 0) + (code.co_flags & CO_VARKEYWORDS != 0)
    )
