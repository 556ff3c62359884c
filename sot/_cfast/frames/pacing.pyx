"""Times the turns of loops for their races, so that even one long call can change sides."""

import gc

cimport cython
from cpython.iterobject cimport PySeqIter_Check
from libc.string cimport memset

from . cimport budget
from ..clock cimport now, read, start
from .hook cimport running_slot, thread_context
from ..raw cimport is_array
from .races cimport find_race, has_long_runs, note_inner_saving, note_plain, record, skip, upset


cdef enum:
    SHORT_TURN = 500  # nanoseconds; counting such turns would cost more than 3%
    UNCOUNTED_TURNS = 64  # a guess, by which such a loop's rest still ends
    LONG_LOOP = 20000  # nanoseconds for all its turns, beside which entering it costs little
    HEAD_START = 3000000
    MANY_TURNS = 32  # are worth timing even if something changed on the way
    BETWEEN_LOOKS = 200000  # nanoseconds
    LONG_TURN = 1000000  # holds too much code for one procedure
    CLAIM = 20000000

LONGEST_BRIEF_TURN = LONG_TURN

cdef double SURE_SHARE = 0.8
cdef int64_t claimed_until = 0
cdef tuple COUNTED_ITERATORS = tuple([
    type(iter(each)) for each in (range(0), [], (), "", reversed([]), {}, {}.items(), {}.values())
])


cpdef double count_turns(iterator) except -2:
    """Those that are left, or -1 if that cannot be told without running the user's code."""
    if type(iterator) in COUNTED_ITERATORS:
        return iterator.__length_hint__()
    if type(iterator) is enumerate:
        return count_turns(iterator.__reduce__()[1][0])
    if type(iterator) is zip:
        return min([count_turns(each) for each in iterator.__reduce__()[1]], default=0)
    # Here `__reduce__` would look for `iter` among the built-ins of the user's frame.
    sequence = next(iter(gc.get_referents(iterator)), None) if PySeqIter_Check(iterator) else None
    return iterator.__length_hint__() if is_array(<PyObject *>sequence) else -1


cdef double turns_left_at(int slot) except -1:
    cdef PyObject *iterator = running_slot(slot)
    return 0 if iterator == NULL else max(count_turns(<object>iterator), 0)


cdef bint has_waiting_loop() noexcept:
    """Whether a loop has just been seen to wait for a translation that would take in its calls."""
    return now() < claimed_until


cdef class Score:
    """The races of one function or loop, one for each kind of arguments, and what they won."""

    def forgive(self):
        """Forget what did not pay."""
        memset(&self.races, 0, sizeof(self.races))

    @property
    def has_lost(self):
        return any([self.races.each[i].has_lost for i in range(self.races.count)])

    cdef void book(self, Race *race, int64_t runs, bint ran_plain) noexcept:
        if race.saving:
            self.compared_ns += runs * <int64_t>race.paces[ran_plain]
        if not ran_plain:
            self.saved_ns += runs * (race.saving + race.inner_saving)
            budget.saved += runs * (race.saving + race.inner_saving)


