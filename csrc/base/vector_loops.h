/* The body of one vector path. vector.h includes it once for each width. */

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

INLINE void NAMED(sum_block)(int width, int at, const double *pool, const Row *rows, uint64_t dense,
                             const double *values, int fresh, double *out) {
    VECTOR sum[8], zero = {0};
    UNROLLED for (int v = 0; v < width; v++)
        sum[v] = fresh ? zero : NAMED(load)(out + at + v * LANES);
    for (; dense; dense &= dense - 1) {
        int r = __builtin_ctzll(dense);
        const double *row = pool + rows[r].offset + at;
        double value = values ? values[r] : 1;
        UNROLLED for (int v = 0; v < width; v++) sum[v] += NAMED(load)(row + v * LANES) * value;
    }
    UNROLLED for (int v = 0; v < width; v++) NAMED(store)(out + at + v * LANES, sum[v]);
}

/* Scoring waits on memory, not arithmetic, so it goes in runs whose rows are prefetched well
 * before they are added. A run is cut into pieces of one token and at most 64 features, whose
 * dense and sparse rows are marked by bits: a branch on the kind would be unpredictable. */
INLINE void NAMED(emit_runs)(const Layout *table, const int64_t *starts, const int32_t *ids,
                             const double *values, int64_t n_tokens, double *out) {
    enum { RUN = 1024, PIECES = 64, PIECES_AHEAD = 2 };
    Row rows[RUN + 64];
    struct { uint64_t dense, sparse; double *out; int first, fresh; } pieces[PIECES];
    const double *pool = table->pool;
    const int stride = table->stride;
    for (int64_t t = 0, start = starts[0]; t < n_tokens;) {
        int n_pieces = 0, n_rows = 0;
        for (int64_t j = start; j < starts[n_tokens] && j < start + RUN; j++)
            __builtin_prefetch(table->rows + ids[j]);
        for (; t < n_tokens && n_pieces < PIECES && n_rows < RUN; n_pieces++) {
            int64_t j = start + n_rows, left = starts[t + 1] - j;
            int size = left < 64 ? (int)left : 64;
            uint64_t dense = 0, used = 0;
            for (int r = size - 1; r >= 0; r--) {
                Row row;
                memcpy(&row, table->rows + ids[j + r], sizeof row);
                memcpy(rows + n_rows + r, table->rows + ids[j + r], sizeof row);
                dense = 2 * dense + (row.size == DENSE_ROW);
                used = 2 * used + (row.size != 0);
            }
            pieces[n_pieces].dense = dense;
            pieces[n_pieces].sparse = used & ~dense;
            pieces[n_pieces].out = out + t * stride;
            pieces[n_pieces].first = n_rows;
            pieces[n_pieces].fresh = j == starts[t];
            n_rows += size;
            t += size == left;
        }
        for (int p = -PIECES_AHEAD; p < n_pieces; p++) {
            if (p + PIECES_AHEAD < n_pieces) {
                const Row *ahead = rows + pieces[p + PIECES_AHEAD].first;
                for (uint64_t bits = pieces[p + PIECES_AHEAD].sparse; bits; bits &= bits - 1)
                    prefetch_groups(pool, ahead[__builtin_ctzll(bits)]);
                for (uint64_t bits = pieces[p + PIECES_AHEAD].dense; bits; bits &= bits - 1)
                    prefetch_dense(pool + ahead[__builtin_ctzll(bits)].offset, stride);
            }
            if (p >= 0)
                IN_BLOCKS(sum_block, stride, pool, rows + pieces[p].first, pieces[p].dense,
                          values ? values + start + pieces[p].first : NULL, pieces[p].fresh,
                          pieces[p].out)
        }
        for (int p = 0; p < n_pieces; p++)
            for (uint64_t bits = pieces[p].sparse; bits; bits &= bits - 1) {
                int r = pieces[p].first + __builtin_ctzll(bits);
                add_groups(pool, rows[r], values ? values[start + r] : 1, pieces[p].out);
            }
        start += n_rows;
    }
}

INLINE void NAMED(plain_block)(int width, int at, const Layout *table, const int32_t *ids,
                               const double *values, int64_t from, int64_t to, double *out) {
    VECTOR sum[8], zero = {0};
    const double *pool = table->pool + at;
    UNROLLED for (int v = 0; v < width; v++) sum[v] = zero;
    for (int64_t j = from; j < to; j++) {
        const double *row = pool + ids[j] * table->stride;
        double value = values ? values[j] : 1;
        UNROLLED for (int v = 0; v < width; v++) sum[v] += NAMED(load)(row + v * LANES) * value;
    }
    UNROLLED for (int v = 0; v < width; v++) NAMED(store)(out + at + v * LANES, sum[v]);
}

