#include "scratch.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define MOST_KEPT (32 << 20)
#define HUGE_PAGE (2 << 20)

typedef struct {
    void *data;
    size_t bytes;
} Scratch;

static pthread_key_t key;

static void free_all(void *kept) {
    for (int kind = 0; kind < SCRATCH_KINDS; kind++) free(((Scratch *)kept)[kind].data);
    free(kept);
}

__attribute__((constructor)) static void make_key(void) { pthread_key_create(&key, free_all); }

void *sot_scratch(ScratchKind kind, size_t bytes) {
    Scratch *kept = pthread_getspecific(key);
    if (!kept) {
        if (!(kept = calloc(SCRATCH_KINDS, sizeof *kept))) return NULL;
        pthread_setspecific(key, kept);
    }
    Scratch *scratch = &kept[kind];
    if (scratch->bytes <= bytes) {
        /* Within a huge page, blocks that fit the L2 cache cannot collide in it. */
        bytes = (bytes / HUGE_PAGE + 1) * HUGE_PAGE;
        free(scratch->data);
        scratch->data = aligned_alloc(HUGE_PAGE, bytes);
        scratch->bytes = scratch->data ? bytes : 0;
#ifdef MADV_HUGEPAGE
        madvise(scratch->data, scratch->bytes, MADV_HUGEPAGE);
#endif
    }
    return scratch->data;
}

void sot_trim_scratch(void) {
    Scratch *kept = pthread_getspecific(key);
    if (!kept || kept[FOR_ROUTINE].bytes <= MOST_KEPT) return;
    free(kept[FOR_ROUTINE].data);
    kept[FOR_ROUTINE] = (Scratch){0};
}
