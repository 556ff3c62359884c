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

INLINE void F(finish_tile)(const Epilogue *epilogue, const char *sums, const intptr_t *place,
                           intptr_t offset, const int vectors, intptr_t bytes) {
    V x[TILE_ROWS][TILE_VECTORS], spilled[2][TILE_ROWS * TILE_VECTORS];
    EACH(i, TILE_ROWS) EACH(j, vectors) x[i][j] = AT(sums + i * PANEL + j * VECTOR_BYTES);
#define ALL EACH(i, TILE_ROWS) EACH(j, vectors)
#define ADDRESS (at + place[i] * row_stride + j * VECTOR_BYTES)
#define OPERAND (vectors > 1 ? (V)AT(ADDRESS) : F(load)(ADDRESS, bytes))
#define BY_COLUMN(operator)                                                                    \
    EACH(j, vectors) {                                                                         \
        const V operand = F(load)(at + j * VECTOR_BYTES, bytes);                               \
        EACH(i, TILE_ROWS) x[i][j] operator operand;                                           \
    }
    for (const Step *step = epilogue->steps, *end = step + epilogue->step_count; step < end; step++) {
        const Lane *lane = &epilogue->lanes[step->lane];
        const intptr_t row_stride = lane->row_stride;
        char *at = lane->at + offset;
        if (lane->is_scalar) {
            EACH(j, vectors) spilled[0][j] = SPLAT(ITEM(lane->at));
            at = (char *)spilled[0];
        }
        if (step->code == STEP_STORE && vectors > 1) ALL AT(ADDRESS) = x[i][j];
        else if (step->code == STEP_STORE) ALL F(store)(ADDRESS, x[i][j], bytes);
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

/* Apart, so that a short epilogue does not pay for setting up all three. */
#define DEFINE_FINISH(name, vectors, bytes)                                                    \
    TARGET __attribute__((noinline)) static void F(name)(const Epilogue *epilogue, const char *sums, \
                                                         const intptr_t *places, intptr_t offset, \
                                                         intptr_t left) {                      \
        F(finish_tile)(epilogue, sums, places, offset, vectors, bytes);                        \
    }
DEFINE_FINISH(finish_wide, TILE_VECTORS, VECTOR_BYTES)
DEFINE_FINISH(finish_pair, 2, VECTOR_BYTES)
DEFINE_FINISH(finish_narrow, 1, left)

/* A short tile repeats its last row, so that no step need ask which rows there are. */
TARGET static void F(finish)(const Epilogue *epilogue, const char *sums, const intptr_t *places,
                             intptr_t rows, intptr_t offset, intptr_t bytes) {
    enum { WIDE = TILE_VECTORS * VECTOR_BYTES, PAIR = 2 * VECTOR_BYTES };
    _Alignas(64) char last_sums[TILE_ROWS * PANEL];
    intptr_t last_places[TILE_ROWS];
    for (; rows > 0; rows -= TILE_ROWS, places += TILE_ROWS, sums += TILE_ROWS * PANEL) {
        if (rows < TILE_ROWS) {
            EACH(i, TILE_ROWS) {
                const intptr_t row = i < rows ? i : rows - 1;
                last_places[i] = places[row];
                EACH(j, PANEL / VECTOR_BYTES)
                    AT(last_sums + i * PANEL + j * VECTOR_BYTES) = AT(sums + row * PANEL + j * VECTOR_BYTES);
            }
            sums = last_sums, places = last_places;
        }
        intptr_t done = 0;
        for (; done + WIDE <= bytes; done += WIDE)
            F(finish_wide)(epilogue, sums + done, places, offset + done, WIDE);
        for (; TILE_VECTORS > 2 && done + PAIR <= bytes; done += PAIR)
            F(finish_pair)(epilogue, sums + done, places, offset + done, PAIR);
        for (; done < bytes; done += VECTOR_BYTES)
            F(finish_narrow)(epilogue, sums + done, places, offset + done, bytes - done);
    }
}
