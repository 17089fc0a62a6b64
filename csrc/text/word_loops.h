/* The loops of tagging by word that gain from wide vectors. Every width gives the same bits. */
#ifndef PRIOR_SSVM_WORD_LOOPS_H
#define PRIOR_SSVM_WORD_LOOPS_H

#include <float.h>
#include <string.h>

#include "digest.h"

/* Defines name, which runs name_loop as compiled for the processor's widest vectors. */
#if defined(__x86_64__) && !defined(PRIOR_SSVM_PORTABLE)
#define WIDEST(name, parameters, arguments)                                          \
    static inline __attribute__((target("avx512f"))) void name##_avx512 parameters { \
        name##_loop arguments;                                                       \
    }                                                                                \
    static inline __attribute__((target("avx2"))) void name##_avx2 parameters {      \
        name##_loop arguments;                                                       \
    }                                                                                \
    static inline void name parameters {                                             \
        if (__builtin_cpu_supports("avx512f"))                                       \
            name##_avx512 arguments;                                                 \
        else if (__builtin_cpu_supports("avx2"))                                     \
            name##_avx2 arguments;                                                   \
        else                                                                         \
            name##_loop arguments;                                                   \
    }
#else
#define WIDEST(name, parameters, arguments) \
    static inline void name parameters { name##_loop arguments; }
#endif

#define LOOP static inline __attribute__((always_inline)) void

typedef float EightFloats __attribute__((vector_size(32)));
typedef double EightDoubles __attribute__((vector_size(64)));

/* Replaces fingerprints by their digests. */
LOOP digest_fingerprints_loop(uint64_t *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) values[i] = digest_of_fingerprint(values[i]);
}
WIDEST(digest_fingerprints, (uint64_t * values, int64_t count), (values, count))

/* out[owners[j], k] += pool[rows[j] + k], in order of j. The stride is a multiple of eight. */
LOOP add_dense_rows_loop(const double *pool, const uint32_t *rows, const int32_t *owners,
                         int64_t count, int64_t stride, double *out) {
    for (int64_t j = 0; j < count; j++) {
        const double *from = pool + rows[j];
        double *to = out + owners[j] * stride;
        for (int k = 0; k < stride; k += 8) {
            EightDoubles sum, row;
            memcpy(&sum, to + k, sizeof sum);
            memcpy(&row, from + k, sizeof row);
            sum += row;
            memcpy(to + k, &sum, sizeof sum);
        }
    }
}
WIDEST(add_dense_rows,
       (const double *pool, const uint32_t *rows, const int32_t *owners, int64_t count,
        int64_t stride, double *out),
       (pool, rows, owners, count, stride, out))

/* out[t, k] = sums[t, k] + the sum over r of pool[rows[r, t] + k]. */
LOOP add_cached_rows_loop(const float *pool, const uint32_t *rows, int n_rows, int count,
                          int stride, const double *sums, double *out) {
    for (int t = 0; t < count; t++, sums += stride, out += stride)
        for (int k = 0; k < stride; k += 8) {
            EightDoubles sum;
            memcpy(&sum, sums + k, sizeof sum);
            for (int r = 0; r < n_rows; r++) {
                EightFloats row;
                memcpy(&row, pool + rows[r * count + t] + k, sizeof row);
                sum += __builtin_convertvector(row, EightDoubles);
            }
            memcpy(out + k, &sum, sizeof sum);
        }
}
WIDEST(add_cached_rows,
       (const float *pool, const uint32_t *rows, int n_rows, int count, int stride,
        const double *sums, double *out),
       (pool, rows, n_rows, count, stride, sums, out))

/* pool[rows[i] + k] = sums[i, k], in single precision and never infinite. */
LOOP store_cached_rows_loop(const double *sums, const uint32_t *rows, int64_t count, int stride,
                            float *pool) {
    for (int64_t i = 0; i < count; i++, sums += stride)
        for (int k = 0; k < stride; k += 8) {
            float *to = pool + rows[i] + k;
            for (int lane = 0; lane < 8; lane++) {
                double sum = sums[k + lane];
                sum = sum < FLT_MAX ? sum : FLT_MAX;
                to[lane] = (float)(sum > -FLT_MAX ? sum : -FLT_MAX);
            }
        }
}
WIDEST(store_cached_rows,
       (const double *sums, const uint32_t *rows, int64_t count, int stride, float *pool),
       (sums, rows, count, stride, pool))

#endif
