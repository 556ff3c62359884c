#define Py_BUILD_CORE_MODULE
#include <Python.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "alarm.h"

#if PY_VERSION_HEX < 0x030C0000
#include <internal/pycore_interp.h>
#endif

#define DELAY_NS 10000000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t thread;
static int is_running, is_stopping;
static void (*pending)(void);
static void (*asked)(void); /* of the main thread, which has not got round to it */

static void sleep_unless_stopped(void) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += DELAY_NS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    while (!is_stopping && !pthread_cond_timedwait(&changed, &lock, &until)) continue;
}

static int ring_now(void *unused) {
    void (*ring)(void) = __atomic_exchange_n(&asked, NULL, __ATOMIC_ACQ_REL);
    if (ring) ring();
    return 0;
}

static void ask_main_thread(void) {
    Py_AddPendingCall(ring_now, NULL);
#if PY_VERSION_HEX < 0x030C0000 /* where a call that another thread adds wakes nobody */
    _Py_atomic_store_relaxed(&PyInterpreterState_Main()->ceval.eval_breaker, 1);
#endif
}

/* Waiting for the GIL costs its holder a system call each time that it lets go, as NumPy often
 * does. So the main thread is asked first, and only if it is blocked does this one ring. */
static void *keep_time(void *unused) {
    pthread_mutex_lock(&lock);
    while (!is_stopping) {
        if (!pending && !__atomic_load_n(&asked, __ATOMIC_ACQUIRE)) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        sleep_unless_stopped();
        void (*ring)(void) = pending;
        pending = NULL;
        pthread_mutex_unlock(&lock);
        if (ring) {
            __atomic_store_n(&asked, ring, __ATOMIC_RELEASE);
            ask_main_thread();
        } else if (__atomic_load_n(&asked, __ATOMIC_ACQUIRE)) {
            PyGILState_STATE state = PyGILState_Ensure();
            ring_now(NULL);
            PyGILState_Release(state);
        }
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

static unsigned long *known_as;

void sot_alarm_introduce(unsigned long *identity) { known_as = identity; }

void sot_alarm_set(void (*ring)(void)) {
    pthread_mutex_lock(&lock);
    if (!pending) pthread_cond_signal(&changed);
    pending = ring;
    pthread_mutex_unlock(&lock);
    if (is_running || is_stopping) return;
    /* The thread inherits this mask, and so leaves every signal to the program's own threads. */
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    is_running = !pthread_create(&thread, NULL, keep_time, NULL);
    *known_as = is_running ? (unsigned long)thread : 0;
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
}

void sot_alarm_stop(void) {
    if (!is_running) return;
    is_running = 0;
    pthread_mutex_lock(&lock);
    is_stopping = 1;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
    Py_BEGIN_ALLOW_THREADS
    pthread_join(thread, NULL);
    Py_END_ALLOW_THREADS
    is_stopping = *known_as = 0;
    pending = asked = NULL;
}
