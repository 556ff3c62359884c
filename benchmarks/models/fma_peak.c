/* Prints the float32 GFLOP/s that one core sustains on multiply-adds in registers. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
#define BYTES 64
#elif defined(__AVX2__)
#define BYTES 32
#else
#define BYTES 16
#endif
#define SUMS 12
#define TURNS 20000000

typedef float Vector __attribute__((vector_size(BYTES)));

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int count, char **arguments) {
    Vector sums[SUMS], factor = (Vector){0} + 0.5f * count, term = (Vector){0} + 0.25f * count;
    double best = 1e9;
    for (int i = 0; i < SUMS; i++) sums[i] = factor * (float)i;
    for (int round = 0; round < 10; round++) {
        double start = now();
        for (long turn = 0; turn < TURNS; turn++)
            for (int i = 0; i < SUMS; i++) sums[i] = sums[i] * factor + term;
        if (now() - start < best) best = now() - start;
    }
    for (int i = 1; i < SUMS; i++) sums[0] += sums[i];
    printf("%f\n", 2e-9 * TURNS * SUMS * (BYTES / 4) / best);
    return sums[0][0] == 0;
}
