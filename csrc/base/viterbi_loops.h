/* The steps of first-order Viterbi. vector_loops.h includes them for each width. */

/* The peaks are the positive weights or, if those are too many, the greatest of them. Other
 * weights fill the spare places, since a loop of varying length would be mispredicted. */
INLINE void NAMED(find_peaks)(Transitions *edges, int j) {
    const double *row = edges->weights + (size_t)j * edges->stride;
    const double shares[] = {0, 0.0625, 0.125, 0.25, 0.5, 1};
    Peaks *peaks = edges->peaks + j;
    for (int i = 0; i < PEAKS; i++) peaks->labels[i] = (j + i) % edges->n_labels;

    for (int i = 0; i < 6; i++) {
        double bulk = edges->highest[j] > 0 ? shares[i] * edges->highest[j] : 0;
        edges->bulk[j] = bulk;
        int count = 0;
        for (int k = 0; k < edges->stride && count <= PEAKS; k += LANES)
            for (unsigned bits = ABOVE(NAMED(load)(row + k), bulk); bits; bits &= bits - 1) {
                if (count < PEAKS) peaks->labels[count] = k + __builtin_ctz(bits);
                count++;
            }
        if (count <= PEAKS) break;
    }

    for (int i = 0; i < PEAKS; i++) peaks->weights[i] = row[peaks->labels[i]];
}

/* Renews all that follows from the weights. The padding of a row is 0, which can only loosen its
 * bounds. */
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

    for (int j = edges->n_labels; j < edges->stride; j++) {
        edges->highest[j] = -INFINITY;
        edges->lowest[j] = -INFINITY;
    }
}

/* Returns max_j (best[j] + lowest[j]), with which every next label can be reached. */
INLINE double NAMED(assured_score)(const Transitions *edges, const double *best) {
    VECTOR top = NAMED(load)(best) + NAMED(load)(edges->lowest);
    for (int j = LANES; j < edges->stride; j += LANES)
        top = MAXIMUM(top, NAMED(load)(best + j) + NAMED(load)(edges->lowest + j));
    return LARGEST_LANE(top);
}

/* Returns a bit for each of 64 labels that might reach the assured score. Rounding is monotonic,
 * so the others cannot win or tie: skipping them is exact. */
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

/* Returns the lowest j that maximises best[j] + bounds[j], and sets reach to that sum. */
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
    for (int k = 0; k < edges->stride; k++) {
        out[k] = -INFINITY;
        bulk[k] = edges->bulk[k];
    }

    while (1) {
        int j = NAMED(leader)(edges, best, bulk, &reach);
        if (!(reach > least)) break;
        least = NAMED(raise_by_row)(edges, best, j, out);
        bulk[j] = -INFINITY;
    }

    least = nextafter(least, INFINITY); /* a tie changes nothing */
    for (int first = 0; first < edges->n_labels; first += 64)
        for (uint64_t left = NAMED(contenders)(edges, best, first, least); left; left &= left - 1) {
            int j = first + __builtin_ctzll(left);
            const Peaks *peaks = edges->peaks + j;
            double top[PEAKS]; /* all the loads come first, or each would wait for a store */
            uint16_t labels[PEAKS];
            _Pragma("GCC unroll 16") for (int i = 0; i < PEAKS; i++) {
                labels[i] = peaks->labels[i];
                double score = best[j] + peaks->weights[i];
                double old = out[labels[i]];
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

/* Returns the lowest j that maximises best[j] + weights[j, label]. */
static TARGET int NAMED(predecessor)(const Transitions *edges, const double *best, int label) {
    double reach;
    return NAMED(leader)(edges, best, edges->columns + (size_t)label * edges->stride, &reach);
}
