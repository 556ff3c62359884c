#define _GNU_SOURCE
#include "threads.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

/* Long enough to bridge the Python between two kernels, short enough to leave BLAS its cores. */
#define SPIN_NANOSECONDS 100000
#define WORK_PER_THREAD 150000

/* Each thread starts on its own run of tasks, so that it meets the same data in its cache on
 * the next sweep, and then helps with the others'. */
typedef struct {
    _Alignas(64) atomic_int next;
    int end;
} Share;

static struct {
    SotTask run;
    void *context;
    int threads;
    fenv_t environment;
    Share shares[SOT_MAX_THREADS];
} job;

static pthread_mutex_t owner = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t bed = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t alarm_clock = PTHREAD_COND_INITIALIZER;
static pthread_t workers[SOT_MAX_THREADS];
static int started;
static atomic_int thread_count = 1;
static atomic_uint generation;
static atomic_int sleepers, helpers, callers_cpu = -1;
static atomic_bool job_open, stopping;

static inline void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void take_tasks(int thread) {
    for (int turn = 0; turn < job.threads; turn++) {
        Share *share = &job.shares[(thread + turn) % job.threads];
        for (int task; (task = atomic_fetch_add(&share->next, 1)) < share->end;)
            job.run(job.context, task, thread);
    }
}

static void await_news(unsigned seen) {
    for (int64_t deadline = now() + SPIN_NANOSECONDS; now() < deadline;)
        for (int i = 0; i < 32; i++, relax())
            if (generation != seen) return;
    pthread_mutex_lock(&bed);
    sleepers++;
    while (generation == seen) pthread_cond_wait(&alarm_clock, &bed);
    sleepers--;
    pthread_mutex_unlock(&bed);
}

static void announce(void) {
    generation++;
    if (!sleepers) return;
    pthread_mutex_lock(&bed);
    pthread_cond_broadcast(&alarm_clock);
    pthread_mutex_unlock(&bed);
}

#ifdef __linux__
static int current_cpu(void) { return sched_getcpu(); }

/* In a virtual machine, Linux may wake a worker on its waker's CPU again and again while another
 * is idle, and the two then only take turns. */
static void leave_callers_cpu(void) {
    cpu_set_t cpus;
    const int cpu = callers_cpu;
    if (cpu < 0 || current_cpu() != cpu || sched_getaffinity(getpid(), sizeof cpus, &cpus)) return;
    CPU_CLR(cpu, &cpus);
    if (CPU_COUNT(&cpus)) sched_setaffinity(0, sizeof cpus, &cpus);
}
#else
static int current_cpu(void) { return -1; }
static void leave_callers_cpu(void) {}
#endif

static void *serve(void *argument) {
    int thread = (int)(intptr_t)argument;
    for (;;) {
        unsigned seen = generation;
        if (stopping) return NULL;
        leave_callers_cpu();
        helpers++;
        if (job_open && thread < job.threads) {
            fesetenv(&job.environment);
            take_tasks(thread);
        }
        helpers--;
        await_news(seen);
    }
}

static void stop_workers(void) {
    stopping = true;
    announce();
    for (; started; started--) pthread_join(workers[started], NULL);
    stopping = false;
}

static _Thread_local bool holds_for_fork;

/* With no worker alive at a fork, Python has no threads to warn about. A busy pool is not waited
 * for, since its owner may need the GIL, which the forking thread holds. */
static void before_fork(void) {
    if ((holds_for_fork = !pthread_mutex_trylock(&owner))) stop_workers();
}

static void after_fork(void) {
    if (holds_for_fork) pthread_mutex_unlock(&owner);
}

static void start_afresh(void) {
    pthread_mutex_init(&owner, NULL);
    pthread_mutex_init(&bed, NULL);
    pthread_cond_init(&alarm_clock, NULL);
    started = 0, sleepers = 0, helpers = 0; /* Clang 14 cannot chain assignments to atomics */
    job_open = false, stopping = false;
}

static void watch_forks(void) { pthread_atfork(before_fork, after_fork, start_afresh); }

static void start_workers(int threads) {
    sigset_t all, before;
    sigfillset(&all); /* signals belong to Python's threads */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (started + 1 < threads &&
           !pthread_create(&workers[started + 1], NULL, serve, (void *)(intptr_t)(started + 1)))
        started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void sot_set_thread_count(int count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&owner);
    if (started >= count) stop_workers();
    thread_count = count;
    pthread_mutex_unlock(&owner);
}

int sot_thread_count(void) { return thread_count; }

int sot_threads_for(intptr_t work, intptr_t parts) {
    intptr_t threads = work / WORK_PER_THREAD, most = thread_count < parts ? thread_count : parts;
    return threads < 1 ? 1 : threads < most ? threads : most;
}

void sot_parallel(SotTask run, void *context, int tasks, int threads) {
    if (threads < 2 || pthread_mutex_trylock(&owner)) {
        for (int task = 0; task < tasks; task++) run(context, task, 0);
        return;
    }
    if (started + 1 < threads) start_workers(threads);
    callers_cpu = current_cpu();
    job.run = run;
    job.context = context;
    job.threads = threads;
    fegetenv(&job.environment);
    for (int thread = 0; thread < threads; thread++) {
        job.shares[thread].next = tasks * thread / threads;
        job.shares[thread].end = tasks * (thread + 1) / threads;
    }
    job_open = true;
    announce();
    take_tasks(0);
    /* A worker that has not woken by now finds the job closed, and is not waited for. */
    job_open = false;
    for (int spins = 0; helpers; spins++)
        if (spins < 2000) relax();
        else sched_yield();
    pthread_mutex_unlock(&owner);
}

const SotPool sot_pool = {sot_threads_for, sot_parallel};
