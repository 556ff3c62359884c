/* These loops are left to the compiler to vectorise. A unit is BATCH values. */
RANGE(uniform) {
    const uint64_t key = key_of(call);
    const int digits = sizeof(T) == 4 ? 24 : 53;
    const intptr_t stop = min(end * BATCH, size_of(&call->arrays[1]));
    T *out = DATA(T, 1);
    for (intptr_t i = first * BATCH; i < stop; i++)
        out[i] = (T)(int64_t)(draw(key, i) >> (64 - digits)) / (T)(INT64_C(1) << digits);
}

/* Box and Muller's method makes two values from two draws. */
RANGE(normal) {
    const uint64_t key = key_of(call);
    const intptr_t stop = min(end * BATCH, size_of(&call->arrays[1]));
    T *out = DATA(T, 1);
    for (intptr_t i = first * BATCH; i < stop; i += 2) {
        const T radius = sqrt(-2 * log((T)(1 - fraction(key, i))));
        const T angle = 6.283185307179586 * fraction(key, i + 1);
        const T sine = sin(angle), cosine = cos(angle);
        out[i] = radius * cosine;
        if (i + 1 < stop) out[i + 1] = radius * sine;
    }
}

/* Each half of a draw decides one value. */
RANGE(mask) {
    const uint64_t key = key_of(call);
    const double chance = *DATA(T, 1);
    const uint32_t limit = chance >= 1 ? UINT32_MAX : chance > 0 ? chance * 0x1p32 : 0;
    const bool always = chance >= 1;
    const intptr_t size = size_of(&call->arrays[2]);
    for (intptr_t start = first * BATCH; start < end * BATCH; start += BATCH) {
        const intptr_t count = min(BATCH, size - start);
        union {
            uint64_t draws[BATCH / 2];
            uint32_t halves[BATCH];
        } bits;
        uint8_t *out = DATA(uint8_t, 2) + start;
        for (intptr_t i = 0; i < (count + 1) / 2; i++) bits.draws[i] = draw(key, start / 2 + i);
        for (intptr_t i = 0; i < count; i++) out[i] = (bits.halves[i] < limit) | always;
    }
}
