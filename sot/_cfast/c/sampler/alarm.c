#include <Python.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "alarm.h"

#define DELAY_NS 10000000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t thread;
static int is_running, is_stopping;
static void (*pending)(void);

static void sleep_unless_stopped(void) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += DELAY_NS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    while (!is_stopping && !pthread_cond_timedwait(&changed, &lock, &until)) continue;
}

static void *keep_time(void *unused) {
    pthread_mutex_lock(&lock);
    while (!is_stopping) {
        if (!pending) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        sleep_unless_stopped();
        void (*ring)(void) = pending;
        pending = NULL;
        pthread_mutex_unlock(&lock);
        /* A pending call would be lighter, but before 3.12 one from here wakes nobody. */
        PyGILState_STATE state = PyGILState_Ensure();
        ring();
        PyGILState_Release(state);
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
    pending = NULL;
}
