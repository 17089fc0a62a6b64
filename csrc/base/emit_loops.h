/* The loops that score tokens with a Table. vector_loops.h includes them for each width. */

/* Adds a block of a piece's dense rows to out, or sets out to their sum if the piece is fresh. */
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

/* Lists the rows of a piece's features, and marks them by kind. */
INLINE void NAMED(mark_rows)(const Layout *table, const int32_t *ids, int size, Row *rows,
                             Piece *piece) {
    uint64_t dense = 0, used = 0;
    for (int r = size - 1; r >= 0; r--) {
        Row row;
        memcpy(&row, table->rows + ids[r], sizeof row);
        memcpy(rows + r, table->rows + ids[r], sizeof row);
        dense = 2 * dense + (row.size == DENSE_ROW);
        used = 2 * used + (row.size != 0);
    }
    piece->dense = dense;
    piece->sparse = used & ~dense;
}

INLINE void NAMED(prefetch_piece)(const double *pool, int stride, const Row *rows,
                                  const Piece *piece) {
    for (uint64_t bits = piece->sparse; bits; bits &= bits - 1)
        prefetch_groups(pool, rows[piece->first + __builtin_ctzll(bits)]);
    for (uint64_t bits = piece->dense; bits; bits &= bits - 1)
        prefetch_dense(pool + rows[piece->first + __builtin_ctzll(bits)].offset, stride);
}

/* Scoring waits on memory, not arithmetic, so it goes in runs whose rows are prefetched well
 * before they are added. A run is cut into pieces. */
INLINE void NAMED(emit_runs)(const Layout *table, const int64_t *starts, const int32_t *ids,
                             const double *values, int64_t n_tokens, double *out) {
    enum { RUN = 1024, PIECES = 64, PIECES_AHEAD = 2 };
    Row rows[RUN + 64];
    Piece pieces[PIECES];
    const double *pool = table->pool;
    const int stride = table->stride;

    for (int64_t t = 0, start = starts[0]; t < n_tokens;) {
        for (int64_t j = start; j < starts[n_tokens] && j < start + RUN; j++)
            __builtin_prefetch(table->rows + ids[j]);

        int n_pieces = 0, n_rows = 0;
        for (; t < n_tokens && n_pieces < PIECES && n_rows < RUN; n_pieces++) {
            Piece *piece = pieces + n_pieces;
            int64_t j = start + n_rows;
            int64_t left = starts[t + 1] - j;
            int size = left < 64 ? (int)left : 64;
            NAMED(mark_rows)(table, ids + j, size, rows + n_rows, piece);
            piece->out = out + t * stride;
            piece->first = n_rows;
            piece->fresh = j == starts[t];
            n_rows += size;
            t += size == left;
        }

        for (int p = -PIECES_AHEAD; p < n_pieces; p++) {
            if (p + PIECES_AHEAD < n_pieces)
                NAMED(prefetch_piece)(pool, stride, rows, pieces + p + PIECES_AHEAD);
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

/* Sets a block of out to the sum of one token's rows, in a table whose every row is dense. */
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
            if (row.size == DENSE_ROW) {
                columns[n] = d;
                offsets[n] = row.offset;
                n++;
            } else if (row.size) {
                for (int64_t t = 0; t < n_tokens; t++)
                    add_groups(table->pool, row, view->scale * rows[t * view->width + first + d],
                               out + t * stride);
            }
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