@cython.final
cdef class Pacer(Score):
    """Resume code negates one at the top of its loop, and stops there if that gives True."""

    def __init__(self, int top, int stop, Pacer outer, int64_t price, int iterator=-1):
        """`iterator` is its slot in the frame, if the loop ends only when that does."""
        self.iterator, self.looks_ahead_at = iterator, HEAD_START
        self.start, self.stop, self.outer, self.price = top, stop, outer, price
        if outer is not None:
            outer.has_inner = True

    cdef void wait_until(self, int64_t time) noexcept:
        """Stop once the loop's price can be paid, and not before this time."""
        self.left = self.last_look = 0
        self.stride, self.wake_at, self.has_rung = 1, time, False
        if self.has_inner and self.looks < 2:  # an inner loop is cheaper, and may pay for this
            self.wake_at = max(time, now() + HEAD_START)

    cdef bint holds_the_time(self) noexcept:
        """Whether an inner loop is worth taking on its own, before the one around it."""
        if self.outer is None:
            return True
        cdef double each_time = self.plain_pace * self.turns / max(self.outer.turns, 1)
        cdef double outer_pace = self.outer.plain_pace
        return each_time > max(LONG_LOOP, outer_pace / 4 if outer_pace < LONG_TURN else 0)

    cdef int look_ahead(self) except -1:
        """Tell the budget how long the loop and those around it have yet to run."""
        cdef double turns = turns_left_at(self.iterator)
        cdef double remaining = turns * self.plain_pace
        cdef Pacer pacer = self.outer
        while pacer is not None and pacer.iterator >= 0:
            # What is left of this turn stands for each later one, though that may be shorter.
            remaining *= 1 + turns_left_at(pacer.iterator) / 2
            pacer = pacer.outer
        budget.foresee(SURE_SHARE * remaining)
        return 0

    def __neg__(self):
        self.left -= 1
        if not self.wake_at:
            return self.left < 0
        self.turns += 1
        if self.left >= 0:
            return False
        self.has_rung = Pacer.is_due(self)
        return self.has_rung

    cdef bint is_due(self) except -1:
        """Look at the clock, and tell whether the wait is over."""
        global claimed_until
        cdef int64_t time = now(), elapsed = time - self.last_look
        cdef ThreadContext *context = thread_context()
        context.first_turn = context.first_turn or time
        if self.last_look:  # other code may have run between some turns, so the least counts
            pace, self.looks = elapsed / <double>self.stride, self.looks + 1
            self.plain_pace = min(self.plain_pace, pace) if self.plain_pace else pace
            self.timed_ns += elapsed
            if pace > LONG_TURN and attend != NULL:
                attend()
            if self.iterator >= 0 and self.looks > 2 and self.timed_ns > self.looks_ahead_at:
                self.looks_ahead_at = 2 * self.timed_ns
                Pacer.look_ahead(self)
        if elapsed < BETWEEN_LOOKS:
            self.stride *= 2
        self.left, self.last_look = self.stride - 1, time
        if not self.is_ahead and self.looks > 1 and self.plain_pace < LONG_TURN:
            claimed_until = time + CLAIM
        if 0 < self.wake_turn <= self.turns:
            self.wake_at, self.wake_turn = time, 0
        if self.is_ahead or time < self.wake_at:
            return self.is_ahead
        self.is_chosen = self.is_chosen or Pacer.holds_the_time(self)
        if not self.is_chosen:
            return False
        if not self.price:
            return True
        # Others may have spent or saved meanwhile, so it is asked again soon.
        cdef int64_t delay = delay_for(context, self.price)
        self.wake_at, self.price = time + min(delay, HEAD_START), self.price if delay else 0
        self.is_chosen = not delay
        return not delay


@cython.final
cdef class Alert:
    """Resume code negates one before a call outside its loops, which the sampler must not miss."""

    def __neg__(self):
        if attend != NULL:
            attend()
        return False


cdef void close(ThreadContext *context, Lap *lap, bint is_complete) noexcept:
    cdef Race *race = lap.race
    cdef int64_t runs = lap.runs, elapsed
    cdef bint plain_led = race.plain_leads
    if not lap.is_open:
        return
    lap.is_open = False
    if lap.allowed:
        runs = max(lap.allowed - max((<Pacer>lap.pacer).left, 0), 1)
    if race.plain_leads and lap.runs_plain:
        (<Pacer>lap.pacer).rests += runs
    if race.number != lap.stretch:  # another thread, or a recursive call, has ended it
        pass
    elif not race.is_timed:
        skip(race, runs)
    elif budget.changes != lap.changes and runs < MANY_TURNS:
        upset(race)
    elif is_complete:
        elapsed = read(&lap.watch, budget.overhead - lap.overhead)
        if lap.runs_plain:
            note_inner_saving(race, runs, budget.saved - lap.saved)
        record(race, runs, elapsed, context.credit - lap.credit)
    budget.changes += race.plain_leads != plain_led
    (<Pacer>lap.pacer).is_ahead &= not race.plain_leads
    if lap.is_booked:
        context.is_scored = False
        Pacer.book(<Pacer>lap.pacer, race, runs, lap.runs_plain)


