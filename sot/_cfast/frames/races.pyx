"""Decides by the clock whether code runs translated or plain. A run is a call, or a loop's turn.

Runs come in stretches, each on one side. A trial times short stretches of both sides, in random
order, until their difference stands out from the noise. The winner then leads for an untimed
stretch, which grows with each trial that it wins. Timing the slower side loses time, so that waits
until the loss is a small share of the time that has passed.
"""

from libc.string cimport memset


cdef enum:
    SHARE = 40          # trials may lose one part in this many
    FIRST_SAMPLES = 3   # of the leader, and the fewest that can unseat it
    MOST_SAMPLES = 100
    MOST_STREAK = 7
    VARIED_RUNS = 32    # in one sample, since some turns of a loop do much more than others
    # Nanoseconds:
    SAMPLE = 20000      # long enough to outweigh the clock, and a change of sides
    CLOSE_SAMPLE = 20000  # where the figures are to be shown
    FIRST_LOOK = 2000000  # at the challenger, which is then taken whatever the purse holds
    WARM_SAMPLE = 200000  # and to outweigh cold caches
    LONG_SAMPLE = 10000000
    FIRST_PURSE = 100000
    SAFE_BET = 500000   # is first put aside where translation looks three times as fast
    FIRST_REST = 500000

cdef double MARGIN = 0.98  # a draw goes to the original code, which can never be slower
is_curious = False  # somebody wants the comparison itself, and will pay for it


def are_watched():
    return is_curious


cdef inline bint is_trimmed(Tally *side) noexcept:
    """The worst sample is left out, since the thread may have been put to sleep in it."""
    return side.samples >= FIRST_SAMPLES


cdef double mean(Tally *side) noexcept:
    if is_trimmed(side):
        return (side.time - side.worst * side.worst_runs) / (side.runs - side.worst_runs)
    return side.time / side.runs


cdef double variance_of_mean(Tally *side) noexcept:
    cdef double count = side.samples
    cdef double total = side.total, squares = side.squares
    if count > 2 * FIRST_SAMPLES:
        count, total, squares = count - 1, total - side.worst, squares - side.worst * side.worst
    # Few samples say little about their spread, either.
    return (squares - total * total / count) / (count - 1) / count * (1 + 8 / count)


cdef void add(Tally *side, double runs, double time) noexcept:
    cdef double value = time / runs
    side.best = min(side.best, value) if side.samples else value
    if value >= side.worst:
        side.worst, side.worst_runs = value, runs
    side.samples += 1
    side.runs += runs
    side.time += time
    side.total += value
    side.squares += value * value


cdef void learn(Race *race, bint is_plain, double pace) noexcept:
    race.paces[is_plain] = pace = max(pace, 1)
    if is_plain == race.plain_leads:
        race.pace = <int64_t>pace
    if race.paces[0] and race.paces[1]:
        race.saving = <int64_t>(race.paces[1] - race.paces[0])


cdef void note_plain(Race *race, double pace) noexcept:
    """Learn from plain runs that happened before there was anything to race them against."""
    learn(race, True, min(race.paces[1], pace) if race.paces[1] else pace)


cdef void begin(Race *race, bint runs_plain, bint is_timed, double runs) noexcept:
    race.runs_plain, race.is_timed = runs_plain, is_timed
    race.left = race.length = <int64_t>min(max(runs, 1), 1e15)
    race.time = race.credit = 0
    race.number += 1


cdef void wait(Race *race, int64_t runs, int64_t pace) noexcept:
    """Run plain for a while, since there is no translation yet."""
    race.pace = pace
    begin(race, True, False, runs)


cdef double sample_runs(Race *race) noexcept:
    cdef double length = CLOSE_SAMPLE if is_curious else SAMPLE
    if not race.pace:
        return 1
    cdef double varied = min(VARIED_RUNS, WARM_SAMPLE / race.pace) * (not is_curious)
    if race.saving < race.pace // 2 and not is_curious:  # a rare long turn could decide it
        varied = max(varied, min(race.stride, LONG_SAMPLE / race.pace))
    return max(length / race.pace, varied, race.grain, 1)


cdef double regret(Race *race) noexcept:
    """What one run of the challenger is expected to lose."""
    if race.paces[0] and race.paces[1]:
        return -race.saving if race.plain_leads else race.saving
    return max(race.estimate, race.pace / 8.0) if race.estimate > 0 and not is_curious else 0


