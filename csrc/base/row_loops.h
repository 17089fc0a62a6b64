/* The loops over a solver's working weights. vector_loops.h includes it for float and for double.
 *
 * A sum along a row always runs in 16 or 32 lanes, however many of them a register holds. */

#define TYPED(name) JOIN(NAMED(name), REAL)
#define PACK_LANES (LANES == 1 ? 1 : LANES * 8 / (int)sizeof(REAL))
#define PARTS (16 / PACK_LANES)
#define PACK TYPED(Pack)
#define ALL_PARTS _Pragma("GCC unroll 32")

typedef REAL PACK __attribute__((vector_size(PACK_LANES * sizeof(REAL))));

INLINE PACK TYPED(load)(const REAL *from) {
    PACK lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

INLINE PACK TYPED(load_floats)(const float *from) {
    float lanes __attribute__((vector_size(PACK_LANES * sizeof(float))));
    memcpy(&lanes, from, sizeof lanes);
    return __builtin_convertvector(lanes, PACK);
}

INLINE double TYPED(sum_lanes)(const PACK *parts) {
    typedef REAL Four __attribute__((vector_size(4 * sizeof(REAL))));
    Four quarters[4];
    memcpy(quarters, parts, sizeof quarters);
    Four sum = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/* Fetches a block of the row that will be used IDS_AHEAD features from now, if there is one. */
INLINE void TYPED(prefetch_ahead)(int width, const REAL *block, size_t stride, const uint16_t *ids,
                                  int64_t j, int64_t end) {
    const int64_t ahead = SMALLER(j + IDS_AHEAD, end - 1);
    const char *start = (const char *)(block + ids[ahead] * stride);
    UNROLLED for (int at = 0; at < width * LANES * (int)sizeof(REAL); at += CACHE_LINE)
        __builtin_prefetch(start + at);
}

INLINE void NAMED(JOIN(sum_block, REAL))(int width, int at, const REAL *weights, size_t stride,
                                         const uint16_t *ids, const double *values,
                                         const PackedToken *token, int64_t end, double *out) {
    typedef REAL Narrow __attribute__((vector_size(LANES * sizeof(REAL))));
    typedef double Wide __attribute__((vector_size(LANES * sizeof(double))));
    Narrow sum[8], zero = {0}, lanes;
    UNROLLED for (int v = 0; v < width; v++) sum[v] = zero;

    for (int64_t j = token[0].common; j < token[1].common; j++) {
        TYPED(prefetch_ahead)(width, weights + at, stride, ids, j, end);
        const REAL *row = weights + ids[j] * stride + at;
        REAL value = values ? (REAL)values[j] : 1;
        UNROLLED for (int v = 0; v < width; v++) {
            memcpy(&lanes, row + v * LANES, sizeof lanes);
            sum[v] += lanes * value;
        }
    }

    UNROLLED for (int v = 0; v < width; v++) {
        Wide wide = __builtin_convertvector(sum[v], Wide);
        memcpy(out + at + v * LANES, &wide, sizeof wide);
    }
}

/* out[t, k] = sum over token t's common features f of value * weights[f, k]. */
static TARGET void TYPED(sum_rows)(const void *weights, int stride, const PackedToken *tokens,
                                   int64_t n_tokens, const uint16_t *ids, const double *values,
                                   double *out) {
    const int64_t end = tokens[n_tokens].common;
    for (int64_t t = 0; t < n_tokens; t++, out += stride) {
        if (values) {
            IN_BLOCKS(JOIN(sum_block, REAL), stride, weights, stride, ids, values, tokens + t, end,
                      out)
        } else {
            IN_BLOCKS(JOIN(sum_block, REAL), stride, weights, stride, ids, NULL, tokens + t, end,
                      out)
        }
    }
}

INLINE void NAMED(JOIN(add_block, REAL))(int width, int at, REAL *weights, size_t stride,
                                         const uint16_t *ids, const double *values,
                                         const PackedToken *token, int64_t end,
                                         const double *amounts) {
    typedef REAL Narrow __attribute__((vector_size(LANES * sizeof(REAL))));
    typedef double Wide __attribute__((vector_size(LANES * sizeof(double))));
    Wide change[8];
    Narrow lanes;
    UNROLLED for (int v = 0; v < width; v++)
        memcpy(change + v, amounts + at + v * LANES, sizeof(Wide));

    for (int64_t j = token[0].common, last = token[1].common; j < last; j++) {
        TYPED(prefetch_ahead)(width, weights + at, stride, ids, j, end);
        REAL *row = weights + ids[j] * stride + at;
        double value = values ? values[j] : 1;
        UNROLLED for (int v = 0; v < width; v++) {
            memcpy(&lanes, row + v * LANES, sizeof lanes);
            lanes += __builtin_convertvector(change[v] * value, Narrow);
            memcpy(row + v * LANES, &lanes, sizeof lanes);
        }
    }
}

/* weights[f, k] += value * amounts[k], for each of one token's common features f.
 * The ids up to end may be read, to fetch their rows early. */
static TARGET void TYPED(add_to_rows)(void *weights, int stride, const PackedToken *token,
                                      const uint16_t *ids, const double *values, int64_t end,
                                      const double *amounts) {
    if (values) {
        IN_BLOCKS(JOIN(add_block, REAL), stride, weights, stride, ids, values, token, end, amounts)
    } else {
        IN_BLOCKS(JOIN(add_block, REAL), stride, weights, stride, ids, NULL, token, end, amounts)
    }
}

/* Returns x . weights. */
static TARGET double TYPED(dot)(const float *x, const void *weights, int64_t width) {
    const REAL *w = weights;
    PACK sum[2 * PARTS] = {{0}};
    int64_t d = 0;
    for (; d + 32 <= width; d += 32)
        ALL_PARTS for (int p = 0; p < 2 * PARTS; p++)
            sum[p] += TYPED(load_floats)(x + d + p * PACK_LANES) * TYPED(load)(w + d + p * PACK_LANES);

    ALL_PARTS for (int p = 0; p < PARTS; p++) sum[p] += sum[PARTS + p];
    double total = TYPED(sum_lanes)(sum);
    for (; d < width; d++) total += x[d] * w[d];
    return total;
}

/* weights += amount * x. */
static TARGET void TYPED(add_scaled)(const float *restrict x, double amount, void *weights,
                                     int64_t width) {
    REAL *restrict w = weights, factor = (REAL)amount;
    for (int64_t d = 0; d < width; d++) w[d] += factor * x[d];
}

/* The sums of a tile of ROWS x LABELS stay in registers. */
#define ROWS (PARTS == 1 ? 4 : PARTS == 2 ? 2 : 1)
#define LABELS (LANES == 8 ? 5 : PARTS <= 4 ? 3 : 1)

INLINE void TYPED(multiply_step)(PACK sum[ROWS][LABELS][PARTS], const float *const *x,
                                 const REAL *const *w, int64_t d) {
    ALL_PARTS for (int p = 0; p < PARTS; p++) {
        PACK rows[ROWS];
        UNROLLED for (int i = 0; i < ROWS; i++)
            rows[i] = TYPED(load_floats)(x[i] + d + p * PACK_LANES);
        UNROLLED for (int k = 0; k < LABELS; k++) {
            PACK weights = TYPED(load)(w[k] + d + p * PACK_LANES);
            UNROLLED for (int i = 0; i < ROWS; i++)
                sum[i][k][p] = MULTIPLY_ADD(rows[i], weights, sum[i][k][p]);
        }
    }
}

/* out[t, k] += scale * rows[t] . weights[k]. Each row of weights is padded with zeros to a multiple
 * of 16. A tile at the edge repeats its last row or label. */
static TARGET void TYPED(multiply)(const float *rows, int64_t n_rows, int64_t width,
                                   const void *weights, int64_t pitch, int n_labels, double scale,
                                   double *out, int stride) {
    for (int64_t first = 0; first < n_rows; first += ROWS) {
        const float *x[ROWS], *tails[ROWS];
        float padded[ROWS][16] = {{0}};
        int64_t whole = width / 16 * 16;
        UNROLLED for (int i = 0; i < ROWS; i++) {
            x[i] = rows + SMALLER(first + i, n_rows - 1) * width;
            tails[i] = padded[i];
            if (whole < width) memcpy(padded[i], x[i] + whole, (width - whole) * sizeof(float));
        }

        /* The next tile's rows are fetched a line for each step of this one. */
        const float *ahead = x[ROWS - 1] + width;
        const float *end = rows + SMALLER(first + 2 * ROWS, n_rows) * width;
        for (int label = 0; label < n_labels; label += LABELS) {
            PACK sum[ROWS][LABELS][PARTS], zero = {0};
            const REAL *w[LABELS];
            UNROLLED for (int k = 0; k < LABELS; k++) {
                w[k] = (const REAL *)weights + SMALLER(label + k, n_labels - 1) * pitch;
                UNROLLED for (int i = 0; i < ROWS; i++)
                    ALL_PARTS for (int p = 0; p < PARTS; p++) sum[i][k][p] = zero;
            }

            for (int64_t d = 0; d < whole; d += 16) {
                __builtin_prefetch(ahead);
                ahead += 16 * (ahead < end);
                TYPED(multiply_step)(sum, x, w, d);
            }
            if (whole < width) {
                UNROLLED for (int k = 0; k < LABELS; k++) w[k] += whole;
                TYPED(multiply_step)(sum, tails, w, 0);
            }

            UNROLLED for (int i = 0; i < ROWS; i++)
                UNROLLED for (int k = 0; k < LABELS; k++)
                    if (first + i < n_rows && label + k < n_labels)
                        out[(first + i) * stride + label + k] += scale * TYPED(sum_lanes)(sum[i][k]);
        }
    }
}

#define ROW_LOOPS(real)                                                                       \
    {JOIN(NAMED(sum_rows), real), JOIN(NAMED(add_to_rows), real), JOIN(NAMED(dot), real), \
     JOIN(NAMED(add_scaled), real), JOIN(NAMED(multiply), real)}

#undef REAL
#undef MULTIPLY_ADD