/* out[t, k] = sum over token t's features f of value * w[f, k]. Null values are all 1. */
static TARGET void NAMED(emit)(const Layout *table, const int64_t *starts, const int32_t *ids,
                               const double *values, int64_t n_tokens, double *out) {
    if (table->plain)
        for (int64_t t = 0; t < n_tokens; t++) {
            IN_BLOCKS(plain_block, table->stride, table, ids, values, starts[t], starts[t + 1],
                      out + t * table->stride)
        }
    else if (values)
        NAMED(emit_runs)(table, starts, ids, values, n_tokens, out);
    else
        NAMED(emit_runs)(table, starts, ids, NULL, n_tokens, out);
}

/* A tile of TILE tokens and at most TILE_WIDTH vectors of labels stays in registers. */
#define TILE 4
#define TILE_WIDTH (LANES == 8 ? 6 : 3)
#define CHUNK 64

INLINE void NAMED(dense_tile)(int width, const double *pool, const uint32_t *offsets, int n,
                              double x[TILE][CHUNK], double *const *out, int at) {
    VECTOR sum[TILE][TILE_WIDTH];
    UNROLLED for (int t = 0; t < TILE; t++)
        UNROLLED for (int v = 0; v < width; v++) sum[t][v] = NAMED(load)(out[t] + at + v * LANES);
    for (int d = 0; d < n; d++)
        UNROLLED for (int v = 0; v < width; v++) {
            VECTOR weights = NAMED(load)(pool + offsets[d] + at + v * LANES);
            UNROLLED for (int t = 0; t < TILE; t++) sum[t][v] += weights * x[t][d];
        }
    UNROLLED for (int t = 0; t < TILE; t++)
        UNROLLED for (int v = 0; v < width; v++) NAMED(store)(out[t] + at + v * LANES, sum[t][v]);
}

/* out[t, k] += sum over d of scale * rows[t, d] * w[ids[d], k]. The weights of CHUNK columns stay
 * in the nearest cache while every token passes them. A short last tile repeats its last token. */
static TARGET void NAMED(emit_dense)(const Layout *table, const View *view, const float *rows,
                                     int64_t n_tokens, double *out) {
    const int stride = table->stride;
    for (int64_t first = 0; first < view->width; first += CHUNK) {
        int n = 0, columns[CHUNK];
        uint32_t offsets[CHUNK];
        for (int d = 0; d < CHUNK && first + d < view->width; d++) {
            Row row = table->rows[view->ids[first + d]];
            if (row.size == DENSE_ROW)
                columns[n] = d, offsets[n++] = row.offset;
            else if (row.size)
                for (int64_t t = 0; t < n_tokens; t++)
                    add_groups(table->pool, row, view->scale * rows[t * view->width + first + d],
                               out + t * stride);
        }
        for (int64_t start = 0; n && start < n_tokens; start += TILE) {
            double x[TILE][CHUNK], *outs[TILE];
            for (int i = 0; i < TILE; i++) {
                int64_t t = start + i < n_tokens ? start + i : n_tokens - 1;
                const float *from = rows + t * view->width + first;
                outs[i] = out + t * stride;
                __builtin_prefetch(from + CHUNK);
                __builtin_prefetch(from + CHUNK + 32);
                if (n == CHUNK)
                    for (int d = 0; d < CHUNK; d++) x[i][d] = view->scale * from[d];
                else
                    for (int d = 0; d < n; d++) x[i][d] = view->scale * from[columns[d]];
            }
            for (int at = 0; at < stride; at += TILE_WIDTH * LANES)
                UNROLLED for (int width = 1; width <= TILE_WIDTH; width++)
                    if (width == SMALLER((stride - at) / LANES, TILE_WIDTH))
                        NAMED(dense_tile)(width, table->pool, offsets, n, x, outs, at);
        }
    }
}

/* The peaks are the positive weights or, if those are too many, the greatest of them. Other
 * weights fill the spare places, since a loop of varying length would be mispredicted. */
INLINE void NAMED(find_peaks)(Transitions *edges, int j) {
    const double *row = edges->weights + (size_t)j * edges->stride;
    const double shares[] = {0, 0.0625, 0.125, 0.25, 0.5, 1};
    Peaks *peaks = edges->peaks + j;
    for (int i = 0; i < PEAKS; i++) peaks->labels[i] = (j + i) % edges->n_labels;
    for (int i = 0; i < 6; i++) {
        double bulk = edges->bulk[j] = edges->highest[j] > 0 ? shares[i] * edges->highest[j] : 0;
        int count = 0;
        for (int k = 0; k < edges->stride && count <= PEAKS; k += LANES)
            for (unsigned bits = ABOVE(NAMED(load)(row + k), bulk); bits; bits &= bits - 1)
                if (count++ < PEAKS) peaks->labels[count - 1] = k + __builtin_ctz(bits);
        if (count <= PEAKS) break;
    }
    for (int i = 0; i < PEAKS; i++) peaks->weights[i] = row[peaks->labels[i]];
}

