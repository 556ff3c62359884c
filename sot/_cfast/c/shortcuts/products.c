/* A batch of tiny matrix products, for each of which NumPy would make a call. */
#include "sharing.h"

#define INLINE static inline __attribute__((always_inline))

INLINE void multiply(const SotProducts *p, intptr_t first, intptr_t end, int depth, SotOrder order) {
    const intptr_t rows = p->rows, columns = p->columns;
    const intptr_t a_row = p->a_strides[1], a_step = p->a_strides[2];
    const intptr_t b_step = p->b_strides[1], b_column = p->b_strides[2];
    for (intptr_t batch = first; batch < end; batch++) {
        const char *a = p->a + batch * p->a_strides[0], *b = p->b + batch * p->b_strides[0];
        double *restrict out = p->out + batch * rows * columns;
        for (intptr_t column = 0; column < columns; column++, b += b_column) {
            double y[SOT_LONGEST_SIDE];
            for (int k = 0; k < depth; k++) y[k] = *(const double *)(b + k * b_step);
            for (intptr_t row = 0; row < rows; row++) {
                double sums[2] = {0, 0};
                for (int k = 0; k < depth; k++) {
                    const double x = *(const double *)(a + row * a_row + k * a_step);
                    double *sum = &sums[order == SOT_IN_PAIRS && k % 2];
                    *sum = order == SOT_FUSED ? __builtin_fma(x, y[k], *sum) : *sum + x * y[k];
                }
                out[row * columns + column] = order == SOT_IN_PAIRS ? sums[0] + sums[1] : sums[0];
            }
        }
    }
}

/* With a constant depth and order, the innermost loop is unrolled. */
#define DEFINE(name, order)                                             \
    bool name(const void *job, intptr_t first, intptr_t end) {          \
        const SotProducts *p = job;                                     \
        if (p->depth == 2) multiply(p, first, end, 2, order);           \
        else if (p->depth == 3) multiply(p, first, end, 3, order);      \
        else if (p->depth == 4) multiply(p, first, end, 4, order);      \
        else multiply(p, first, end, p->depth, order);                  \
        return true;                                                    \
    }

static DEFINE(in_turn, SOT_IN_TURN)
static DEFINE(in_pairs, SOT_IN_PAIRS)
#ifdef __x86_64__
#define HAS_FMA __builtin_cpu_supports("fma")
__attribute__((target("fma")))
#else
#define HAS_FMA 1
#endif
static DEFINE(fused, SOT_FUSED)

bool sot_multiply(const SotProducts *p, const SotPool *pool) {
    if (p->depth > SOT_LONGEST_SIDE || (p->order == SOT_FUSED && !HAS_FMA)) return false;
    const SotPart part = p->order == SOT_FUSED ? fused : p->order == SOT_IN_TURN ? in_turn : in_pairs;
    return sot_share(part, p, p->batch, 8 * p->rows * p->depth * p->columns, pool);
}
