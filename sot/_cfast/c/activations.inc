/* Activations of one vector. The includer sets T (float or double), VECTOR_BYTES, TARGET and
 * F(name), which makes a name unique to them, and must not let the compiler contract to FMA:
 * the bits are then the same at every level. A result too small to be normal may be 0.
 * tools/fit_polynomials.py makes the coefficients. */
#include "activations.h"

typedef T F(values) __attribute__((vector_size(VECTOR_BYTES)));
typedef __typeof__((F(values)){0} < 0) F(truths);

#define ACT_V F(values)
#define ACT_BITS(x) ((F(truths))(x))
#define ACT_INLINE TARGET static inline __attribute__((always_inline))
#define ACT_BY_TYPE(single, twice) (sizeof(T) == 4 ? (T)(single) : (T)(twice))
#define ACT_POLYNOMIAL(x, single, twice)                              \
    (sizeof(T) == 4 ? F(horner)(x, single, sizeof single / sizeof(T)) \
                    : F(horner)(x, twice, sizeof twice / sizeof(T)))

ACT_INLINE ACT_V F(repeated)(T value) { return value - (ACT_V){0}; }
ACT_INLINE ACT_V F(only_if)(F(truths) keep, ACT_V x) { return (ACT_V)(ACT_BITS(x) & keep); }
ACT_INLINE ACT_V F(choose)(F(truths) truths, ACT_V yes, ACT_V no) {
    return (ACT_V)((ACT_BITS(yes) & truths) | (ACT_BITS(no) & ~truths));
}
ACT_INLINE F(truths) F(sign_bit)(ACT_V x) { return ACT_BITS(x) & ACT_BITS(F(repeated)(-0.0)); }
ACT_INLINE ACT_V F(magnitude)(ACT_V x) { return (ACT_V)(ACT_BITS(x) ^ F(sign_bit)(x)); }

/* Two terms at a time, which halves the chain of operations that wait for each other. */
ACT_INLINE ACT_V F(horner)(ACT_V x, const T *coefficients, int count) {
    const ACT_V square = x * x;
    ACT_V sum = count % 2 ? F(repeated)(coefficients[0]) : coefficients[0] * x + coefficients[1];
    _Pragma("GCC unroll 16") for (int i = 2 - count % 2; i < count; i += 2)
        sum = sum * square + (coefficients[i] * x + coefficients[i + 1]);
    return sum;
}

/* exp(x + small), for x <= 0. */
ACT_INLINE ACT_V F(exp_of_sum)(ACT_V x, ACT_V small) {
    static const T single[] = {0.00139262681, 0.00836324667, 0.0416665541, 0.166665766, 0.5};
    static const T twice[] = {
        2.091477283224809e-9,  2.510533724466521e-8,   2.7557273436570486e-7, 2.7557255110978889e-6,
        2.4801587325710758e-5, 0.00019841269875048905, 0.0013888888888883702, 0.0083333333333260698,
        0.04166666666666667,   0.16666666666666671,    0.5};
    /* Adding this rounds to a whole number, and leaves it in the low bits as a biased exponent. */
    const T shifter = ACT_BY_TYPE(0x1.8p23 + 127, 0x1.8p52 + 1023);
    const ACT_V shifted = (x + small) * (T)1.4426950408889634 + shifter, n = shifted - shifter;
    const ACT_V r = (x - n * ACT_BY_TYPE(0.693359375, 6.93147180369123816490e-1)) +
                    (small - n * ACT_BY_TYPE(-2.12194440e-4, 1.90821492927058770002e-10));
    const ACT_V power = (ACT_V)(ACT_BITS(shifted) << (sizeof(T) == 4 ? 23 : 52));
    const ACT_V result = (1 + (r + r * r * ACT_POLYNOMIAL(r, single, twice))) * power;
    return F(only_if)(~(x < ACT_BY_TYPE(-87.25, -708.25)), result);
}

ACT_INLINE ACT_V F(exp_of_negative)(ACT_V x) { return F(exp_of_sum)(x, F(repeated)(-0.0)); }

