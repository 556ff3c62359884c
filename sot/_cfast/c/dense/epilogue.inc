/* Runs an epilogue on a tile of sums, with the bits of the separate elementwise operations. */

/* GELU is a long chain of operations that wait for each other, so three are interleaved. */
#if defined(__x86_64__) && !defined(__clang__)
__attribute__((optimize("schedule-insns", "sched-pressure", "fp-contract=off")))
#endif
TARGET __attribute__((noinline)) static void F(gelu_of_three)(V *values) {
    const V a = F(gelu)(values[0]), b = F(gelu)(values[1]), c = F(gelu)(values[2]);
    values[0] = a, values[1] = b, values[2] = c;
}

/* The activations that are too long to repeat for each register. */
TARGET __attribute__((noinline)) static void F(activate_all)(Move move, V *values, const V *saved,
                                                             int count) {
#define ACTIVATE_ALL(NAME, name, kept)                                                         \
    case SOT_##NAME:                                                                           \
        if (move.action == DO_ACTIVATE)                                                        \
            for (int i = 0; i < count; i++) values[i] = F(name)(values[i]);                    \
        else                                                                                   \
            for (int i = 0; i < count; i++) values[i] = F(name##_gradient)(values[i], saved[i]); \
        break;
    if (move.action == DO_ACTIVATE && move.activation == SOT_GELU)
        for (; count >= 3; count -= 3, values += 3) F(gelu_of_three)(values);
    switch (move.activation) { SOT_EACH_ACTIVATION(ACTIVATE_ALL) }
}

/* Only `last_bytes` of the last vector of each row count. Where rows share a place, the first
 * is what is stored. */
INLINE void F(run_steps)(const Epilogue *epilogue, V x[][TILE_VECTORS], const intptr_t *place,
                         intptr_t offset, const int rows, const int vectors, intptr_t last_bytes) {
    V spilled[2][SLIDING_PIXELS * TILE_VECTORS];
#define ALL EACH(i, rows) EACH(j, vectors)
#define ADDRESS(i) (at + place[i] * row_stride + j * VECTOR_BYTES)
#define OPERAND READ(ADDRESS(i))
#define SCALAR SPLAT(ITEM(lane->at))
#define BY_COLUMN(operator, value)                                                             \
    EACH(j, vectors) {                                                                         \
        const V operand = value;                                                               \
        EACH(i, rows) x[i][j] operator operand;                                                \
    }
    for (const Move *move = epilogue->moves;; move++) {
        const Lane *lane = &epilogue->lanes[move->lane];
        const intptr_t row_stride = lane->row_stride;
        char *const at = lane->at + offset;
        switch ((Action)move->action) {
        case DO_STORE:
        case DO_LAST_STORE:
            ALL {
                if (IS_WHOLE) AT(ADDRESS(rows - 1 - i)) = x[rows - 1 - i][j];
                else F(store)(ADDRESS(rows - 1 - i), x[rows - 1 - i][j], last_bytes);
            }
            if (move->action == DO_LAST_STORE) return;
            break;
        case DO_ADD: ALL x[i][j] += OPERAND; break;
        case DO_SUBTRACT: ALL x[i][j] -= OPERAND; break;
        case DO_MULTIPLY: ALL x[i][j] *= OPERAND; break;
        case DO_DIVIDE: ALL x[i][j] /= OPERAND; break;
        case DO_ADD_ROW: BY_COLUMN(+=, READ(at + j * VECTOR_BYTES)) break;
        case DO_MULTIPLY_ROW: BY_COLUMN(*=, READ(at + j * VECTOR_BYTES)) break;
        case DO_ADD_SCALAR: BY_COLUMN(+=, SCALAR) break;
        case DO_SUBTRACT_SCALAR: BY_COLUMN(-=, SCALAR) break;
        case DO_MULTIPLY_SCALAR: BY_COLUMN(*=, SCALAR) break;
        case DO_DIVIDE_SCALAR: BY_COLUMN(/=, SCALAR) break;
        case DO_RELU: ALL x[i][j] = F(relu)(x[i][j]); break;
        case DO_RELU6: ALL x[i][j] = F(relu6)(x[i][j]); break;
        case DO_HARDSWISH: ALL x[i][j] = F(hardswish)(x[i][j]); break;
        case DO_RELU_GRADIENT: ALL x[i][j] = F(relu_gradient)(x[i][j], OPERAND); break;
        case DO_ACTIVATE:
        case DO_GRADIENT:
        case DO_GRADIENT_OF_SCALAR:
            if (move->action == DO_GRADIENT) ALL spilled[1][i * vectors + j] = OPERAND;
            if (move->action == DO_GRADIENT_OF_SCALAR) ALL spilled[1][i * vectors + j] = SCALAR;
            ALL spilled[0][i * vectors + j] = x[i][j];
            F(activate_all)(*move, spilled[0], spilled[1], rows * vectors);
            ALL x[i][j] = spilled[0][i * vectors + j];
            break;
        default: __builtin_unreachable();
        }
    }
}

/* The same for whole vectors. It must call no function, or GCC keeps the sums in memory. */
INLINE void F(run_usual)(const Usual *usual, V x[][TILE_VECTORS], const intptr_t *place,
                         intptr_t offset, const int rows, const int vectors) {
#define IF_THERE(lane, operator)                                                               \
    if (usual->lane)                                                                           \
        BY_COLUMN(operator, usual->lane->is_scalar                                             \
                                ? SPLAT(ITEM(usual->lane->at))                                 \
                                : (V)AT(usual->lane->at + offset + j * VECTOR_BYTES))
    IF_THERE(bias, +=) IF_THERE(scale, *=) IF_THERE(shift, +=)
    if (usual->residual.at) {
        const char *const at = usual->residual.at + offset;
        const intptr_t row_stride = usual->residual.row_stride;
        ALL x[i][j] += AT(ADDRESS(i));
    }
    const Action action = usual->activation;
    if (action == DO_RELU) ALL x[i][j] = F(relu)(x[i][j]);
    else if (action == DO_RELU6) ALL x[i][j] = F(relu6)(x[i][j]);
    else if (action == DO_HARDSWISH) ALL x[i][j] = F(hardswish)(x[i][j]);
    IF_THERE(later_scale, *=) IF_THERE(later_shift, +=)
    char *const at = usual->result.at + offset;
    const intptr_t row_stride = usual->result.row_stride;
    ALL AT(ADDRESS(rows - 1 - i)) = x[rows - 1 - i][j];
}
