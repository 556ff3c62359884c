/* Shares the independent turns of a loop among threads.
 *
 * A *round* is a millisecond or so of turns, cut into chunks that the threads take in order. Each
 * runs its chunk in the *worker*, a copy of the loop, on slots of its own, having backed up what
 * the chunk may write. If a chunk leaves the loop in any way, it and all later ones are undone, and
 * the region takes those turns itself. So whatever follows finds the state of the serial loop. */
#ifndef SOT_TURNS_H
#define SOT_TURNS_H

#include "footprints.h"
#include "passes.h"

/* What one turn hands to the next. The worker logs its own part for each turn, in two slots. */
typedef enum {
    SOT_COUNTS,      /* by one. It is not logged */
    SOT_ADDS_INTS,   /* the log has what the turn added */
    SOT_ADDS_DOUBLES,
    SOT_ADDS_FLOATS,
    SOT_KEEPS_LAST,  /* the log has a value, and whether the turn assigned it */
} SotCarry;

typedef struct {
    int32_t slot, kind;
} SotCarried;

/* Its program first surveys the accesses if the slot `log` is 0, and else goes through the loop. */
typedef struct {
    const SotProgram *program;
    const Slot *slots; /* as they start. The region's own come first */
    SotNative native;
    const SotPass *const *passes;
    const SotAccess *accesses;
    const SotCarried *carried;
    int32_t slot_count, access_count, carried_count;
    int32_t log, end; /* the slots for where a chunk logs, and for the turn at which it ends */
} SotWorker;

typedef struct {
    int32_t counter, length; /* slots */
    int32_t wait, stamp;     /* slots too: the turns until it is asked again, and when it last was */
    int32_t region_slots, counts_laps;
    i64 shared_turns;
    /* Only speed depends on the rest. Times are in seconds. */
    double pace, balance, rest, rests_until;
    i64 stride; /* turns between two looks at the clock */
    bool is_paying;
} SotSharing;

typedef struct {
    Run *run;
    const SotPool *pool;
    SotKernelRunner runner;
    /* The span of the arrays that hold this address. It is empty if there are none. */
    SotSpan (*find_home)(Run *run, i64 address);
    /* Called now and then, on the region's own thread, with the age of the round. */
    int (*must_stop)(Run *run, double seconds);
} SotHost;

extern bool sot_shares_eagerly; /* whatever the clock says, for tests */

/* Unless sharing has paid, a region asks nothing until its first poll, which a short one never has. */
static inline void sot_begin_sharing(const SotSharing *sharing, Slot *slots) {
    slots[sharing->wait].i = sharing->is_paying || sot_shares_eagerly ? 0 : INT64_MAX;
}

/* At each poll, this makes sure that the question comes soon. */
void sot_hasten_sharing(SotSharing *sharing, Slot *slots, double now);

/* At the top of a turn: how many threads the rest of the loop is worth. */
int sot_threads_for_turns(SotSharing *sharing, Run *run, const SotPool *pool);

/* Whether the coming turns are independent, as far as a round would go. */
bool sot_can_share(SotSharing *sharing, const SotWorker *worker, const SotHost *host, int threads);

/* Takes a round of turns, or none, and advances the region's slots. Gives the fuel used. */
i64 sot_share_turns(SotSharing *sharing, const SotWorker *worker, const SotHost *host, int threads);

#endif
