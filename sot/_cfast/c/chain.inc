/* Runs a chain over `tiles` tiles of UNROLL values of type UNIT (a vector, or one T), from
 * element `start`. The accumulator lives in registers from the first link to the last. */
#define EACH _Pragma("GCC unroll 16") for (int u = 0; u < UNROLL; u++)
#define WITH_OPERAND(expression)                                     \
    if (lane->step) {                                                \
        EACH { UNIT x = memory[u]; sum[u] = (expression); }          \
    } else {                                                         \
        UNIT x = UNIT_SPLAT(*(const T *)memory);                     \
        EACH sum[u] = (expression);                                  \
    }                                                                \
    break

TARGET static void TILE_NAME(const SotLink *links, int length, const SotLane *lanes,
                             intptr_t start, intptr_t tiles) {
    UNIT sum[UNROLL];
    EACH sum[u] = (UNIT){0};
    for (; tiles; tiles--, start += UNROLL * sizeof(UNIT) / sizeof(T)) {
        for (const SotLink *link = links; link < links + length; link++) {
            const SotLane *lane = &lanes[link->lane];
            UNIT *memory = (UNIT *)(lane->at + start * lane->advance);
            switch ((SotLinkCode)link->code) {
            case SOT_LOAD: WITH_OPERAND(x);
            case SOT_ADD: WITH_OPERAND(sum[u] + x);
            case SOT_SUBTRACT: WITH_OPERAND(sum[u] - x);
            case SOT_SUBTRACT_FROM: WITH_OPERAND(x - sum[u]);
            case SOT_MULTIPLY: WITH_OPERAND(sum[u] * x);
            case SOT_DIVIDE: WITH_OPERAND(sum[u] / x);
            case SOT_DIVIDE_INTO: WITH_OPERAND(x / sum[u]);
            case SOT_STORE: EACH memory[u] = sum[u]; break;
            case SOT_NEGATE: EACH sum[u] = -sum[u]; break;
            case SOT_ABSOLUTE: EACH sum[u] = UNIT_ABSOLUTE(sum[u]); break;
            case SOT_SQUARE: EACH sum[u] = sum[u] * sum[u]; break;
            case SOT_SQRT: EACH sum[u] = UNIT_SQRT(sum[u]); break;
            default: __builtin_unreachable();
            }
        }
    }
}

#undef WITH_OPERAND
#undef EACH
#undef TILE_NAME
#undef UNROLL
