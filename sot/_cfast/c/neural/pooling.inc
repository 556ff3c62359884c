/* A pixel of x, or of its gradient. */
#define PIXEL(array, y, x) ((array) + ((image * pool.height + (y)) * pool.width + (x)) * channels)
#define EACH_IN_WINDOW                                   \
    for (intptr_t y = down.first; y < down.end; y++)     \
        for (intptr_t x = across.first; x < across.end; x++)

/* Runs its body on each window of pooled rows `first` to `end`, counted through all the images.
 * `pooled` is where the window's values start in a pooled array. */
#define EACH_WINDOW(first, end, ...)                                                          \
    for (intptr_t row = (first); row < (end); row++) {                                        \
        const intptr_t image = row / pool.rows, channels = pool.channels;                     \
        const Span down = span_of(&pool, 0, row % pool.rows);                                 \
        for (intptr_t column = 0; column < pool.columns; column++) {                          \
            const Span across = span_of(&pool, 1, column);                                    \
            const intptr_t pooled = (row * pool.columns + column) * channels;                 \
            __VA_ARGS__;                                                                      \
        }                                                                                     \
    }

/* Zeroes rows `first` to `end` of the gradient, and visits each window that reaches them, with
 * `top` and `bottom` the rows of its image that may be written. */
#define EACH_WINDOW_OVER(out, ...)                                                            \
    memset(out + first * pool.width * pool.channels, 0,                                       \
           (end - first) * pool.width * pool.channels * sizeof(T));                           \
    for (intptr_t line = first / pool.height * pool.rows;                                     \
         line < divide_up(end, pool.height) * pool.rows; line++) {                            \
        const intptr_t top = first - line / pool.rows * pool.height, bottom = top + end - first; \
        const Span reach = span_of(&pool, 0, line % pool.rows);                               \
        if (reach.end > top && reach.first < bottom) EACH_WINDOW(line, line + 1, __VA_ARGS__) \
    }

/* Whether a value is the one that a window's maximum came from, or ties with it. */
INLINE F(truths) F(is_picked)(V value, V best) { return (value == best) | (value != value); }

RANGE(max_pool) {
    const Pool pool = *(Pool *)shared;
    const T *in = DATA(T, 0);
    T *out = DATA(T, 1);
    EACH_WINDOW(first, end, EACH_VECTOR(channels, {
        V best = F(repeated)(-INFINITY), nans = {0};
        EACH_IN_WINDOW {
            const V value = F(load)(PIXEL(in, y, x) + at, n);
            best = F(larger)(best, value);
            nans = F(choose)(value != value, value, nans);
        }
        F(store)(out + pooled + at, n, F(choose)(nans != nans, nans, best));
    }))
}

RANGE(max_pool_positions) {
    const Pool pool = *(Pool *)shared;
    EACH_WINDOW(first, end, for (intptr_t at = 0; at < channels; at++) {
        int64_t position = -1;
        EACH_IN_WINDOW {
            const T value = PIXEL(DATA(T, 0), y, x)[at];
            if (position < 0 && (value == DATA(T, 1)[pooled + at] || value != value))
                position = y * pool.width + x;
        }
        DATA(int64_t, 2)[pooled + at] = position;
    })
}

RANGE(max_pool_gradient) {
    const Pool pool = *(Pool *)shared;
    const T *in = DATA(T, 0), *maxima = DATA(T, 1), *g = DATA(T, 2);
    T *out = DATA(T, 3);
    EACH_WINDOW_OVER(out, EACH_VECTOR(channels, {
        const V best = F(load)(maxima + pooled + at, n);
        V left = F(load)(g + pooled + at, n); /* the first to tie takes it all */
        EACH_IN_WINDOW {
            const F(truths) picked = F(is_picked)(F(load)(PIXEL(in, y, x) + at, n), best);
            T *to = PIXEL(out, y, x) + at;
            if (y >= top && y < bottom) F(store)(to, n, F(load)(to, n) + F(only_if)(picked, left));
            left = F(only_if)(~picked, left);
        }
    }))
}

RANGE(average_pool) {
    const Pool pool = *(Pool *)shared;
    const T *in = DATA(T, 0);
    T *out = DATA(T, 1);
    EACH_WINDOW(first, end, {
        const T divisor = divisor_of(&pool, down, across);
        T *to = out + pooled;
        if (down.first >= down.end) memset(to, 0, channels * sizeof(T));
        for (intptr_t y = down.first; y < down.end; y++)
            EACH_VECTOR(channels, {
                V sum = {0};
                for (intptr_t x = across.first; x < across.end; x++)
                    sum += F(load)(PIXEL(in, y, x) + at, n);
                if (y > down.first) sum += F(load)(to + at, n);
                F(store)(to + at, n, y + 1 < down.end ? sum : sum / divisor);
            });
    })
}

RANGE(average_pool_gradient) {
    const Pool pool = *(Pool *)shared;
    const T *g = DATA(T, 0);
    T *out = DATA(T, 1);
    EACH_WINDOW_OVER(out, {
        const T divisor = divisor_of(&pool, down, across);
        for (intptr_t y = max(down.first, top); y < min(down.end, bottom); y++)
            EACH_VECTOR(channels, {
                const V share = F(load)(g + pooled + at, n) / divisor;
                for (intptr_t x = across.first; x < across.end; x++) {
                    T *to = PIXEL(out, y, x) + at;
                    F(store)(to, n, F(load)(to, n) + share);
                }
            });
    })
}
