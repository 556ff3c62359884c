/* The mean of a row (or 0, if it is not to be centred), and 1 / its deviation from that. */
INLINE void F(row_moments)(const T *x, intptr_t width, bool centred, T epsilon, T *mean,
                           T *inverse) {
    double total = 0, squares = 0;
    for (intptr_t start = 0; centred && start < width; start += LONGEST_SUM) {
        V sum = {0};
        EACH_VECTOR(min(LONGEST_SUM, width - start), sum += F(load)(x + start + at, n));
        total += F(sum_of_lanes)(sum);
    }
    const T centre = *mean = total / width;
    for (intptr_t start = 0; start < width; start += LONGEST_SUM) {
        V sum = {0};
        EACH_VECTOR(min(LONGEST_SUM, width - start), {
            const V deviation = F(load_or)(x + start + at, n, centre) - centre;
            sum += deviation * deviation;
        });
        squares += F(sum_of_lanes)(sum);
    }
    *inverse = 1 / sqrt(squares / width + epsilon);
}

/* Those of a few rows, whose folds and divisions then overlap. */
TARGET static void F(moments)(const SotCall *call, intptr_t start, intptr_t rows, T *means,
                              T *inverses) {
    const intptr_t width = LENGTH(0, 1);
    for (intptr_t row = 0; row < rows; row++)
        F(row_moments)(DATA(T, 0) + (start + row) * width, width, call->options[0], *DATA(T, 1),
                       &means[row], &inverses[row]);
}

RANGE(layer_norm) {
    const intptr_t width = LENGTH(0, 1);
    const T *weight = DATA(T, 2), *bias = DATA(T, 3);
    for (intptr_t start = first; start < end; start += ROWS_AT_ONCE) {
        const intptr_t rows = min(ROWS_AT_ONCE, end - start);
        T means[ROWS_AT_ONCE], inverses[ROWS_AT_ONCE];
        F(moments)(call, start, rows, means, inverses);
        for (intptr_t row = 0; row < rows; row++) {
            const T *x = DATA(T, 0) + (start + row) * width;
            const T mean = means[row], inverse = inverses[row];
            T *out = DATA(T, 4) + (start + row) * width;
            EACH_VECTOR(width, {
                const V unit = (F(load)(x + at, n) - mean) * inverse;
                F(store)(out + at, n, unit * F(load)(weight + at, n) + F(load)(bias + at, n));
            });
        }
    }
}

#define ADD_TO(sums, value) F(store)((sums) + at, n, F(load)((sums) + at, n) + (value))

INLINE void F(row_gradient)(const SotCall *call, intptr_t row, T mean, T inverse, T *sums) {
    const intptr_t width = LENGTH(0, 1);
    const T *x = DATA(T, 0) + row * width, *weight = DATA(T, 2), *g = DATA(T, 3) + row * width;
    T *out = DATA(T, 4) + row * width;
    V plain = {0}, weighted = {0};
    EACH_VECTOR(width, {
        const V unit = (F(load_or)(x + at, n, mean) - mean) * inverse, own = F(load)(g + at, n);
        const V scaled = own * F(load)(weight + at, n);
        plain += scaled;
        weighted += scaled * unit;
        ADD_TO(sums, own);
        ADD_TO(sums + width, own * unit);
    });
    const T offset = call->options[0] ? F(sum_of_lanes)(plain) / width : 0;
    const T slope = F(sum_of_lanes)(weighted) / width * inverse;
    EACH_VECTOR(width, {
        const V scaled = F(load)(g + at, n) * F(load)(weight + at, n);
        F(store)(out + at, n, (scaled - offset - (F(load)(x + at, n) - mean) * slope) * inverse);
    });
}

