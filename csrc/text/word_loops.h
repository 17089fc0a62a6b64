/* The two loops of word_scores.pyx that gain from wide vectors. Every width gives the same bits. */
#ifndef PRIOR_SSVM_WORD_LOOPS_H
#define PRIOR_SSVM_WORD_LOOPS_H

#include <string.h>

#include "digest.h"

/* Defines a function that runs the inlined body, compiled for the processor's widest vectors. */
#if defined(__x86_64__) && !defined(PRIOR_SSVM_PORTABLE)
#define FOR_WIDEST_VECTORS(name, parameters, body)                                       \
    static inline __attribute__((target("avx512f"))) void name##_avx512 parameters { body; } \
    static inline __attribute__((target("avx2"))) void name##_avx2 parameters { body; }      \
    static inline void name##_plain parameters { body; }
#define WIDEST(name)                                     \
    (__builtin_cpu_supports("avx512f") ? name##_avx512 \
     : __builtin_cpu_supports("avx2")  ? name##_avx2   \
                                       : name##_plain)
#else
#define FOR_WIDEST_VECTORS(name, parameters, body) \
    static inline void name##_plain parameters { body; }
#define WIDEST(name) name##_plain
#endif

FOR_WIDEST_VECTORS(digest_each, (uint64_t *values, int64_t count),
                   for (int64_t i = 0; i < count; i++) values[i] = digest_of_fingerprint(values[i]))

/* Replaces fingerprints by their digests. */
static inline void digest_fingerprints(uint64_t *values, int64_t count) {
    WIDEST(digest_each)(values, count);
}

typedef float EightFloats __attribute__((vector_size(32)));
typedef double EightDoubles __attribute__((vector_size(64)));

static inline __attribute__((always_inline)) void add_each(const float *pool, const uint32_t *rows,
                                                           int n_rows, int count, int stride,
                                                           double *out) {
    for (int t = 0; t < count; t++, out += stride)
        for (int k = 0; k < stride; k += 8) {
            EightDoubles sum;
            memcpy(&sum, out + k, sizeof sum);
            for (int r = 0; r < n_rows; r++) {
                EightFloats row;
                memcpy(&row, pool + rows[r * count + t] + k, sizeof row);
                sum += __builtin_convertvector(row, EightDoubles);
            }
            memcpy(out + k, &sum, sizeof sum);
        }
}

FOR_WIDEST_VECTORS(add_each,
                   (const float *pool, const uint32_t *rows, int n_rows, int count, int stride,
                    double *out),
                   add_each(pool, rows, n_rows, count, stride, out))

/* out[t, k] += the sum over r of pool[rows[r, t] + k]. The stride is a multiple of eight. */
static inline void add_cached_rows(const float *pool, const uint32_t *rows, int n_rows, int count,
                                   int stride, double *out) {
    WIDEST(add_each)(pool, rows, n_rows, count, stride, out);
}

#endif
