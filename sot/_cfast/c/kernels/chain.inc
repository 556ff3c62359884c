/* Runs a chain over `tiles` tiles of UNROLL values of type UNIT (a vector, or one T), from
 * element `start`. The accumulator lives in registers from the first link to the last. */
#define EACH _Pragma("GCC unroll 16") for (int u = 0; u < UNROLL; u++)
#define MEMORY(lane) ((UNIT *)((lane)->at + start * (lane)->advance))
#define SPLAT(lane) UNIT_SPLAT(*(const T *)(lane)->at)

/* Each outer operation, of the accumulator `a` and an operand `x`. */
#define LOAD(a, x) (x)
#define ADD(a, x) ((a) + (x))
#define SUBTRACT(a, x) ((a) - (x))
#define SUBTRACT_FROM(a, x) ((x) - (a))
#define MULTIPLY(a, x) ((a) * (x))
#define DIVIDE(a, x) ((a) / (x))
#define DIVIDE_INTO(a, x) ((x) / (a))
#define GATE(a, x) UNIT_ONLY_IF((x) > 0, a)
#define GATE_OF(a, x) GATE(x, a)

#define ON_LANE(OUTER)                                                        \
    case SOT_##OUTER:                                                         \
        if (lane->step) EACH sum[u] = OUTER(sum[u], memory[u]);               \
        else { UNIT x = SPLAT(lane); EACH sum[u] = OUTER(sum[u], x); }        \
        break;

#define ON_PAIR(OUTER, INNER)                                                 \
    case SOT_PAIRED(SOT_##OUTER, SOT_##INNER): {                              \
        const SotLane *other = &lanes[link->other_lane];                      \
        const UNIT *more = MEMORY(other);                                     \
        if (lane->step && other->step) {                                      \
            EACH sum[u] = OUTER(sum[u], INNER(memory[u], more[u]));           \
        } else if (lane->step) {                                              \
            UNIT y = SPLAT(other);                                            \
            EACH sum[u] = OUTER(sum[u], INNER(memory[u], y));                 \
        } else {                                                              \
            UNIT x = SPLAT(lane), y = SPLAT(other);                           \
            if (other->step) EACH sum[u] = OUTER(sum[u], INNER(x, more[u]));  \
            else EACH sum[u] = OUTER(sum[u], INNER(x, y));                    \
        }                                                                     \
        break;                                                                \
    }
#define ON_PAIRS(OUTER) ON_PAIR(OUTER, ADD) ON_PAIR(OUTER, SUBTRACT) ON_PAIR(OUTER, MULTIPLY)

TARGET static void TILE_NAME(const SotChain *chain, const SotLane *lanes, intptr_t start,
                             intptr_t tiles, bool prefetch) {
    enum { TILE_BYTES = UNROLL * sizeof(UNIT) };
    const SotLink *const first = chain->links, *const end = first + chain->length;
    /* Each link fetches its share of a later tile, so that memory is busy while we compute. */
    const intptr_t share = TILE_BYTES > 256 && prefetch ? TILE_BYTES / chain->length + 1 : 0;
    const char *streams[SOT_STREAMS];
    for (int i = 0; share && i < SOT_STREAMS; i++)
        streams[i] = lanes[chain->streams[i]].at + SOT_PREFETCH_BYTES;
    UNIT sum[UNROLL];
    EACH sum[u] = (UNIT){0};
    for (; tiles; tiles--, start += TILE_BYTES / sizeof(T)) {
        intptr_t fetched = start * sizeof(T), wanted = fetched;
        const intptr_t tile_end = fetched + TILE_BYTES;
        for (const SotLink *link = first; link < end; link++) {
            if (share)
                for (wanted += share; fetched < wanted && fetched < tile_end; fetched += 64)
                    for (int i = 0; i < SOT_STREAMS; i++) __builtin_prefetch(streams[i] + fetched);
            const SotLane *lane = &lanes[link->lane];
            UNIT *memory = MEMORY(lane);
            switch (link->code) {
                ON_LANE(LOAD) ON_LANE(ADD) ON_LANE(SUBTRACT) ON_LANE(SUBTRACT_FROM)
                ON_LANE(MULTIPLY) ON_LANE(DIVIDE) ON_LANE(DIVIDE_INTO) ON_LANE(GATE) ON_LANE(GATE_OF)
                ON_PAIRS(LOAD) ON_PAIRS(ADD) ON_PAIRS(SUBTRACT) ON_PAIRS(MULTIPLY)
            case SOT_STORE: EACH memory[u] = sum[u]; break;
            case SOT_NEGATE: EACH sum[u] = -sum[u]; break;
            case SOT_ABSOLUTE: EACH sum[u] = UNIT_ABSOLUTE(sum[u]); break;
            case SOT_SQUARE: EACH sum[u] = sum[u] * sum[u]; break;
            case SOT_SQRT: EACH sum[u] = UNIT_SQRT(sum[u]); break;
            case SOT_RECTIFY: EACH sum[u] = UNIT_ONLY_IF((sum[u] <= 0) == 0, sum[u]); break;
            default: __builtin_unreachable();
            }
        }
    }
}

#undef TILE_NAME
#undef UNROLL
