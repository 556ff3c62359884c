/* The one thread pool. It never touches Python, and it survives fork. */
#ifndef SOT_THREADS_H
#define SOT_THREADS_H

#define SOT_MAX_THREADS 256

typedef void (*SotTask)(void *context, int task, int thread);

void sot_set_thread_count(int count);
int sot_thread_count(void);

/* Run tasks 0..tasks-1 on at most `threads` threads, the caller being thread 0.
 * While another caller has the pool, the caller runs them all itself. */
void sot_parallel(SotTask run, void *context, int tasks, int threads);

#endif
