/* The easy elements of NumPy's slowest loops, in double vectors. See `bypasses.h`. */
#define Doubles JOIN(vector_double, LEVEL)
#define Bits JOIN(bits_double, LEVEL)
#define ALL JOIN(splat_double, LEVEL)
#define STEP ((int)(VECTOR_BYTES / sizeof(double)))
#define PICK(truths, a, b) ((Doubles)(((truths) & (Bits)(a)) | (~(truths) & (Bits)(b))))
#define MAGNITUDE(x) ((Bits)(x) & INT64_MAX)
#define POWER_OF_TWO(exponent) ((int64_t)(1023 + (exponent)) << 52)
#define IS_WITHIN(x, range) ((MAGNITUDE(x) > POWER_OF_TWO(-(range))) & (MAGNITUDE(x) < POWER_OF_TWO(range)))
#define TOP_HALF(x) ((Doubles)(((Bits)(x) + (1 << 26)) & -(INT64_C(1) << 27)))
#define EASY_PART(name)                                                                        \
    TARGET static void JOIN(name, LEVEL)(const double *in, double number, bool single,         \
                                         double *out, int64_t *is_easy, int count)

/* What rounding takes from `a * b`. */
TARGET static inline Doubles JOIN(lost, LEVEL)(Doubles a, Doubles b) {
#ifdef MULTIPLY_ADD
    return (Doubles)MULTIPLY_ADD(a, b, -(a * b));
#else
    const Doubles a1 = TOP_HALF(a), a2 = a - a1, b1 = TOP_HALF(b), b2 = b - b1;
    return (((a1 * b1 - a * b) + a1 * b2) + a2 * b1) + a2 * b2;
#endif
}

/* Store `high + low`. It stays easy only if it is well away from half way between two floats. */
TARGET static inline void JOIN(settle, LEVEL)(Doubles high, Doubles low, Bits easy, bool single,
                                              double *out, int64_t *is_easy) {
    const Doubles sum = *(Doubles *)out = high + low;
    if (single) {
        const Bits dropped = ((Bits)sum & ((1 << 29) - 1)) - (1 << 28);
        easy &= (dropped > (1 << 29) / SOT_DOUBT) | (dropped < -(1 << 29) / SOT_DOUBT);
    } else {
        /* That of the number below, which is the smaller one beside a power of two. */
        const Doubles ulp = (Doubles)((MAGNITUDE(sum) - 1) & -(INT64_C(1) << 52)) * 0x1p-52;
        easy &= MAGNITUDE(low - (sum - high)) < (Bits)(ulp * (0.5 - 1.0 / SOT_DOUBT));
    }
    memcpy(is_easy, &easy, sizeof easy);
}

EASY_PART(easy_powers) {
    const int exponent = number, range = (single ? 120 : 900) / exponent;
    for (int i = 0; i < count; i += STEP) {
        Doubles x = *(const Doubles *)(in + i), low = {0};
        const Bits easy = IS_WITHIN(x, range);
        Doubles high = x = PICK(easy, x, ALL(1));
        for (int done = 1; done < exponent; done++, high *= x)
            if (!single) low = low * x + JOIN(lost, LEVEL)(high, x);
        JOIN(settle, LEVEL)(high, low, easy, single, out + i, is_easy + i);
    }
}

/* With a quotient below 2**25 and the divisor in two halves, every step but the last is exact. */
EASY_PART(easy_remainders) {
    const Doubles b = ALL(number), zero = {0};
    const Doubles b1 = (Doubles)((Bits)b & -(INT64_C(1) << 27)), b2 = b - b1;
    for (int i = 0; i < count; i += STEP) {
        const Doubles x = *(const Doubles *)(in + i);
        const Bits easy = (MAGNITUDE(x) < (Bits)(b * 0x1p25)) &
                          ((MAGNITUDE(x) > (Bits)(b * 0x1p-20)) | (MAGNITUDE(x) == 0));
        const Doubles a = PICK(easy, x, zero), quotient = (a / b + 0x1.8p52) - 0x1.8p52;
        const Doubles rest = (a - quotient * b1) - quotient * b2;
        *(Doubles *)(out + i) = rest + PICK(rest < 0, b, zero);
        memcpy(is_easy + i, &easy, sizeof easy);
    }
}

#undef Doubles
#undef Bits
#undef ALL
#undef STEP