/* exp(-scale * x * x), for a scale that is a power of two. The square is taken in two parts, since
 * exp would magnify its rounding. */
ACT_INLINE ACT_V F(gaussian)(ACT_V x, T scale) {
    const ACT_V high = (ACT_V)(ACT_BITS(x) & (sizeof(T) == 4 ? -(1 << 12) : -(1 << 27)));
    return F(exp_of_sum)(high * high * -scale, (high - x) * (high + x) * scale);
}

/* erfc(x) * exp(x * x), for x >= 0. */
ACT_INLINE ACT_V F(scaled_erfc)(ACT_V x) {
    static const T single[] = {0.0334850395, -0.0107312215, -0.0752313074, 0.0528369303,
                               0.0979403193, -0.103569318,  -0.172042933,  0.145765346,
                               0.558943485,  0.687160716,   0.510791355};
    static const T twice[] = {
        0.027208113220116674,   -0.069720793413642189, 0.032436760707190512,  0.074580059664161424,
        -0.10281441560559675,   0.011731194195052036,  0.079820455489443085,  -0.077259313159357496,
        0.0010452921522795942,  0.06586904886995718,   -0.059867581919507397, -0.0092403895623518479,
        0.066046880622669052,   -0.044432908273742488, -0.034969425996257382, 0.073968993322462534,
        -0.0087990497621011719, -0.084873408091568971, 0.053586947070561037,  0.098899585888093043,
        -0.10366696107102,      -0.17208529511587634,  0.14576892602743361,   0.55894418511210964,
        0.68716068441381075,    0.51079135262101149};
    const ACT_V t = 2 / (2 + x);
    return t * ACT_POLYNOMIAL(t - (T)0.5, single, twice);
}

/* The normal distribution function, given gaussian(x, 1/2). */
ACT_INLINE ACT_V F(normal_below)(ACT_V x, ACT_V bell) {
    const ACT_V tail = (T)0.5 * bell * F(scaled_erfc)(F(magnitude)(x) * (T)0.70710678118654752);
    return F(choose)(x < 0, tail, 1 - tail);
}

