"""Samples where one thread is in its Python code, from a thread that never takes the GIL.

A sampler that waited for the GIL, or a signal handler, would run only where the interpreter looks
up from its work, and so would charge `a = b * c` to whichever later line makes a call.
"""

import os

from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from posix.signal cimport SIG_SETMASK, sigfillset, sigset_t
from posix.unistd cimport usleep

from .hook cimport SotPlace, peek_at_frames, thread_context


cdef extern from "Python.h":
    ctypedef bint Flag "volatile int"
    void *PyThreadState_Get()

cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_t:
        pass
    int pthread_create(pthread_t *thread, void *options, void *(*run)(void *), void *argument)
    int pthread_join(pthread_t thread, void **result)
    int pthread_sigmask(int how, sigset_t *new, sigset_t *old)

cdef enum:
    TICK = 500  # microseconds
    MOST_SAMPLES = 4096
    DEEPEST = 100

ctypedef struct Sample:
    int depth  # 0 while the thread is tracing, or running translated code
    SotPlace places[DEEPEST]

ctypedef struct Log:
    void *watched
    bint *is_busy
    Flag is_stopping
    long ticks, ticks_per_sample
    int count
    Sample samples[MOST_SAMPLES]

cdef list running = []


cdef void take_sample(Log *log) noexcept nogil:
    cdef Sample *sample = &log.samples[log.count]
    cdef int i
    sample.depth = 0 if log.is_busy[0] else peek_at_frames(log.watched, sample.places, DEEPEST)
    log.count += 1
    if log.count == MOST_SAMPLES:  # so that a run of any length is covered evenly
        for i in range(1, MOST_SAMPLES // 2):
            log.samples[i] = log.samples[2 * i]
        log.count //= 2
        log.ticks_per_sample *= 2


cdef void *keep_sampling(void *argument) noexcept nogil:
    cdef Log *log = <Log *>argument
    while True:
        usleep(TICK)
        if log.is_stopping:
            return NULL
        log.ticks += 1
        if log.ticks % log.ticks_per_sample == 0:
            take_sample(log)


cdef class Profiler:
    """Watches the thread that makes it, for as long as that is inside a `with` of it."""

    cdef Log *log
    cdef pthread_t thread
    cdef bint has_thread

    def __cinit__(self):
        self.log = <Log *>PyMem_RawCalloc(1, sizeof(Log))
        if self.log == NULL:
            raise MemoryError
        self.log.watched, self.log.is_busy = PyThreadState_Get(), &thread_context().is_busy
        self.log.ticks_per_sample = 1

    def __dealloc__(self):
        PyMem_RawFree(self.log)

    cdef void start(self) noexcept:
        # The thread inherits this mask, and so leaves every signal to the program's own threads.
        cdef sigset_t every, earlier
        if self.has_thread:
            return
        sigfillset(&every)
        pthread_sigmask(SIG_SETMASK, &every, &earlier)
        self.log.is_stopping = False
        self.has_thread = not pthread_create(&self.thread, NULL, keep_sampling, self.log)
        pthread_sigmask(SIG_SETMASK, &earlier, NULL)

    cdef void stop(self) noexcept:
        if self.has_thread:
            self.log.is_stopping, self.has_thread = True, False
            pthread_join(self.thread, NULL)

    def __enter__(self):
        running.append(self)
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        if self in running:
            running.remove(self)

    def stacks(self):
        """Each sample's frames, innermost first, as the id of the code and an offset in it.

        They were read while the thread ran on, so an id may be stale, or no object's at all.
        """
        cdef Sample *samples = self.log.samples
        return [
            tuple([(samples[i].places[j].code, samples[i].places[j].offset)
                   for j in range(samples[i].depth)])
            for i in range(self.log.count)
        ]


def _pause():
    for profiler in running:
        (<Profiler>profiler).stop()


def _resume():
    for profiler in running:
        (<Profiler>profiler).start()


# Python warns a program that forks while it has other threads.
os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=running.clear)
