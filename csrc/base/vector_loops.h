/* The body of one vector path. vector.h includes it once for each width.
 *
 * Rows are prefetched well before they are added, and bit masks sort the dense from the sparse:
 * branches there are unpredictable, and stores to addresses that depend on the data stall the loads
 * behind them. Viterbi skips the previous labels that cannot win, and keeps no back-pointers. */

#define JOIN_(a, b) a##_##b
#define JOIN(a, b) JOIN_(a, b)
#define QUOTE_(a) #a
#define QUOTE(a) QUOTE_(a)
#define NAMED(name) JOIN(name, PATH)
#define INLINE static inline __attribute__((always_inline)) TARGET
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define ABOVE(a, b) ((unsigned)(AT_LEAST(-(a), -(b))) ^ ((1u << LANES) - 1))
#define UNROLLED _Pragma("GCC unroll 8")

/* Calls function(width, at, ...) over a row, in blocks of a constant width that fit registers. */
#define IN_BLOCKS(function, stride, ...)                            \
    for (int at = 0; at < (stride); at += 8 * LANES) {              \
        switch (LANES == 1 ? 8 : ((stride) - at) / LANES) {         \
            case 1: NAMED(function)(1, at, __VA_ARGS__); break;     \
            case 2: NAMED(function)(2, at, __VA_ARGS__); break;     \
            case 3: NAMED(function)(3, at, __VA_ARGS__); break;     \
            case 4: NAMED(function)(4, at, __VA_ARGS__); break;     \
            case 5: NAMED(function)(5, at, __VA_ARGS__); break;     \
            case 6: NAMED(function)(6, at, __VA_ARGS__); break;     \
            case 7: NAMED(function)(7, at, __VA_ARGS__); break;     \
            default: NAMED(function)(8, at, __VA_ARGS__);           \
        }                                                           \
    }

INLINE VECTOR NAMED(load)(const double *from) {
    VECTOR lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

INLINE void NAMED(store)(double *to, VECTOR lanes) { memcpy(to, &lanes, sizeof lanes); }

#include "emit_loops.h"
#include "viterbi_loops.h"

#define REAL float
#define MULTIPLY_ADD FUSED
#include "row_loops.h"

#define REAL double
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#include "row_loops.h"

/* out[q, j] = sum over f of queries[f, q] * panel[f, j]. */
static TARGET void NAMED(multiply_panel)(const double *panel, int64_t n_features,
                                         const double *queries, double *out, int64_t out_stride) {
    enum { WIDTH = LANES == 8 ? 4 : 2 };
    for (int at = 0; at < PANEL; at += WIDTH * LANES) {
        VECTOR sum[QUERIES][WIDTH], zero = {0};
        UNROLLED for (int q = 0; q < QUERIES; q++)
            UNROLLED for (int v = 0; v < WIDTH; v++) sum[q][v] = zero;
        for (int64_t f = 0; f < n_features; f++)
            UNROLLED for (int q = 0; q < QUERIES; q++)
                UNROLLED for (int v = 0; v < WIDTH; v++)
                    sum[q][v] +=
                        NAMED(load)(panel + f * PANEL + at + v * LANES) * queries[f * QUERIES + q];
        UNROLLED for (int q = 0; q < QUERIES; q++)
            UNROLLED for (int v = 0; v < WIDTH; v++)
                NAMED(store)(out + q * out_stride + at + v * LANES, sum[q][v]);
    }
}

static const VectorPath NAMED(path) = {
    QUOTE(PATH),    NAMED(emit),        NAMED(emit_dense),     NAMED(bound_rows),
    NAMED(advance), NAMED(predecessor), NAMED(multiply_panel),
    ROW_LOOPS(float), ROW_LOOPS(double),
};

#undef PATH
#undef TARGET
#undef LANES
#undef VECTOR
#undef MAXIMUM
#undef AT_LEAST
#undef LARGEST_LANE
#undef FUSED