/* The padding of a row is 0, which can only loosen its bounds. */
static TARGET void NAMED(bound_rows)(Transitions *edges) {
    for (int j = 0; j < edges->n_labels; j++) {
        const double *row = edges->weights + (size_t)j * edges->stride;
        VECTOR high = NAMED(load)(row), negated_low = -high;
        for (int k = LANES; k < edges->stride; k += LANES) {
            VECTOR lanes = NAMED(load)(row + k);
            high = MAXIMUM(high, lanes);
            negated_low = MAXIMUM(negated_low, -lanes);
        }
        edges->highest[j] = LARGEST_LANE(high);
        edges->lowest[j] = -LARGEST_LANE(negated_low);
        if (edges->peaks) NAMED(find_peaks)(edges, j);
    }
    const size_t stride = edges->stride, n = edges->n_labels;
    for (size_t first = 0; first < stride; first += ROW_ALIGNMENT)
        for (size_t k = 0; k < n; k++)
            for (size_t j = first; j < first + ROW_ALIGNMENT; j++)
                edges->columns[k * stride + j] = j < n ? edges->weights[j * stride + k] : -INFINITY;
    for (int j = edges->n_labels; j < edges->stride; j++)
        edges->highest[j] = edges->lowest[j] = -INFINITY;
}

/* Every next label can be reached with at least max_j (best[j] + lowest[j]). */
INLINE double NAMED(assured_score)(const Transitions *edges, const double *best) {
    VECTOR top = NAMED(load)(best) + NAMED(load)(edges->lowest);
    for (int j = LANES; j < edges->stride; j += LANES)
        top = MAXIMUM(top, NAMED(load)(best + j) + NAMED(load)(edges->lowest + j));
    return LARGEST_LANE(top);
}

/* A bit for each of 64 labels that might reach the assured score. Rounding is monotonic, so
 * the others cannot win or tie: skipping them is exact. */
INLINE uint64_t NAMED(contenders)(const Transitions *edges, const double *best, int first,
                                  double assured) {
    int count = edges->n_labels - first < 64 ? edges->n_labels - first : 64;
    uint64_t bits = 0;
    for (int j = 0; j < count; j += LANES) {
        VECTOR reach = NAMED(load)(best + first + j) + NAMED(load)(edges->highest + first + j);
        bits |= (uint64_t)(AT_LEAST(reach, assured)) << j;
    }
    return bits & (~(uint64_t)0 >> (64 - count));
}

INLINE void NAMED(advance_block)(int width, int at, const Transitions *edges, const double *best,
                                 const uint64_t *bits, const double *emission, double *out) {
    VECTOR top[8], zero = {0};
    UNROLLED for (int v = 0; v < width; v++) top[v] = zero - INFINITY;
    for (int first = 0; first < edges->n_labels; first += 64)
        for (uint64_t left = bits[first / 64]; left; left &= left - 1) {
            int j = first + __builtin_ctzll(left);
            const double *row = edges->weights + (size_t)j * edges->stride + at;
            UNROLLED for (int v = 0; v < width; v++) {
                VECTOR score = NAMED(load)(row + v * LANES) + best[j];
                top[v] = MAXIMUM(top[v], score);
            }
        }
    UNROLLED for (int v = 0; v < width; v++)
        NAMED(store)(out + at + v * LANES, top[v] + NAMED(load)(emission + at + v * LANES));
}

/* The lowest j that maximises best[j] + bounds[j], and that sum. */
INLINE int NAMED(leader)(const Transitions *edges, const double *best, const double *bounds,
                         double *reach) {
    VECTOR top = NAMED(load)(best) + NAMED(load)(bounds);
    for (int j = LANES; j < edges->stride; j += LANES)
        top = MAXIMUM(top, NAMED(load)(best + j) + NAMED(load)(bounds + j));
    *reach = LARGEST_LANE(top);
    for (int j = 0; j < edges->stride; j += LANES) {
        unsigned bits = AT_LEAST(NAMED(load)(best + j) + NAMED(load)(bounds + j), *reach);
        if (bits) return SMALLER(j + __builtin_ctz(bits), edges->n_labels - 1);
    }
    return 0;
}

