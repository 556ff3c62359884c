#include "turns.h"

#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Seconds: */
#define BETWEEN_ASKS 50e-6
#define WORTH_A_THREAD 30e-6
#define ROUND 2e-3
#define BETWEEN_LOOKS 5e-3
#define LEEWAY 300e-6 /* that rounds may lose before a rest, and the most that they put by */
#define LONGEST_REST 1.0

#define LONGEST_STRIDE 4096
#define CHUNKS_PER_THREAD 24
#define FEWEST_TURNS_PER_THREAD 8 /* in a round, or uneven ones would leave threads idle */
#define BYTES_PER_THREAD (1 << 19) /* of the backups and the log, so that they stay in the cache */
#define MOST_BYTES (1 << 25)
#define DONE 2 /* the worker's exit at the end of its chunk */

bool sot_shares_eagerly;

typedef struct {
    const SotSharing *sharing;
    const SotWorker *worker;
    const SotHost *host;
    const SotFootprint *prints;
    i64 turns, backup_bytes; /* the second is for one turn */
    char *backup;
    Slot *log;
    double began, last_look;
    int chunks;
    atomic_int next_chunk, first_failure, busy_threads;
    _Atomic i64 fuel, useful_ns;
} Round;

typedef struct {
    Run run;
    Round *round;
    int chunk, thread;
    i64 fuel;
} Hand; /* one thread's part in a round */

static i64 first_turn(const Round *round, int chunk) { return round->turns * chunk / round->chunks; }

static double cpu_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* When to share */

void sot_hasten_sharing(SotSharing *sharing, Slot *slots, double now) {
    i64 *const wait = &slots[sharing->wait].i;
    if (*wait > LONGEST_STRIDE) {
        *wait = 0;
    } else if (slots[sharing->stamp].d != 0 && now - slots[sharing->stamp].d > 4 * BETWEEN_ASKS) {
        sharing->stride = sharing->stride > *wait ? sharing->stride - *wait : 1;
        *wait = 0;
    }
}

int sot_threads_for_turns(SotSharing *sharing, Run *run, const SotPool *pool) {
    Slot *const slots = run->slots;
    const i64 length = slots[sharing->length].i, left = length - slots[sharing->counter].i;
    const double now = sot_seconds(), since = now - slots[sharing->stamp].d;
    const bool is_timed = slots[sharing->stamp].d != 0 && sharing->stride;
    if (is_timed) sharing->pace = since / sharing->stride;
    const double stride = is_timed ? BETWEEN_ASKS / sharing->pace : sharing->stride;
    sharing->stride = fmax(1, fmin(stride, least(4 * sharing->stride, LONGEST_STRIDE)));
    slots[sharing->wait].i = sharing->stride, slots[sharing->stamp].d = now;
    if (run->watched & SOT_FP_UNDERFLOW) return 1; /* which adding up a log would not show */
    if (sot_shares_eagerly) return slots[sharing->wait].i = 2, pool->threads_for(INTPTR_MAX, left);
    if (now < sharing->rests_until || !(is_timed || sharing->is_paying)) return 1;

    const int threads = pool->threads_for(INTPTR_MAX, fmin(left, left * sharing->pace / WORTH_A_THREAD));
    if (threads == 1 && length * sharing->pace > 4 * WORTH_A_THREAD && left < sharing->stride)
        slots[sharing->wait].i = left, slots[sharing->stamp].d = 0; /* as the loop next begins */
    return threads;
}

static void rest(SotSharing *sharing, double lost) {
    sharing->rest = fmin(2 * sharing->rest + BETWEEN_ASKS, LONGEST_REST);
    sharing->rests_until = sot_seconds() + fmax(sharing->rest, 40 * lost);
    sharing->balance = 0, sharing->is_paying = false;
}

static void keep_account(SotSharing *sharing, double saved) {
    sharing->balance = fmin(sharing->balance + saved, 10 * LEEWAY);
    sharing->is_paying = true;
    if (sharing->balance > LEEWAY) sharing->rest = 0;
    if (sharing->balance < -LEEWAY) rest(sharing, -sharing->balance);
}

/* Planning a round */

static void copy_slots(const SotSharing *sharing, const SotWorker *worker, const Run *region, Slot *to) {
    const int shared = sharing->region_slots;
    memcpy(to, region->slots, shared * sizeof(Slot));
    memcpy(to + shared, worker->slots + shared, (worker->slot_count - shared) * sizeof(Slot));
}

static i64 run_worker(const SotWorker *worker, Run *run) {
    SotNative native = worker->native;
    return sot_run_program(worker->program, 0, run, &native);
}

