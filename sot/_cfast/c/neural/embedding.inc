/* Rows `first` to `end` of the table's gradient. Each gets its terms in the order of the ids. */
RANGE(embedding_gradient) {
    const intptr_t width = LENGTH(0, 1);
    memset(DATA(T, 2) + first * width, 0, (end - first) * width * sizeof(T));
    for (intptr_t i = 0; i < LENGTH(0, 0); i++) {
        const int64_t id = DATA(int64_t, 1)[i];
        if (id < first || id >= end || id == call->options[0]) continue;
        const T *g = DATA(T, 0) + i * width;
        T *out = DATA(T, 2) + id * width;
        EACH_VECTOR(width, F(store)(out + at, n, F(load)(out + at, n) + F(load)(g + at, n)));
    }
}
