/* Working memory that each thread keeps between calls, so that its pages are faulted in once. */
#ifndef SOT_DENSE_SCRATCH_H
#define SOT_DENSE_SCRATCH_H

#include <stddef.h>

/* The caller's memory for a whole routine and for a product, and any thread's for one task and
 * for the bands of a chain. */
typedef enum { FOR_ROUTINE, FOR_SUMS, FOR_TASK, FOR_CHAIN, SCRATCH_KINDS } ScratchKind;

/* Aligned to a cache line, and good until the next request of its kind. NULL if there is none. */
void *sot_scratch(ScratchKind kind, size_t bytes);
/* Frees the routine's memory if it is too large to keep. */
void sot_trim_scratch(void);

#endif
