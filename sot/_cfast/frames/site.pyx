"""A place where translated code can start: its entries, and when it may be given another."""

from cpython.exc cimport PyErr_SetObject
from cpython.module cimport PyImport_GetModuleDict

from . cimport budget, pacing, races
from ..clock cimport now
from .hook cimport hold_sampler, thread_context
from .observers cimport deliver_soon, forget_error, postpone_error
from .pacing cimport COUNTED
from ..raw cimport RawArray, decref, is_array, items_of, size_of
from .runner cimport CONTINUES, DECLINED, MISSED, POSTPONED, RAISED, Runner

from ..._errors import OutOfTime, is_interruption


cdef extern from "c/untraced.h":
    pass

cdef extern from "c/hook/environment.h":
    """
    #define lend_frames(count) (sot_frames_left() += (count))
    """
    void lend_frames(int count)  # beyond the recursion limit

# Called through these, a function's exception comes back as a NULL or a 0, which passes `noexcept`.
ctypedef PyObject *(*RawTranslate)(Site, PyObject **, Py_ssize_t) noexcept
ctypedef int (*RawAsk)(Site) noexcept

cdef enum:
    MISS_COST = 40  # nanoseconds
    LOADING_COST = 40000000  # of the tracer
    NUMPY_COST = 60000000  # which the tracer needs, even if the program does not
    ADVICE_DUE = 1000000  # a function that has run for less is not worth reading hints for
    WORTH = 4  # a function must run for this many times as long as it is traced,
    WORTH_OF_A_LOSER = 40  # and for longer once it has lost a race
    SMALL_SHARE = 16
    FREE_GROWTH = 100000000  # of a procedure, in a function that the user decorated
    OVERDRAFT = 30000000
    RESERVATION = 50000000
    MANY_RUNS = 300
    EARLY_EXIT = 16  # counts as so many of those
    FEW_TURNS = 32
    TINY_CALL = 2000  # taking it over from plain code costs as much as could be gained
    SHORT_CALL = 20000  # it has no time for bulk work, and is best inlined in its caller's loop
    ENOUGH_TIME = 30000000
    LARGE_ARRAY = 4096
    NEVER = -(1 << 30)
    SPARE_FRAMES = 200  # enough to import what a site needs


cdef int64_t reserved_until = 0
cdef bint has_numpy = False

LONGEST_BRIEF_CALL, SMALLEST_LARGE_ARRAY = LONG_CALL, LARGE_ARRAY


cdef inline int64_t elements_of(PyObject *array) noexcept:
    cdef int64_t count = 1
    for axis in range((<RawArray *>array).nd):
        count *= (<RawArray *>array).dimensions[axis]
    return count


