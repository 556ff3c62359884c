/* A function of vectors, applied to contiguous values. The second input may go unused. */
#define DEFINE_RUN(name, result)                                                             \
    TARGET static void F(run_##name)(void *out, const void *first, const void *second,       \
                                     intptr_t count) {                                       \
        EACH_VECTOR(count, const V a = F(load)((const T *)first + at, n);                    \
                    const V b __attribute__((unused)) = F(load)((const T *)second + at, n);  \
                    F(store)((T *)out + at, n, result));                                     \
    }
#define DEFINE_BOTH(NAME, name, saved) \
    DEFINE_RUN(name, F(name)(a)) DEFINE_RUN(name##_gradient, F(name##_gradient)(a, b))
SOT_EACH_ACTIVATION(DEFINE_BOTH)