/* Runs its body on each group of `rows` rows from `start`, with the `sums` of the group's chunk. */
#define EACH_GROUP(...)                                                                         \
    const Chunks *chunks = shared;                                                              \
    const intptr_t width = LENGTH(0, 1);                                                        \
    for (intptr_t chunk = first; chunk < end; chunk++) {                                        \
        T *sums = memset(chunks->sums + chunk * chunks->bytes, 0, 2 * width * sizeof(T));       \
        const intptr_t stop = min((chunk + 1) * chunks->rows, LENGTH(0, 0));                    \
        for (intptr_t start = chunk * chunks->rows; start < stop; start += ROWS_AT_ONCE) {      \
            const intptr_t rows = min(ROWS_AT_ONCE, stop - start);                              \
            __VA_ARGS__;                                                                        \
        }                                                                                       \
    }

RANGE(layer_norm_gradient) {
    EACH_GROUP({
        T means[ROWS_AT_ONCE], inverses[ROWS_AT_ONCE];
        F(moments)(call, start, rows, means, inverses);
        for (intptr_t row = 0; row < rows; row++)
            F(row_gradient)(call, start + row, means[row], inverses[row], sums);
    })
}

/* Adds the columns of g to the first sums, and of g * (x - centre) to the second. Without a g,
 * x - centre stands in. */
INLINE void F(add_columns)(T *sums, const T *x, const T *centre, const T *g, bool has_g,
                           intptr_t rows, intptr_t width) {
    EACH_VECTOR(width, {
        const V middle = F(load)(centre + at, n);
        V plain = {0}, weighted = {0};
        for (intptr_t row = 0; row < rows; row++) {
            const V deviation = F(load)(x + row * width + at, n) - middle;
            const V own = has_g ? F(load)(g + row * width + at, n) : deviation;
            plain += own;
            weighted += own * deviation;
        }
        ADD_TO(sums, plain);
        ADD_TO(sums + width, weighted);
    });
}

RANGE(deviations) {
    EACH_GROUP(F(add_columns)(sums, DATA(T, 0) + start * width, DATA(T, 1), NULL, false, rows, width))
}

RANGE(batch_norm_sums) {
    EACH_GROUP(F(add_columns)(sums, DATA(T, 0) + start * width, DATA(T, 1),
                              DATA(T, 2) + start * width, true, rows, width))
}

/* Joins the chunks' sums into the call's last two arrays. For statistics, those hold a guess at
 * the mean and nothing, and get the mean and the variance. */
TARGET static void F(join_chunks)(const SotCall *call, const Chunks *chunks, bool statistics) {
    enum { PIECE = 256 };
    const intptr_t rows = LENGTH(0, 0), width = LENGTH(0, 1);
    T *first = DATA(T, call->array_count - 2), *second = DATA(T, call->array_count - 1);
    for (intptr_t start = 0; start < width; start += PIECE) {
        const intptr_t count = min(PIECE, width - start);
        double plain[PIECE], weighted[PIECE];
        for (intptr_t i = 0; i < count; i++) plain[i] = weighted[i] = 0;
        for (intptr_t chunk = 0; chunk < chunks->count; chunk++) {
            const T *sums = (T *)(chunks->sums + chunk * chunks->bytes) + start;
            for (intptr_t i = 0; i < count; i++) plain[i] += sums[i], weighted[i] += sums[width + i];
        }
        for (intptr_t i = 0; statistics && i < count; i++) {
            const double error = plain[i] / rows, variance = weighted[i] / rows - error * error;
            plain[i] = first[start + i] + error;
            weighted[i] = variance < 0 ? 0 : variance;
        }
        for (intptr_t i = 0; i < count; i++) first[start + i] = plain[i];
        for (intptr_t i = 0; i < count; i++) second[start + i] = weighted[i];
    }
}

/* The mean of a few rows. Deviations from it are small, so one pass over their squares is exact
 * enough. */
TARGET static void F(guess_mean)(const SotCall *call) {
    const intptr_t rows = LENGTH(0, 0), width = LENGTH(0, 1), samples = min(rows, ROWS_AT_ONCE);
    T *guess = memset(DATA(T, 1), 0, width * sizeof(T));
    for (intptr_t i = 0; i < samples; i++) {
        const T *x = DATA(T, 0) + rows * (2 * i + 1) / (2 * samples) * width, share = 1.0 / samples;
        EACH_VECTOR(width, ADD_TO(guess, F(load)(x + at, n) * share));
    }
}