/* Gives how many turns the round can take, with their footprints. */
static i64 plan(SotSharing *sharing, const SotWorker *worker, const SotHost *host, int threads,
                SotFootprint *prints, i64 *backup_bytes) {
    Slot *const slots = malloc(worker->slot_count * sizeof(Slot));
    if (!slots) return 0;
    copy_slots(sharing, worker, host->run, slots);
    Run survey = {slots, .watched = host->run->watched};
    bool is_clear = run_worker(worker, &survey) == DONE;
    for (int i = 0; is_clear && i < worker->access_count; i++) {
        prints[i].home = host->find_home(host->run, slots[worker->accesses[i].base].i);
        is_clear = prints[i].home.low < prints[i].home.high;
    }
    const i64 left = slots[sharing->length].i - slots[sharing->counter].i;
    const i64 fewest = FEWEST_TURNS_PER_THREAD * threads;
    i64 turns = fmin(fmax(threads * ROUND / (sharing->pace + 1e-9), fewest), 1 << 20);
    if (sot_shares_eagerly) turns = 3 * fewest;
    if (left < turns + turns / 2) turns = left;
    /* Fewer turns may be independent, as when a later one writes the row that they all read. */
    for (int tries = 0; is_clear && tries < 3 && turns >= threads; tries++, turns /= 2) {
        double bytes = 0;
        for (int i = 0; i < worker->access_count; i++) {
            sot_find_footprint(&worker->accesses[i], slots, turns, &prints[i]);
            bytes += prints[i].writes ? prints[i].bytes : 0;
        }
        if (!sot_are_independent(prints, worker->access_count, turns)) continue;
        *backup_bytes = bytes;
        bytes += 2 * sizeof(Slot) * worker->carried_count;
        free(slots);
        return fmin(turns, fmin(fmax(threads * BYTES_PER_THREAD / bytes, fewest), MOST_BYTES / bytes));
    }
    free(slots);
    return 0;
}

bool sot_can_share(SotSharing *sharing, const SotWorker *worker, const SotHost *host, int threads) {
    SotFootprint prints[worker->access_count + 1];
    i64 bytes;
    const bool can = plan(sharing, worker, host, threads, prints, &bytes) > 1;
    if (!can) rest(sharing, 0);
    return can;
}

/* One thread's part */

static void fail(Round *round, int chunk) {
    int first = round->first_failure;
    while (chunk < first && !atomic_compare_exchange_weak(&round->first_failure, &first, chunk)) {}
}

static void look_up(Round *round) {
    const double now = sot_seconds();
    if (now - round->last_look < BETWEEN_LOOKS) return;
    round->last_look = now;
    if (round->host->must_stop(round->host->run, now - round->began)) fail(round, 0);
}

/* A chunk that the serial loop would not have reached need not ever end. */
static i64 poll(Run *run, i64 fuel) {
    Hand *hand = (Hand *)run;
    hand->fuel += SOT_FUEL - fuel;
    if (!hand->thread) look_up(hand->round);
    return hand->round->first_failure <= hand->chunk ? -1 : SOT_FUEL;
}

static i64 serve(Run *run, i64 number) {
    const Round *round = ((Hand *)run)->round;
    const i64 elements = sot_run_pass(round->worker->passes[number], run, round->host->runner);
    return elements < 0 || elements > SOT_LARGE_PASS ? -1 : SOT_SERVICE_FUEL + elements / 4;
}

static i64 grow(Run *run, i64 index, i64 size) {
    Block *block = &run->blocks[index];
    if (size > MOST_BYTES) return -1;
    free(block->data);
    size = (size + size / 4 + 4096) / 64 * 64;
    block->data = aligned_alloc(64, size), block->capacity = block->data ? size : -2;
    return block->data ? 0 : -1;
}

static void copy_chunk(const Round *round, int chunk, __typeof__(sot_back_up) *copy) {
    const i64 first = first_turn(round, chunk), end = first_turn(round, chunk + 1);
    char *backup = round->backup + first * round->backup_bytes;
    for (int i = 0; i < round->worker->access_count; i++)
        if (round->prints[i].writes) backup = copy(&round->prints[i], first, end, backup);
}

static bool run_chunk(Hand *hand) {
    const Round *round = hand->round;
    const SotWorker *worker = round->worker;
    const Slot *const start = round->host->run->slots;
    const i64 first = first_turn(round, hand->chunk), counter = start[round->sharing->counter].i;
    Slot *const slots = hand->run.slots;
    for (const SotCarried *each = worker->carried; each < worker->carried + worker->carried_count; each++)
        if (each->kind == SOT_COUNTS) slots[each->slot].i = (u64)start[each->slot].i + first;
    slots[worker->end].i = counter + first_turn(round, hand->chunk + 1);
    slots[worker->log].i = (i64)(round->log + 2 * worker->carried_count * first);
    sot_clear_errors();
    hand->run.fuel = SOT_FUEL;
    const bool is_done = run_worker(worker, &hand->run) == DONE;
    hand->fuel += SOT_FUEL - hand->run.fuel;
    return is_done;
}

static void take_chunks(Hand *hand) {
    Round *round = hand->round;
    const double began = sot_seconds(), cpu_began = cpu_seconds();
    double useful = 0;
    while (round->first_failure == round->chunks && (hand->chunk = round->next_chunk++) < round->chunks) {
        copy_chunk(round, hand->chunk, sot_back_up);
        const double start = sot_seconds();
        if (!run_chunk(hand)) fail(round, hand->chunk);
        useful += sot_seconds() - start;
    }
    /* On a busy machine the thread may have been set aside for some of that time. */
    useful *= fmin((cpu_seconds() - cpu_began) / (sot_seconds() - began), 1);
    round->useful_ns += (i64)(1e9 * useful);
    round->fuel += hand->fuel;
}