cdef bint is_decided(Race *race) noexcept:
    cdef Tally *leader = &race.sides[race.plain_leads]
    cdef Tally *other = &race.sides[not race.plain_leads]
    cdef double gap = race.paces[0] - MARGIN * race.paces[1]
    if other.samples >= 2 or (other.time > WARM_SAMPLE and race.pace > LONG_RUN):
        if other.best > max(1.5 * race.pace, leader.worst):
            return True
    if other.samples < FIRST_SAMPLES or other.samples >= MOST_SAMPLES:
        return other.samples >= MOST_SAMPLES
    return gap * gap > 9 * (variance_of_mean(leader) + variance_of_mean(other))


cdef void conclude(Race *race) noexcept:
    cdef bint plain_wins = race.paces[0] > MARGIN * race.paces[1]
    race.streak = min(race.streak + 1, MOST_STREAK) if plain_wins == race.plain_leads else 0
    race.plain_leads, race.purse = plain_wins, min(race.purse, 0)
    race.has_lost |= plain_wins
    race.pace = <int64_t>race.paces[plain_wins]
    memset(race.sides, 0, sizeof(race.sides))
    begin(race, plain_wins, False, max(FIRST_REST / <double>race.pace, 4) * (1 << 2 * race.streak))


cdef void plan(Race *race) noexcept:
    """The stretch is over: choose the next."""
    cdef Tally *leader = &race.sides[race.plain_leads]
    cdef Tally *other = &race.sides[not race.plain_leads]
    cdef double runs = race.length - race.left, lacking
    if not race.number:
        race.purse, race.seed = FIRST_PURSE, 1
    if race.paces[0]:
        race.purse += runs * race.pace / SHARE
    else:
        race.pace = 0
    if leader.samples < (1 if is_curious else FIRST_SAMPLES):
        begin(race, race.plain_leads, True, sample_runs(race))
        return
    if other.samples and leader.samples >= FIRST_SAMPLES and is_decided(race):
        conclude(race)
        return
    cdef bint is_glimpsed = other.samples >= FIRST_SAMPLES or other.time >= FIRST_LOOK
    if is_curious and not race.streak and not (is_glimpsed and race.paces[1]):
        begin(race, not race.plain_leads, True, sample_runs(race))
        return
    lacking = regret(race) * sample_runs(race) - race.purse
    lacking += SAFE_BET if regret(race) > 2 * race.pace and not race.paces[1] else 0
    if lacking > 0:
        if not other.samples:  # they would be stale by then
            memset(leader, 0, sizeof(Tally))
        begin(race, race.plain_leads, False, max(lacking * SHARE / race.pace, 1) + 1)
        return
    # A regular order could fall in step with the program's own.
    race.seed = race.seed * 1664525 + 1013904223
    cdef bint is_others_turn = leader.samples - other.samples + <int>(race.seed >> 30) > 2
    begin(race, race.plain_leads != (is_others_turn or not other.samples), True, sample_runs(race))


cdef void record(Race *race, int64_t runs, int64_t elapsed, int64_t credit) noexcept:
    """Add timed runs to the stretch. `credit` is the estimate of what they saved."""
    race.left -= runs
    race.time += elapsed
    race.credit += credit
    if race.left > 0:
        return
    runs = race.length - race.left
    add(&race.sides[race.runs_plain], runs, race.time)
    if race.runs_plain != race.plain_leads:
        race.purse -= race.time - runs * race.pace
    if not race.runs_plain:
        race.estimate = race.credit / runs
    cdef Tally *side = &race.sides[race.runs_plain]
    if side.samples > 1 or race.runs_plain == race.plain_leads or has_long_runs(race):
        learn(race, race.runs_plain, mean(side) if is_trimmed(side) else side.best)
    plan(race)


cdef void upset(Race *race) noexcept:
    """The side that was being timed has changed, as by a new translation, so it starts again."""
    memset(&race.sides[race.runs_plain], 0, sizeof(Tally))
    race.left = race.length
    plan(race)


def simulate(run, int64_t runs, int64_t estimate=0):
    """A race on made-up timings. `run(is_plain)` gives the nanoseconds that a run takes."""
    cdef Race race
    memset(&race, 0, sizeof(race))
    plan(&race)
    for _ in range(runs):
        if race.is_timed:
            record(&race, 1, run(race.runs_plain), estimate)
        else:
            run(race.runs_plain)
            skip(&race, 1)
