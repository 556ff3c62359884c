/* Includes the file BODY for float and double at each vector level. BODY may use T, V, LANES,
 * TARGET, F(name) and `lanes.inc`; AT_LEVEL then finds a function that it defined. */
#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define F(name) JOIN(JOIN(name, T), LEVEL)
#define BOTH_TYPES(name, level) {name##_float_##level, name##_double_##level}

#define LEVEL baseline
#define TARGET
#define VECTOR_BYTES 16
#include "each_type.inc"

#if defined(__x86_64__)
#define LEVEL avx2
#define TARGET __attribute__((target("avx2")))
#define VECTOR_BYTES 32
#include "each_type.inc"

#define LEVEL avx512
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))
#define VECTOR_BYTES 64
#include "each_type.inc"

#define VERSIONS(name) BOTH_TYPES(name, baseline), BOTH_TYPES(name, avx2), BOTH_TYPES(name, avx512)
#else
#define VERSIONS(name) BOTH_TYPES(name, baseline)
#endif

#define AT_LEVEL(name, level, itemsize) \
    ((__typeof__(name##_float_baseline) *const[][2]){VERSIONS(name)}[level][(itemsize) == 8])