cdef class Site(Score):
    """A position in a code object where translated code can start.

    Subclasses give `translate(state)`, `first_state(roots, is_long)`, `resume_plainly()`,
    `resume_past_loop(is_counted)`, `resume_waiting(is_long)`, `leads_to_a_loop()`,
    `looks_numeric()`, `reconsider(roots)`, `take_advice()` and `began_to_rest()`.
    """

    def __cinit__(self):
        self.entries, self.ways = [], (None,) * 5

    def clear(self):
        self.entries, self.ways, self.closed, self.is_candidate = [], (None,) * 5, False, False
        self.refusals = self.sightings = self.rests = self.unfinished_runs = 0
        self.seen_ns = self.earned_ns = self.spent_ns = self.lead_ns = 0
        self.is_called_by_blocks = self.has_rested = self.is_advised = self.is_outside = False
        Score.forgive(self)

    cdef object way(self, int which):
        if self.ways[which] is None:
            if which == PLAINLY:
                found = prepare(self.resume_plainly, ())
            elif which >= WAITING:
                found = prepare(self.resume_waiting, (which == WAITING_LONG,))
            else:
                found = prepare(self.resume_past_loop, (which == COUNTED,))
            self.ways = (*self.ways[:which], found, *self.ways[which + 1 :])
        return self.ways[which]

    cdef bint is_negligible(self, ThreadContext *context) noexcept:
        """A long call's time is mostly in its loops. What lies between must show its own worth."""
        cdef Site payer = payer_of(context)
        cdef int64_t so_far = context.payer_began and now() - context.payer_began
        if payer.standing == DECORATED or max(payer.latest_ns, so_far) < ADVICE_DUE:
            return False
        if not self.is_outside:
            self.is_outside = (<RawAsk>ask_if_outside)(self)
            forget_error()
        if self.is_outside <= 0:
            return False
        return self.lead_ns < max(WORTH * self.price, (payer.seen_ns + so_far) // SMALL_SHARE)

    cdef int64_t wait_for_runs(
        self, ThreadContext *context, PyObject **roots, Py_ssize_t count
    ) noexcept:
        """Without large arrays, only code that runs very often repays its tracing."""
        cdef Site payer = payer_of(context)
        cdef Py_ssize_t i
        cdef int64_t lacking
        for i in range(count):
            self.has_large_arrays |= is_array(roots[i]) and elements_of(roots[i]) >= LARGE_ARRAY
        if self.refusals < self.patience and payer.standing != DECORATED:
            return LONG_CALL
        if payer.standing != FOUND:
            return 0
        if self.pacer is not None:
            if self.has_large_arrays or payer.has_large_arrays:
                return 0
            lacking = max(MANY_RUNS - self.pacer.turns, 0)
            self.pacer.wake_turn = MANY_RUNS if lacking else 0
            return <int64_t>(lacking * max(self.pacer.plain_pace, 1000))
        if self.position:
            return 0 if self.has_large_arrays or payer.has_large_arrays else LONG_CALL
        if self.is_called_by_blocks or (self.has_large_arrays and not self.latest_ns):
            return 0
        if self.latest_ns < SHORT_CALL:
            if self.latest_ns < TINY_CALL or pacing.has_waiting_loop():
                return LONG_CALL
        elif self.has_large_arrays:
            return 0
        elif self.latest_ns > LONG_CALL:
            return LONG_CALL
        return max(min(MANY_RUNS * self.latest_ns, ENOUGH_TIME) - self.seen_ns, 0)

    @property
    def works_in_bulk(self):
        return self.has_large_arrays and not 0 < self.latest_ns < SHORT_CALL

    cdef Outcome enter(
        self, ThreadContext *context, PyObject **roots, Py_ssize_t count, PyObject **result
    ) noexcept:
        cdef list entries = self.entries
        cdef Py_ssize_t i
        cdef Outcome outcome
        cdef PyObject *fresh
        cdef int64_t delay
        cdef bint is_held
        if self.unfinished_runs > MANY_RUNS and not delay_for(context, self.price):
            self.unfinished_runs = NEVER
            decref((<RawTranslate>reconsider)(self, roots, count))
            forget_error()
        for i in range(len(entries) - 1, -1, -1):
            outcome = (<Runner>entries[i]).run(roots, result, &context.credit)
            self.is_held_up = outcome == POSTPONED
            if outcome == CONTINUES and not self.position:
                self.unfinished_runs += 1
            elif outcome == CONTINUES and self.pacer is not None and self.unfinished_runs >= 0:
                self.unfinished_runs += EARLY_EXIT * is_left_early(context, self.pacer, result[0])
                self.unfinished_runs -= self.unfinished_runs > 0
            if outcome != MISSED:
                return outcome
            context.credit -= MISS_COST
        context.credit -= MISS_COST
        if self.closed:
            self.refusals += 1
            return DECLINED
        is_held = not (is_free(context, self) or self.strict or is_unbudgeted())
        delay = delay_for(context, self.price) if is_held else 0
        if is_held and not delay:
            delay = Site.wait_for_runs(self, context, roots, count)
        if delay or (is_held and Site.is_negligible(self, context)):
            self.refusals += 1
            payer_of(context).is_unfinished = payer_of(context).is_unfinished or delay != 0
            context.wake_at = now() + delay
            return POSTPONED
        fresh = (<RawTranslate>translate)(self, roots, count)
        if fresh == NULL:
            return RAISED
        if <object>fresh is None:
            outcome = DECLINED if self.closed else POSTPONED
            context.wake_at = now() + max(delay_for(context, self.price), LONG_CALL)
        else:
            outcome = (<Runner>fresh).run(roots, result, &context.credit)
        decref(fresh)
        return DECLINED if outcome == MISSED else outcome


cdef bint is_left_early(ThreadContext *context, Pacer pacer, PyObject *state) noexcept:
    """Whether Python has been handed the middle of a turn, after only a few."""
    if context.turns_taken >= FEW_TURNS:
        return False
    cdef int position = getattr(<object>items_of(state)[size_of(state) - 1], "position", 0)
    return pacer.start < position < pacer.stop


cdef object prepare(method, tuple args):
    """Call one of sot's own between two parts of a frame, where an error would skip its handlers.

    So it cannot run out of frames, and an exception that is thrown at the thread waits.
    """
    lend_frames(SPARE_FRAMES)
    try:
        return method(*args)
    except BaseException as error:
        if not is_interruption(error):
            raise
        PyErr_SetObject(type(error), error)
        postpone_error(thread_context())
        return method(*args)
    finally:
        lend_frames(-SPARE_FRAMES)


cdef Site NOBODY = Site()
NOBODY.standing = FAVOURED


cdef Site payer_of(ThreadContext *context):
    """Greenlets share a context, and their calls end in any order, so it may have none."""
    return NOBODY if context.payer == NULL else <Site>context.payer


cdef inline bint is_unbudgeted() noexcept:
    return always_translate or races.is_curious


cdef int64_t delay_for(ThreadContext *context, int64_t price) noexcept:
    """How long a translation at this price must wait, in the current call."""
    cdef Site payer = payer_of(context)
    cdef int64_t seen, lacking = 0
    if payer.standing == DECORATED:
        return budget.wait_for(0, False)
    context.payer_began = context.payer_began or now()
    seen = payer.seen_ns + now() - context.payer_began
    if payer.standing == FOUND and not payer.is_advised:
        if seen < ADVICE_DUE:
            return ADVICE_DUE - seen
        take_advice(payer)
    if payer.standing == FOUND:
        lacking = WORTH_OF_A_LOSER if payer.has_rested else WORTH
        lacking = lacking * (payer.spent_ns + price + loading_cost())
        lacking = <int64_t>(lacking / budget.outlook()) - seen
    lacking = max(lacking, budget.wait_for(price + loading_cost(), payer.is_installed))
    return max(lacking, reserved_until - now())


cdef inline int64_t loading_cost() noexcept:
    """The first translations also import the tracer, bit by bit."""
    global has_numpy
    has_numpy = has_numpy or "numpy" in <dict>PyImport_GetModuleDict()
    return max(LOADING_COST - budget.overhead, 0) + (0 if has_numpy else NUMPY_COST)


cdef void take_advice(Site site) noexcept:
    """A pacer may ask for this from the user's frame, whose signals must not be lost here."""
    cdef ThreadContext *context = thread_context()
    cdef bint was_holding = context.holds_signals, was_busy = context.is_busy
    cdef int64_t began = now()
    site.is_advised = context.holds_signals = context.is_busy = True
    (<RawAsk>ask_for_advice)(site)
    forget_error()
    context.holds_signals, context.is_busy = was_holding, was_busy
    if not was_holding:
        deliver_soon()
    budget.spend(now() - began)


cdef object reconsider(Site site, PyObject **roots, Py_ssize_t count):
    return grow(site.reconsider, (count,))


cdef int ask_if_outside(Site site) except 0:
    return 1 if site.leads_to_a_loop() else -1


cdef int ask_for_advice(Site site) except 0:
    site.take_advice()
    return 1


cdef inline bint is_free(ThreadContext *context, Site site) noexcept:
    return payer_of(context).standing == DECORATED and not site.entries


cdef bint may_grow(
    ThreadContext *context, bint is_running, int64_t spent, int64_t price=0
) noexcept:
    """Whether a procedure that has taken so long to translate may be given more.

    Half of one gains nothing, and each stop costs an exit. So one that is running may overdraw the
    account, and nothing else is begun while one waits for a block. Only other work has a `price`.
    """
    global reserved_until
    cdef Site payer = payer_of(context)
    if is_unbudgeted() or (payer.standing == DECORATED and spent < FREE_GROWTH):
        return True
    cdef int64_t delay = budget.wait_for(price - OVERDRAFT * is_running, payer.is_installed)
    if delay and not price:
        context.wake_at = now() + max(delay, LONG_CALL)
        reserved_until = context.wake_at + RESERVATION
    return not delay


cdef object grow(method, tuple args):
    """Add to a procedure that is running."""
    cdef ThreadContext *context = thread_context()
    cdef Site payer = payer_of(context)
    cdef int64_t began = now(), elapsed
    hold_sampler(True)
    lend_frames(SPARE_FRAMES)
    try:
        return method(*args)
    finally:
        lend_frames(-SPARE_FRAMES)
        hold_sampler(False)
        elapsed = now() - began
        budget.note_change(elapsed, True)
        context.payer_began += elapsed if context.payer_began else 0
        payer.spent_ns += elapsed


def is_overdue():
    """Whether the trace that is under way has taken much longer than could be afforded."""
    return 0 < thread_context().deadline < now()


cdef object translate(Site site, PyObject **roots, Py_ssize_t count):
    cdef ThreadContext *context = thread_context()
    cdef Site payer = payer_of(context)
    cdef bint is_charged = not (is_free(context, site) or site.strict)
    cdef int64_t began = now(), outer_deadline = context.deadline, elapsed
    cdef int64_t loading = loading_cost(), growth = 1
    if payer.standing != DECORATED and not is_unbudgeted():
        context.deadline = (
            began + 2 * (site.price + loading) + budget.credit_line(payer.is_installed)
        )
    hold_sampler(True)
    try:
        return site.translate([<object>roots[i] for i in range(count)])
    except OutOfTime:
        growth = 3
    except RecursionError:
        return None
    finally:
        hold_sampler(False)
        elapsed, context.deadline = now() - began, outer_deadline
        budget.note_change(elapsed, is_charged)
        context.payer_began += elapsed if context.payer_began else 0
        elapsed = max(elapsed - loading, site.price // 2)
        site.price = elapsed * growth
        if site.pacer is not None:
            site.pacer.price = 0 if growth == 1 else site.price
        payer.spent_ns += elapsed
        payer.is_unfinished = False


pacing.delay_for = delay_for