static void take_part(void *context, int task, int thread) {
    Round *round = context;
    const Run *region = round->host->run;
    Hand hand = {{malloc(round->worker->slot_count * sizeof(Slot))}, round, .thread = thread};
    round->busy_threads++;
    if (hand.run.slots && round->next_chunk < round->chunks) {
        copy_slots(round->sharing, round->worker, region, hand.run.slots);
        sot_begin_run(&hand.run, region->watched, region->errors_may_raise);
        hand.run.poll = poll, hand.run.serve = serve, hand.run.grow = grow;
        for (int i = 0; i < 64; i++) hand.run.blocks[i].capacity = -2;
        take_chunks(&hand);
        for (int i = 0; i < 64; i++) free(hand.run.blocks[i].data);
    }
    free(hand.run.slots);
    round->busy_threads--;
    /* Only this thread sees signals, and another's turn may be long. */
    for (int spins = 0; !thread && round->busy_threads; spins++) {
        look_up(round);
        if (spins > 200) sched_yield();
    }
}

/* After the round */

/* Adds one chunk's logs to the carried values. False where the serial loop may have to leave. */
static bool replay(const Round *round, int chunk, Slot *values) {
    const int count = round->worker->carried_count;
    const i64 turns = first_turn(round, chunk + 1) - first_turn(round, chunk);
    bool is_sound = true;
    for (int i = 0; i < count; i++) {
        const Slot *entry = round->log + 2 * (count * first_turn(round, chunk) + i);
        const Slot *const end = entry + 2 * count * turns;
        Slot value = values[i];
        switch (round->worker->carried[i].kind) {
        case SOT_COUNTS:
            is_sound &= !__builtin_add_overflow(value.i, turns, &value.i);
            break;
        case SOT_ADDS_INTS:
            for (; entry < end; entry += 2 * count)
                is_sound &= !__builtin_add_overflow(value.i, entry->i, &value.i);
            break;
        case SOT_ADDS_DOUBLES:
            for (; entry < end; entry += 2 * count) value.d += entry->d;
            is_sound &= isfinite(value.d) != 0;
            break;
        case SOT_ADDS_FLOATS:
            for (; entry < end; entry += 2 * count) value.f += entry->f;
            is_sound &= isfinite(value.f) != 0;
            break;
        case SOT_KEEPS_LAST:
            for (; entry < end; entry += 2 * count) value = entry[1].i ? entry[0] : value;
        }
        values[i] = value;
    }
    return is_sound;
}

/* Keeps the chunks before the first that failed, and undoes the rest. Gives the turns kept. */
static i64 settle(const Round *round) {
    const SotWorker *worker = round->worker;
    const int begun = least(round->next_chunk, round->chunks);
    Slot *const slots = round->host->run->slots, values[worker->carried_count];
    int kept = 0;
    for (int i = 0; i < worker->carried_count; i++) values[i] = slots[worker->carried[i].slot];
    for (; kept < least(round->first_failure, begun) && replay(round, kept, values); kept++)
        for (int i = 0; i < worker->carried_count; i++) slots[worker->carried[i].slot] = values[i];
    for (int chunk = kept; chunk < begun; chunk++) copy_chunk(round, chunk, sot_restore);
    sot_clear_errors();
    return first_turn(round, kept);
}

i64 sot_share_turns(SotSharing *sharing, const SotWorker *worker, const SotHost *host, int threads) {
    SotFootprint prints[worker->access_count + 1];
    Round round = {sharing, worker, host, prints};
    round.began = round.last_look = sot_seconds();
    round.turns = plan(sharing, worker, host, threads, prints, &round.backup_bytes);
    const i64 log_slots = 2 * worker->carried_count * round.turns;
    if (round.turns < 2 || !(round.log = malloc(log_slots * sizeof(Slot) + round.turns * round.backup_bytes))) {
        rest(sharing, sot_seconds() - round.began);
        return 0;
    }
    round.backup = (char *)(round.log + log_slots);
    round.chunks = fmin(threads * CHUNKS_PER_THREAD, threads + round.turns * sharing->pace / 4e-6);
    round.chunks = least(sot_shares_eagerly ? 3 * threads : round.chunks, round.turns);
    round.first_failure = round.chunks;
    host->pool->parallel(take_part, &round, threads, threads);
    const i64 turns = settle(&round);
    free(round.log);

    Slot *const slots = host->run->slots;
    const double useful = 1e-9 * round.useful_ns * turns / round.turns;
    keep_account(sharing, useful - (sot_seconds() - round.began));
    sharing->shared_turns += turns, slots[sharing->stamp].d = 0;
    host->run->laps += sharing->counts_laps ? turns - 1 : 0; /* the top is passed once more */
    if (turns == round.turns) sharing->pace = useful / turns, slots[sharing->wait].i = 0;
    else slots[sharing->wait].i = least(first_turn(&round, 1) + 2, LONGEST_STRIDE); /* past the exit */
    return round.fuel;
}
