# What translation has saved or cost a function, kept apart for each kind of arguments.
# One that keeps losing rests, which is to run plain, for ever longer between tries.
from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from .raw cimport RawArray, is_array, type_of


cdef extern from *:
    """
    /* Classes come and go, so their addresses would make the accounts differ from run to run. */
    static inline size_t sot_type_number(PyObject *object) {
        PyTypeObject *type = (PyTypeObject *)object;
        if (!(type->tp_flags & Py_TPFLAGS_HEAPTYPE)) return (size_t)type;
        return (size_t)type->tp_basicsize << 8 | (unsigned char)type->tp_name[0];
    }
    """
    size_t type_number "sot_type_number"(PyObject *cls)
    int leading_zeros "__builtin_clzll"(unsigned long long value)

cdef enum:
    ACCOUNTS = 8
    MAX_DEBT = 20000  # nanoseconds
    MAX_SAVINGS = 200000
    FIRST_REST = 256  # calls
    MAX_STRIKES = 6

ctypedef struct Account:
    size_t signature
    int64_t balance, rest
    int64_t rests_granted  # in calls, so that those taken need no counting
    int strikes

ctypedef struct Ledger:
    int count
    Account accounts[ACCOUNTS]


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


cdef inline Account *find_account(Ledger *ledger, PyObject **args, Py_ssize_t count) noexcept:
    """The last account is shared by all the signatures that come too late for their own."""
    cdef size_t signature = signature_of(args, count)
    cdef int i
    for i in range(ledger.count):
        if ledger.accounts[i].signature == signature:
            return &ledger.accounts[i]
    if ledger.count < ACCOUNTS:
        ledger.accounts[ledger.count].signature = signature
        ledger.count += 1
    return &ledger.accounts[ledger.count - 1]


cdef inline bint takes_a_rest(Account *account) noexcept:
    if account.rest:
        account.rest -= 1
        return True
    return False


cdef inline bint settle(Account *account, int64_t gain) noexcept:
    """Returns whether its first rest now begins."""
    account.balance = min(account.balance + gain, MAX_SAVINGS)
    if account.balance < -MAX_DEBT:
        account.balance = 0
        account.rests_granted -= account.rest
        account.rest = <int64_t>FIRST_REST << 2 * account.strikes
        account.rests_granted += account.rest
        account.strikes = min(account.strikes + 1, MAX_STRIKES)
        return account.strikes == 1
    return False
