/* The loops that run across labels, compiled once for each vector width and chosen at run time.
 * Every width adds in the same order, and so gives the same bits. The one exception is multiply,
 * which fuses its multiplications and additions where the processor can. */
#ifndef PRIOR_SSVM_VECTOR_H
#define PRIOR_SSVM_VECTOR_H

#include <math.h>
#include <string.h>

#include "table.h"

/* Kernel machines multiply QUERIES vectors at a time with panels of PANEL others. */
#define QUERIES 4
#define PANEL 32

#define CACHE_LINE 64
#define IDS_AHEAD 64 /* of the packed feature in hand, at which a row is fetched */

/* Where a token's features start in the arrays of packed_tokens.pyx. */
typedef struct {
    int64_t common, rare;
    double unique; /* the square norm of the features that no other token has */
} PackedToken;

typedef struct {
    void (*sum_rows)(const void *, int, const PackedToken *, int64_t, const uint16_t *,
                     const double *, double *);
    void (*add_to_rows)(void *, int, const PackedToken *, const uint16_t *, const double *, int64_t,
                        const double *);
    double (*dot)(const float *, const void *, int64_t);
    void (*add_scaled)(const float *, double, void *, int64_t);
    void (*multiply)(const float *, int64_t, int64_t, const void *, int64_t, int, double, double *,
                     int);
} RowLoops;

typedef struct {
    const char *name;
    void (*emit)(const Layout *, const int64_t *, const int32_t *, const double *, int64_t,
                 double *);
    void (*emit_dense)(const Layout *, const View *, const float *, int64_t, double *);
    void (*bound_rows)(Transitions *);
    void (*advance)(const Transitions *, const double *, const double *, double *);
    int (*predecessor)(const Transitions *, const double *, int);
    void (*multiply_panel)(const double *, int64_t, const double *, double *, int64_t);
    RowLoops narrow, wide; /* for float and for double weights */
} VectorPath;

#ifdef PRIOR_SSVM_DEFINE_VECTOR_PATHS

/* At most 64 features of one token. Bits mark its dense and its sparse rows, since a branch on the
 * kind would be unpredictable. */
typedef struct {
    uint64_t dense, sparse;
    double *out; /* the token's scores */
    int first;   /* of its rows, in the run */
    int fresh;   /* whether it is its token's first piece */
} Piece;

#define PATH plain
#define TARGET
#define LANES 1
#define VECTOR double
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
#define AT_LEAST(a, b) ((a) >= (b))
#define LARGEST_LANE(a) (a)
#define FUSED(a, b, c) ((a) * (b) + (c))
#include "vector_loops.h"

#if defined(__x86_64__) && !defined(PRIOR_SSVM_PORTABLE)
#define X86_PATHS
#include <immintrin.h>

#define PATH sse2
#define TARGET
#define LANES 2
#define VECTOR __m128d
#define MAXIMUM _mm_max_pd
#define AT_LEAST(a, b) _mm_movemask_pd(_mm_cmpge_pd(a, _mm_set1_pd(b)))
#define LARGEST_LANE(a) _mm_max_pd(a, _mm_unpackhi_pd(a, a))[0]
#define FUSED(a, b, c) ((a) * (b) + (c))
#include "vector_loops.h"

static inline __attribute__((target("avx2"))) double largest_of_four(__m256d a) {
    __m128d half = _mm_max_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1));
    return _mm_max_pd(half, _mm_unpackhi_pd(half, half))[0];
}

#define PATH avx2
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 4
#define VECTOR __m256d
#define MAXIMUM _mm256_max_pd
#define AT_LEAST(a, b) _mm256_movemask_pd(_mm256_cmp_pd(a, _mm256_set1_pd(b), _CMP_GE_OQ))
#define LARGEST_LANE largest_of_four
#define FUSED _mm256_fmadd_ps
#include "vector_loops.h"

#define PATH avx512
#define TARGET __attribute__((target("avx512f")))
#define LANES 8
#define VECTOR __m512d
#define MAXIMUM _mm512_max_pd
#define AT_LEAST(a, b) _mm512_cmp_pd_mask(a, _mm512_set1_pd(b), _CMP_GE_OQ)
#define LARGEST_LANE _mm512_reduce_max_pd
#define FUSED _mm512_fmadd_ps
#include "vector_loops.h"

#elif defined(__aarch64__) && !defined(PRIOR_SSVM_PORTABLE)
#define NEON_PATH
#include <arm_neon.h>

#define PATH neon
#define TARGET
#define LANES 2
#define VECTOR float64x2_t
#define MAXIMUM vmaxq_f64
#define AT_LEAST(a, b) (((a)[0] >= (b)) | ((a)[1] >= (b)) << 1)
#define LARGEST_LANE vmaxvq_f64
#define FUSED(a, b, c) ((PACK)vfmaq_f32((float32x4_t)(c), (float32x4_t)(a), (float32x4_t)(b)))
#include "vector_loops.h"
#endif

/* Lists the paths that this processor can run, narrowest first, and returns their number. */
static int usable_vector_paths(const VectorPath **paths) {
    int n = 0;
    paths[n++] = &path_plain;
#if defined(X86_PATHS)
    paths[n++] = &path_sse2;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) paths[n++] = &path_avx2;
    if (__builtin_cpu_supports("avx512f")) paths[n++] = &path_avx512;
#elif defined(NEON_PATH)
    paths[n++] = &path_neon;
#endif
    return n;
}

#endif
#endif