/* out = max(out, best[j] + row j). Returns the least of the result. */
INLINE double NAMED(raise_by_row)(const Transitions *edges, const double *best, int j, double *out) {
    const double *row = edges->weights + (size_t)j * edges->stride;
    VECTOR zero = {0}, negated_low = zero - INFINITY;
    double start = best[j];
    for (int k = 0; k < edges->stride; k += LANES) {
        VECTOR score = NAMED(load)(row + k) + start, old = NAMED(load)(out + k);
        score = MAXIMUM(old, score);
        negated_low = MAXIMUM(negated_low, -score);
        NAMED(store)(out + k, score);
    }
    return -LARGEST_LANE(negated_low);
}

/* Rows are read whole, the most promising first, while their bulk could beat the least score so
 * far. Of the rest, only the peaks can matter. This too is exact. */
static TARGET void NAMED(advance_by_peaks)(const Transitions *edges, const double *best,
                                           const double *emission, double *out) {
    double reach, least = -INFINITY, bulk[edges->stride];
    for (int k = 0; k < edges->stride; k++) out[k] = -INFINITY, bulk[k] = edges->bulk[k];
    for (int j; j = NAMED(leader)(edges, best, bulk, &reach), reach > least; bulk[j] = -INFINITY)
        least = NAMED(raise_by_row)(edges, best, j, out);
    least = nextafter(least, INFINITY); /* a tie changes nothing */
    for (int first = 0; first < edges->n_labels; first += 64)
        for (uint64_t left = NAMED(contenders)(edges, best, first, least); left; left &= left - 1) {
            int j = first + __builtin_ctzll(left);
            const Peaks *peaks = edges->peaks + j;
            double top[PEAKS]; /* all the loads come first, or each would wait for a store */
            uint16_t labels[PEAKS];
            _Pragma("GCC unroll 16") for (int i = 0; i < PEAKS; i++) {
                double score = best[j] + peaks->weights[i], old = out[labels[i] = peaks->labels[i]];
                top[i] = score > old ? score : old;
            }
            _Pragma("GCC unroll 16") for (int i = 0; i < PEAKS; i++) out[labels[i]] = top[i];
        }
    for (int k = 0; k < edges->stride; k++) out[k] += emission[k];
}

static TARGET __attribute__((noinline)) void NAMED(advance_by_contenders)(
    const Transitions *edges, const double *best, const double *emission, double *out) {
    uint64_t bits[65536 / 64];
    double assured = NAMED(assured_score)(edges, best);
    for (int first = 0; first < edges->n_labels; first += 64)
        bits[first / 64] = NAMED(contenders)(edges, best, first, assured);
    IN_BLOCKS(advance_block, edges->stride, edges, best, bits, emission, out)
}

/* With few labels, reading every row is quicker than choosing among them. Even and odd rows have
 * maxima of their own, so that each waits on half as many. */
INLINE void NAMED(advance_by_all)(int stride, const Transitions *edges, const double *best,
                                  const double *emission, double *out) {
    const int last = edges->n_labels - 1;
    UNROLLED for (int k = 0; k < stride; k += LANES) {
        const double *weights = edges->weights + k;
        VECTOR even = NAMED(load)(weights + last * stride) + best[last], odd = even;
        for (int j = 0; j < last; j += 2) {
            VECTOR first = NAMED(load)(weights + j * stride) + best[j];
            VECTOR second = NAMED(load)(weights + (j + 1) * stride) + best[j + 1];
            even = MAXIMUM(even, first);
            odd = MAXIMUM(odd, second);
        }
        NAMED(store)(out + k, MAXIMUM(even, odd) + NAMED(load)(emission + k));
    }
}

/* One Viterbi step: out[k] = emission[k] + max_j (best[j] + weights[j, k]). */
static TARGET void NAMED(advance)(const Transitions *edges, const double *best,
                                  const double *emission, double *out) {
    if (edges->stride == ROW_ALIGNMENT && LANES >= 4)
        NAMED(advance_by_all)(ROW_ALIGNMENT, edges, best, emission, out);
    else if (edges->stride == 2 * ROW_ALIGNMENT && LANES >= 8)
        NAMED(advance_by_all)(2 * ROW_ALIGNMENT, edges, best, emission, out);
    else if (edges->peaks)
        NAMED(advance_by_peaks)(edges, best, emission, out);
    else
        NAMED(advance_by_contenders)(edges, best, emission, out);
}

/* The lowest j that maximises best[j] + weights[j, label]. */
static TARGET int NAMED(predecessor)(const Transitions *edges, const double *best, int label) {
    double reach;
    return NAMED(leader)(edges, best, edges->columns + (size_t)label * edges->stride, &reach);
}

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
