/* The one thread pool. It never touches Python, and it survives fork. */
#ifndef SOT_THREADS_H
#define SOT_THREADS_H

#include "../routine.h"

#define SOT_MAX_THREADS 256
#define SOT_TASKS_PER_THREAD 8

void sot_set_thread_count(int count);
int sot_thread_count(void);
/* How many threads repay their waking, for `work` additions that come in `parts` parts. */
int sot_threads_for(intptr_t work, intptr_t parts);

/* Run tasks 0..tasks-1 on at most `threads` threads, the caller being thread 0.
 * While another caller has the pool, the caller runs them all itself. */
void sot_parallel(SotTask run, void *context, int tasks, int threads);

extern const SotPool sot_pool;

#endif
