/* The easy elements of `power` and `remainder`, in double vectors. See `bypasses.h`. */
#define Doubles JOIN(vector_double, LEVEL)
#define Bits JOIN(bits_double, LEVEL)
#define ALL JOIN(splat_double, LEVEL)
#define STEP ((int)(VECTOR_BYTES / sizeof(double)))
#define PICK(truths, a, b) ((Doubles)(((truths) & (Bits)(a)) | (~(truths) & (Bits)(b))))
#define MAGNITUDE(x) ((Bits)(x) & INT64_MAX)
#define POWER_OF_TWO(exponent) ((int64_t)(1023 + (exponent)) << 52)
#define TOP_HALF(x) ((Doubles)(((Bits)(x) + (1 << 26)) & -(INT64_C(1) << 27)))

/* The power is found to twice the precision, as `high + low`. */
TARGET static void JOIN(easy_powers, LEVEL)(const double *in, double exponent, bool single,
                                            double *out, int64_t *is_easy, int count) {
    const int range = (single ? 120 : 900) / (int)exponent;
    for (int i = 0; i < count; i += STEP) {
        Doubles x = *(const Doubles *)(in + i), low = {0};
        Bits easy = (MAGNITUDE(x) > POWER_OF_TWO(-range)) & (MAGNITUDE(x) < POWER_OF_TWO(range));
        Doubles high = x = PICK(easy, x, ALL(1));
        if (single) {
            for (int done = 1; done < (int)exponent; done++) high *= x;
            const Bits dropped = ((Bits)high & ((1 << 29) - 1)) - (1 << 28);
            easy &= (dropped > (1 << 29) / SOT_DOUBT) | (dropped < -(1 << 29) / SOT_DOUBT);
        } else {
            const Doubles x1 = TOP_HALF(x), x2 = x - x1;
            for (int done = 1; done < (int)exponent; done++) {
                const Doubles h1 = TOP_HALF(high), h2 = high - h1, product = high * x;
                low = low * x + ((((h1 * x1 - product) + h1 * x2) + h2 * x1) + h2 * x2);
                high = product;
            }
            const Doubles sum = high + low;
            low -= sum - high;
            high = sum;
            /* That of the number below, which is the smaller one beside a power of two. */
            const Doubles ulp = (Doubles)((MAGNITUDE(high) - 1) & -(INT64_C(1) << 52)) * 0x1p-52;
            easy &= MAGNITUDE(low) < (Bits)(ulp * (0.5 - 1.0 / SOT_DOUBT));
        }
        *(Doubles *)(out + i) = high;
        memcpy(is_easy + i, &easy, sizeof easy);
    }
}

/* With a quotient below 2**25 and the divisor in two halves, every step but the last is exact. */
TARGET static void JOIN(easy_remainders, LEVEL)(const double *in, double divisor, bool single,
                                                double *out, int64_t *is_easy, int count) {
    const Doubles b = ALL(divisor), zero = {0};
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