cdef Way open_lap(ThreadContext *context, Lap *lap) noexcept:
    cdef Race *race = lap.race
    lap.is_open, lap.stretch, lap.runs, lap.allowed = True, race.number, 1, 0
    lap.runs_plain = lap.is_whole = race.runs_plain
    # What an inner loop saves is part of what the outer one does, where that is known.
    lap.is_booked = not context.is_scored and race.paces[1] != 0
    context.is_scored |= lap.is_booked and not race.runs_plain
    if race.is_timed:
        lap.credit, lap.changes, lap.overhead = context.credit, budget.changes, budget.overhead
        lap.saved = budget.saved
        start(&lap.watch, has_long_runs(race) or race.grain > 1)
    context.turns_wanted = race.left
    if not race.runs_plain:
        return TRANSLATED
    if race.pace < SHORT_TURN and not race.is_timed:
        lap.runs = UNCOUNTED_TURNS
        return UNCOUNTED
    (<Pacer>lap.pacer).left = lap.allowed = race.left
    (<Pacer>lap.pacer).wake_at = 0
    return COUNTED


cdef Way arrive(
    ThreadContext *context, Laps *laps, Pacer pacer, int position, size_t signature
) noexcept:
    """Tell how to go on from a site, whose `pacer` is None unless a loop starts there."""
    cdef Lap *lap = NULL
    while laps.depth:
        lap = &laps.each[laps.depth - 1]
        if lap.pacer == <PyObject *>pacer:
            break
        if (<Pacer>lap.pacer).start <= position < (<Pacer>lap.pacer).stop:
            lap.is_whole, lap = False, NULL
            break
        close(context, lap, lap.is_whole)  # or else code after the loop has been timed with it
        laps.depth, lap = laps.depth - 1, NULL
    if lap != NULL:
        close(context, lap, True)
    elif pacer is None or laps.depth == MOST_LAPS:
        return TRANSLATED
    else:
        lap = &laps.each[laps.depth]
        lap.pacer, lap.race = <PyObject *>pacer, find_race(&pacer.races, signature)
        laps.depth += 1
    if pacer.looks > 1 and not lap.race.paces[1]:
        note_plain(lap.race, pacer.plain_pace)
    return open_lap(context, lap)


cdef void ran_region(Laps *laps, int64_t turns, bint can_stop) noexcept:
    """Entering a region in mid-loop may take another translation, so plain runs match its own."""
    cdef Lap *lap = &laps.each[laps.depth - 1]
    lap.runs, lap.is_whole = turns, True
    (<Pacer>lap.pacer).is_ahead = True
    lap.race.grain, lap.race.stride = 1 if can_stop else turns + 1, turns


def skip_turn(iterator):
    """A graph has taken one more turn than the one that Python began."""
    next(iterator)
    thread_context().turns_taken += 1


cdef void abandon(ThreadContext *context, Laps *laps) noexcept:
    """The frame waits, which says nothing of either side, unless a region takes the next turn."""
    while laps.depth and not (<Pacer>laps.each[laps.depth - 1].pacer).is_ahead:
        laps.depth -= 1
        close(context, &laps.each[laps.depth], False)


cdef void leave(ThreadContext *context, Laps *laps) noexcept:
    """The frame has ended."""
    cdef bint is_complete = laps.depth and laps.each[laps.depth - 1].runs_plain
    while laps.depth:
        laps.depth -= 1
        close(context, &laps.each[laps.depth], is_complete)
        is_complete = False
