from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint32_t

from ..raw cimport RawArray, is_array, type_of


cdef extern from *:
    """
    /* Classes come and go, so their addresses would make the races differ from run to run. */
    static inline size_t sot_type_number(PyObject *object) {
        PyTypeObject *type = (PyTypeObject *)object;
        if (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE)) return (size_t)type;
        return (size_t)type->tp_basicsize << 8 | (unsigned char)type->tp_name[0];
    }
    """
    size_t type_number "sot_type_number"(PyObject *cls)
    int leading_zeros "__builtin_clzll"(unsigned long long value)

cdef enum:
    RACES = 8
    LONG_RUN = 5000  # nanoseconds

# The samples of one side. Their values are nanoseconds a run.
ctypedef struct Tally:
    int samples
    double runs, time, total, squares, best, worst, worst_runs

ctypedef struct Race:
    size_t signature
    # The current stretch:
    int64_t left, length   # in runs
    bint runs_plain, is_timed
    int number
    double time, credit    # so far
    # What is known:
    bint plain_leads, has_lost
    int streak             # of trials that the leader has won
    int64_t pace           # of the leader, in nanoseconds a run
    int64_t saving         # by a translated run, or 0 while either side is unknown
    int64_t inner_saving   # within a plain run, by what it calls and by its inner loops
    double paces[2]        # translated and plain, or 0
    double estimate        # of that saving, from counts of operations
    int64_t grain          # the fewest runs that a sample can have
    int64_t stride         # the runs that the translated side last took in one go
    double purse           # what trials may still lose
    uint32_t seed
    Tally sides[2]

ctypedef struct Races:
    int count
    Race each[RACES]


cdef bint is_curious

cdef void plan(Race *race) noexcept
cdef void record(Race *race, int64_t runs, int64_t elapsed, int64_t credit) noexcept
cdef void upset(Race *race) noexcept
cdef void wait(Race *race, int64_t runs, int64_t pace) noexcept
cdef void note_plain(Race *race, double pace) noexcept


cdef inline bint has_long_runs(Race *race) noexcept:
    return not 0 < max(race.paces[0], race.paces[1]) < LONG_RUN


cdef inline void skip(Race *race, int64_t runs) noexcept:
    """Count runs that were not timed."""
    race.left -= runs
    if race.left <= 0:
        plan(race)


cdef inline size_t signature_of(PyObject **args, Py_ssize_t count) noexcept:
    """A hash of the arguments' types and, for arrays, the magnitude of their sizes."""
    cdef size_t signature = 0, size
    cdef Py_ssize_t i
    cdef int axis
    for i in range(count):
        signature = signature * 31 + type_number(type_of(args[i]))
        if is_array(args[i]):
            size = 1
            for axis in range((<RawArray *>args[i]).nd):
                size *= (<RawArray *>args[i]).dimensions[axis]
            signature += leading_zeros(size | 1) // 4
    return signature


cdef inline Race *find_race(Races *races, size_t signature) noexcept:
    """The last is shared by all the signatures that come too late for their own."""
    cdef int i
    for i in range(races.count):
        if races.each[i].signature == signature:
            return &races.each[i]
    if races.count < RACES:
        races.each[races.count].signature = signature
        plan(&races.each[races.count])
        races.count += 1
    return &races.each[races.count - 1]


cdef inline void note_inner_saving(Race *race, int64_t runs, int64_t saved) noexcept:
    """A translated run takes those in, and so gets the credit for them."""
    race.inner_saving = (race.inner_saving + saved // runs) // (2 if race.inner_saving else 1)
