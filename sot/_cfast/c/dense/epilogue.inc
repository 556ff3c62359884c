/* Runs an epilogue on a tile of sums, with the bits of the separate elementwise operations. */

/* The activations that are too long to repeat for each register. */
TARGET __attribute__((noinline)) static void F(activate_all)(const Step *step, V *values,
                                                             const V *saved, int count) {
#define ACTIVATE_ALL(NAME, name, kept)                                                         \
    case SOT_##NAME:                                                                           \
        if (step->code == STEP_ACTIVATE)                                                       \
            for (int i = 0; i < count; i++) values[i] = F(name)(values[i]);                    \
        else                                                                                   \
            for (int i = 0; i < count; i++) values[i] = F(name##_gradient)(values[i], saved[i]); \
        break;
    switch (step->activation) { SOT_EACH_ACTIVATION(ACTIVATE_ALL) }
}

/* Only `last_bytes` of the last vector of each row count. */
INLINE void F(run_steps)(const Epilogue *epilogue, V x[TILE_ROWS][TILE_VECTORS],
                         const intptr_t *place, intptr_t offset, const int vectors,
                         intptr_t last_bytes) {
    V spilled[2][TILE_ROWS * TILE_VECTORS];
#define ALL EACH(i, TILE_ROWS) EACH(j, vectors)
#define ADDRESS (at + place[i] * row_stride + j * VECTOR_BYTES)
#define OPERAND READ(ADDRESS)
#define BY_COLUMN(operator)                                                                    \
    EACH(j, vectors) {                                                                         \
        const V operand = READ(at + j * VECTOR_BYTES);                                          \
        EACH(i, TILE_ROWS) x[i][j] operator operand;                                           \
    }
    for (const Step *step = epilogue->steps, *end = step + epilogue->step_count; step < end;
         step++) {
        const Lane *lane = &epilogue->lanes[step->lane];
        const intptr_t row_stride = lane->row_stride;
        char *at = lane->at + offset;
        if (lane->is_scalar) {
            EACH(j, vectors) spilled[0][j] = SPLAT(ITEM(lane->at));
            at = (char *)spilled[0];
        }
        if (step->code == STEP_STORE) ALL {
            if (IS_WHOLE) AT(ADDRESS) = x[i][j];
            else F(store)(ADDRESS, x[i][j], last_bytes);
        }
        else if (step->code == STEP_ADD && !row_stride) BY_COLUMN(+=)
        else if (step->code == STEP_MULTIPLY && !row_stride) BY_COLUMN(*=)
        else if (step->code == STEP_ADD) ALL x[i][j] += OPERAND;
        else if (step->code == STEP_MULTIPLY) ALL x[i][j] *= OPERAND;
        else if (step->code == STEP_SUBTRACT) ALL x[i][j] -= OPERAND;
        else if (step->code == STEP_DIVIDE) ALL x[i][j] /= OPERAND;
        else if (step->code == STEP_ACTIVATE && step->activation == SOT_RELU)
            ALL x[i][j] = F(relu)(x[i][j]);
        else if (step->code == STEP_ACTIVATE && step->activation == SOT_RELU6)
            ALL x[i][j] = F(relu6)(x[i][j]);
        else if (step->activation == SOT_RELU) ALL x[i][j] = F(relu_gradient)(x[i][j], OPERAND);
        else {
            if (step->code == STEP_GRADIENT) ALL spilled[1][i * vectors + j] = OPERAND;
            ALL spilled[0][i * vectors + j] = x[i][j];
            F(activate_all)(step, spilled[0], spilled[1], TILE_ROWS * vectors);
            ALL x[i][j] = spilled[0][i * vectors + j];
        }
    }
}
