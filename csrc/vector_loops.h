/* The body of one vector path. vector.h includes it once for each width. */

#define JOIN_(a, b) a##_##b
#define JOIN(a, b) JOIN_(a, b)
#define QUOTE_(a) #a
#define QUOTE(a) QUOTE_(a)
#define NAMED(name) JOIN(name, PATH)
#define INLINE static inline __attribute__((always_inline)) TARGET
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

INLINE void NAMED(sum_block)(int width, int at, const double *pool, const uint32_t *offsets,
                             const double *values, int n_rows, int fresh, double *out) {
    VECTOR sum[8], zero = {0};
    UNROLLED for (int v = 0; v < width; v++)
        sum[v] = fresh ? zero : NAMED(load)(out + at + v * LANES);
    for (int r = 0; r < n_rows; r++) {
        const double *row = pool + offsets[r] + at;
        double value = values ? values[r] : 1;
        UNROLLED for (int v = 0; v < width; v++) sum[v] += NAMED(load)(row + v * LANES) * value;
    }
    UNROLLED for (int v = 0; v < width; v++) NAMED(store)(out + at + v * LANES, sum[v]);
}

INLINE void NAMED(add_groups)(const double *pool, const Row *rows, const double *values, int from,
                              int to, double *out) {
    for (int r = from; r < to; r++) {
        const Group *group = (const Group *)(pool + rows[r].offset);
        double value = values ? values[r] : 1;
        for (int left = rows[r].size; left > 0; left -= GROUP_SIZE, group++)
            UNROLLED for (int i = 0; i < GROUP_SIZE; i++)
                out[group->labels[i]] += group->weights[i] * value;
    }
}

/* Scoring waits on memory, not arithmetic, so it goes in runs whose rows are requested well
 * before they are added. Rows are sorted into dense and sparse without a branch, because which
 * kind comes next is unpredictable. */
INLINE void NAMED(emit_runs)(const Layout *table, const int64_t *starts, const int32_t *ids,
                             const double *values, int64_t n_tokens, double *out) {
    enum { RUN = 1024, RUN_TOKENS = 64, ROWS_AHEAD = 32 };
    uint32_t dense[RUN];
    Row sparse[RUN];
    double dense_values[RUN], sparse_values[RUN];
    int dense_ends[RUN_TOKENS + 1] = {0}, sparse_ends[RUN_TOKENS + 1] = {0};
    const Row *rows = table->rows;
    const double *pool = table->pool;
    const int stride = table->stride, distant = table->used > CACHED_WORDS;
    for (int64_t first = 0, j = starts[0]; first < n_tokens;) {
        int64_t last = first + RUN_TOKENS < n_tokens ? first + RUN_TOKENS : n_tokens;
        int64_t end = starts[last] - j > RUN ? j + RUN : starts[last];
        int resumed = j > starts[first], count = 0, n_dense = 0, n_sparse = 0, requested = 0;
        if (distant)
            for (int64_t i = j; i < end; i++) __builtin_prefetch(rows + ids[i]);
        do {
            int64_t stop = starts[first + count + 1] < end ? starts[first + count + 1] : end;
            for (; j < stop; j++) {
                Row row = rows[ids[j]];
                dense[n_dense] = row.offset;
                sparse[n_sparse] = row;
                if (values) dense_values[n_dense] = sparse_values[n_sparse] = values[j];
                n_dense += row.size == DENSE_ROW;
                n_sparse += (uint16_t)(row.size + 1) > 1;
            }
            count++;
            dense_ends[count] = n_dense;
            sparse_ends[count] = n_sparse;
        } while (j < end);
        for (int r = 0; distant && r < n_sparse; r++) {
            const char *group = (const char *)(pool + sparse[r].offset);
            __builtin_prefetch(group);
            __builtin_prefetch(group + sparse[r].capacity * 5);
            __builtin_prefetch(group + sparse[r].capacity * 10 - 1);
        }
        for (int t = 0; t < count; t++) {
            int from = dense_ends[t], to = dense_ends[t + 1];
            for (; distant && requested < n_dense && requested < to + ROWS_AHEAD; requested++)
                for (int k = 0; k < stride && k < 64; k += ROW_ALIGNMENT)
                    __builtin_prefetch(pool + dense[requested] + k);
            IN_BLOCKS(sum_block, stride, pool, dense + from, values ? dense_values + from : NULL,
                      to - from, t > 0 || !resumed, out + (first + t) * stride)
        }
        for (int t = 0; t < count; t++)
            NAMED(add_groups)(pool, sparse, values ? sparse_values : NULL, sparse_ends[t],
                              sparse_ends[t + 1], out + (first + t) * stride);
        first += count - (j < starts[first + count]);
    }
}

/* out[t, k] = sum over token t's features f of value * w[f, k]. Null values are all 1. */
static TARGET void NAMED(emit)(const Layout *table, const int64_t *starts, const int32_t *ids,
                               const double *values, int64_t n_tokens, double *out) {
    if (values)
        NAMED(emit_runs)(table, starts, ids, values, n_tokens, out);
    else
        NAMED(emit_runs)(table, starts, ids, NULL, n_tokens, out);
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
    }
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

/* One Viterbi step: out[k] = emission[k] + max_j (best[j] + weights[j, k]). */
static TARGET void NAMED(advance)(const Transitions *edges, const double *best,
                                  const double *emission, double *out) {
    uint64_t bits[65536 / 64];
    double assured = NAMED(assured_score)(edges, best);
    for (int first = 0; first < edges->n_labels; first += 64)
        bits[first / 64] = NAMED(contenders)(edges, best, first, assured);
    IN_BLOCKS(advance_block, edges->stride, edges, best, bits, emission, out)
}

/* The lowest j that maximises best[j] + weights[j, label]. */
static TARGET int NAMED(predecessor)(const Transitions *edges, const double *best, int label) {
    double assured = NAMED(assured_score)(edges, best), top = -INFINITY;
    int winner = 0;
    for (int first = 0; first < edges->n_labels; first += 64)
        for (uint64_t left = NAMED(contenders)(edges, best, first, assured); left;
             left &= left - 1) {
            int j = first + __builtin_ctzll(left);
            double score = best[j] + edges->weights[(size_t)j * edges->stride + label];
            winner = score > top ? j : winner;
            top = score > top ? score : top;
        }
    return winner;
}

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
    QUOTE(PATH),    NAMED(emit),        NAMED(bound_rows),
    NAMED(advance), NAMED(predecessor), NAMED(multiply_panel),
};

#undef PATH
#undef TARGET
#undef LANES
#undef VECTOR
#undef MAXIMUM
#undef AT_LEAST
#undef LARGEST_LANE
