/* The loops of one float type T at one level. BITS is the integer type of the same size. */
#define F(name) JOIN(JOIN(name, T), LEVEL)
#define LANES ((intptr_t)(VECTOR_BYTES / sizeof(T)))

typedef T F(vector) __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T)), may_alias));
typedef BITS F(bits) __attribute__((vector_size(VECTOR_BYTES)));

/* Through the bits, because arithmetic would disturb a signalling NaN. */
TARGET static inline F(vector) F(splat)(T value) {
    BITS bits;
    memcpy(&bits, &value, sizeof bits);
    return (F(vector))((F(bits)){0} | bits);
}

#define UNIT F(vector)
#define UNIT_SPLAT F(splat)
#define UNIT_SQRT(x) ((F(vector))VECTOR_SQRT(x))
#define UNIT_ABSOLUTE(x) ((F(vector))((F(bits))(x) & ~(F(bits))F(splat)(-0.0)))
#define UNIT_ONLY_IF(truths, x) ((F(vector))((F(bits))(x) & (F(bits))(truths)))
#define TILE_NAME F(wide_tiles)
#define UNROLL REGISTERS
#include "chain.inc"
#define TILE_NAME F(narrow_tiles)
#define UNROLL 4
#include "chain.inc"
#define TILE_NAME F(single_vectors)
#define UNROLL 1
#include "chain.inc"
#undef UNIT
#undef UNIT_SPLAT
#undef UNIT_SQRT
#undef UNIT_ABSOLUTE
#undef UNIT_ONLY_IF

#define UNIT T
#define UNIT_SPLAT(x) (x)
#define UNIT_SQRT(x) _Generic((x), float: __builtin_sqrtf(x), default: __builtin_sqrt(x))
#define UNIT_ABSOLUTE(x) _Generic((x), float: __builtin_fabsf(x), default: __builtin_fabs(x))
#define UNIT_ONLY_IF(truth, x) ((truth) ? (x) : 0)
#define TILE_NAME F(single_values)
#define UNROLL 1
#include "chain.inc"
#undef UNIT
#undef UNIT_SPLAT
#undef UNIT_SQRT
#undef UNIT_ABSOLUTE
#undef UNIT_ONLY_IF

/* If it can be, the remainder is covered by one more tile that ends at `count` and overlaps
 * finished work. */
TARGET static void F(chain)(const SotChain *chain, const SotLane *lanes, intptr_t count,
                            bool prefetch) {
    const intptr_t wide = REGISTERS * LANES, narrow = 4 * LANES;
    if (count < LANES) {
        F(single_values)(chain, lanes, 0, count, false);
        return;
    }
    if (chain->overwrites) {
        const intptr_t tiled = count - count % wide, rest = count % LANES;
        if (tiled) F(wide_tiles)(chain, lanes, 0, count / wide, prefetch);
        if (count - rest > tiled) F(single_vectors)(chain, lanes, tiled, count % wide / LANES, false);
        if (rest) F(single_values)(chain, lanes, count - rest, rest, false);
        return;
    }
    if (count < narrow) {
        F(single_vectors)(chain, lanes, 0, count / LANES, false);
        if (count % LANES) F(single_vectors)(chain, lanes, count - LANES, 1, false);
        return;
    }
    intptr_t left = count % wide;
    if (count >= wide) F(wide_tiles)(chain, lanes, 0, count / wide, prefetch);
    if (count >= wide && left > wide / 2) {
        F(wide_tiles)(chain, lanes, count - wide, 1, prefetch);
        return;
    }
    if (left >= narrow) F(narrow_tiles)(chain, lanes, count - left, left / narrow, false);
    if (left % narrow) F(narrow_tiles)(chain, lanes, count - narrow, 1, false);
}

/* NumPy's order for up to 128 values, which go into eight running sums. */
TARGET static inline __attribute__((always_inline)) T F(leaf)(const T *in, intptr_t count) {
    enum { PART = LANES < 8 ? LANES : 8, PARTS = 8 / PART };
    typedef T Part __attribute__((vector_size(PART * sizeof(T)), aligned(sizeof(T)), may_alias));
    T total = in[0];
    intptr_t done = 1;
    if (count >= 8) {
        Part sums[PARTS];
        for (int part = 0; part < PARTS; part++) sums[part] = ((const Part *)in)[part];
        for (done = 8; done + 8 <= count; done += 8)
            for (int part = 0; part < PARTS; part++)
                sums[part] += ((const Part *)(in + done))[part];
#define SUM(i) sums[i / PART][i % PART]
        total = ((SUM(0) + SUM(1)) + (SUM(2) + SUM(3))) + ((SUM(4) + SUM(5)) + (SUM(6) + SUM(7)));
#undef SUM
    }
    for (; done < count; done++) total += in[done];
    return total;
}

TARGET static T F(pairwise)(const T *in, intptr_t count) {
    if (count <= SOT_PAIRWISE_LEAF) return F(leaf)(in, count);
    const intptr_t half = sot_pairwise_half(count);
    return F(pairwise)(in, half) + F(pairwise)(in + half, count - half);
}

/* Sums start from +0, so none is -0. */
TARGET static void F(sum_rows)(char *out_bytes, const char *in_bytes, intptr_t rows,
                               intptr_t width) {
    T *restrict out = (T *)out_bytes;
    const T *restrict in = (const T *)in_bytes;
#define SUM_ROWS(sum, width) for (intptr_t i = 0; i < rows; i++) out[i] = 0 + F(sum)(in + i * width, width)
    switch (width) { /* with a constant width, the compiler takes several rows abreast */
    case 2: SUM_ROWS(leaf, 2); break;
    case 3: SUM_ROWS(leaf, 3); break;
    case 4: SUM_ROWS(leaf, 4); break;
    case 8: SUM_ROWS(leaf, 8); break;
    default:
        if (width <= SOT_PAIRWISE_LEAF) SUM_ROWS(leaf, width);
        else SUM_ROWS(pairwise, width);
    }
#undef SUM_ROWS
}

/* Several vectors abreast, since each addition waits for the one above it. */
TARGET static inline __attribute__((always_inline)) void F(add_vectors)(
    T *restrict out, const T *restrict in, intptr_t rows, intptr_t pitch, int vectors) {
    F(vector) sums[4];
    for (int i = 0; i < vectors; i++) sums[i] = ((F(vector) *)out)[i];
    for (; rows--; in += pitch)
        for (int i = 0; i < vectors; i++) sums[i] += ((const F(vector) *)in)[i];
    for (int i = 0; i < vectors; i++) ((F(vector) *)out)[i] = sums[i];
}

TARGET static void F(add_rows)(char *out_bytes, const char *in_bytes, intptr_t rows,
                               intptr_t width, intptr_t pitch) {
    T *restrict out = (T *)out_bytes;
    const T *restrict in = (const T *)in_bytes;
    intptr_t column = 0;
    for (; column + 4 * LANES <= width; column += 4 * LANES)
        F(add_vectors)(out + column, in + column, rows, pitch, 4);
    for (; column + LANES <= width; column += LANES)
        F(add_vectors)(out + column, in + column, rows, pitch, 1);
    for (; column < width; column++) {
        T sum = out[column];
        for (intptr_t row = 0; row < rows; row++) sum += in[row * pitch + column];
        out[column] = sum;
    }
}

static const SotFloatLoops F(loops) = {F(chain), F(sum_rows), F(add_rows)};

#undef LANES
#undef F
#undef T
#undef BITS
#undef VECTOR_SQRT