#undef ACT_X86
#if VECTOR_BYTES == 64
#define ACT_X86(name, d, a, b) (ACT_V)_mm512_##name((__m512##d)a, (__m512##d)b)
#elif VECTOR_BYTES == 32
#define ACT_X86(name, d, a, b) (ACT_V)_mm256_##name((__m256##d)a, (__m256##d)b)
#else
#define ACT_X86(name, d, a, b) (ACT_V)_mm_##name((__m128##d)a, (__m128##d)b)
#endif
#if defined(__x86_64__) /* where it is one instruction, which compilers do not find */
#define ACT_BOUND(name, is_beyond, bound, x) \
    (sizeof(T) == 4 ? ACT_X86(name##_ps, , bound, x) : ACT_X86(name##_pd, d, bound, x))
#else
#define ACT_BOUND(name, is_beyond, bound, x) F(choose)(x is_beyond bound, bound, x)
#endif

/* These pass NaN on. */
ACT_INLINE ACT_V F(relu)(ACT_V x) { return ACT_BOUND(max, <, F(repeated)(0), x); }
ACT_INLINE ACT_V F(relu6)(ACT_V x) { return ACT_BOUND(min, >, F(repeated)(6), F(relu)(x)); }
ACT_INLINE ACT_V F(hardsigmoid)(ACT_V x) { return F(relu6)(x + 3) * (T)(1.0 / 6); }
ACT_INLINE ACT_V F(hardswish)(ACT_V x) { return x * F(hardsigmoid)(x); }

ACT_INLINE ACT_V F(sigmoid)(ACT_V x) {
    const ACT_V e = F(exp_of_negative)(-F(magnitude)(x));
    return F(choose)(x < 0, e, F(repeated)(1)) / (1 + e);
}

ACT_INLINE ACT_V F(silu)(ACT_V x) { return x * F(sigmoid)(x); }
ACT_INLINE ACT_V F(gelu)(ACT_V x) { return x * F(normal_below)(x, F(gaussian)(x, 0.5)); }

/* (1 + tanh(y)) / 2 is sigmoid(2 y), which does not cancel. */
#define ACT_LINEAR 1.5957691216057308
#define ACT_CUBIC (ACT_LINEAR * 0.044715)
ACT_INLINE ACT_V F(gelu_gate)(ACT_V x) {
    return F(sigmoid)(x * ((T)ACT_LINEAR + (T)ACT_CUBIC * x * x));
}
ACT_INLINE ACT_V F(gelu_tanh)(ACT_V x) { return x * F(gelu_gate)(x); }

ACT_INLINE ACT_V F(erf)(ACT_V x) {
    static const T single[] = {7.87587506e-5, -0.000801686429, 0.00518908742, -0.026854212,
                               0.112835947,   -0.376126267,    0.128379166};
    static const T twice[] = {
        5.9571761477489114e-11, -1.1372848856791674e-9, 1.4659775274047436e-8,
        -1.6350312701054695e-7, 1.6461000484121368e-6,  -1.4925595266831182e-5,
        0.00012055331111642711, -0.00085483269808337899, 0.0052239776248180145,
        -0.026866170645076793,  0.11283791670954879,    -0.37612638903183748,
        0.12837916709551257};
    const ACT_V a = F(magnitude)(x), near = a + a * ACT_POLYNOMIAL(a * a, single, twice);
    const ACT_V far = 1 - F(exp_of_negative)(-a * a) * F(scaled_erfc)(a);
    return (ACT_V)(ACT_BITS(F(choose)(a < 1, near, far)) | F(sign_bit)(x));
}

ACT_INLINE ACT_V F(activate)(SotActivation code, ACT_V x) {
#define ACT_CASE(NAME, name, saved) case SOT_##NAME: return F(name)(x);
    switch (code) {
        SOT_EACH_ACTIVATION(ACT_CASE)
    default: return x;
    }
}

ACT_INLINE ACT_V F(relu_gradient)(ACT_V g, ACT_V y) { return F(only_if)(y > 0, g); }
ACT_INLINE ACT_V F(relu6_gradient)(ACT_V g, ACT_V y) {
    return F(only_if)(y > 0, F(only_if)(y < 6, g));
}
ACT_INLINE ACT_V F(hardsigmoid_gradient)(ACT_V g, ACT_V y) {
    return F(only_if)(y > 0, F(only_if)(y < 1, g * (T)(1.0 / 6)));
}
ACT_INLINE ACT_V F(hardswish_gradient)(ACT_V g, ACT_V x) {
    return F(only_if)(~(x <= -3), F(choose)(x >= 3, g, g * (x * (T)(1.0 / 3) + (T)0.5)));
}
ACT_INLINE ACT_V F(sigmoid_gradient)(ACT_V g, ACT_V y) { return g * y * (1 - y); }
ACT_INLINE ACT_V F(silu_gradient)(ACT_V g, ACT_V x) {
    const ACT_V gate = F(sigmoid)(x);
    return g * gate * (1 + x * (1 - gate));
}
ACT_INLINE ACT_V F(gelu_gradient)(ACT_V g, ACT_V x) {
    const ACT_V bell = F(gaussian)(x, 0.5);
    return g * (F(normal_below)(x, bell) + x * bell * (T)0.39894228040143268);
}
ACT_INLINE ACT_V F(gelu_tanh_gradient)(ACT_V g, ACT_V x) {
    const ACT_V gate = F(gelu_gate)(x), slope = (T)ACT_LINEAR + (T)(3 * ACT_CUBIC) * x * x;
    return g * gate * (1 + x * (1 - gate) * slope);
}
ACT_INLINE ACT_V F(erf_gradient)(ACT_V g, ACT_V x) {
    return g * F(gaussian)(x, 1) * (T)1.1283791670955126;
}
