/* Viterbi steps over states of several labels. Rows of K numbers lie end to end, and go in runs of
 * eight, so a loop may read and write up to seven places past a row. Rows are written in rising
 * order, and every array has that much room after it. */
#ifndef PRIOR_SSVM_TRELLIS_LOOPS_H
#define PRIOR_SSVM_TRELLIS_LOOPS_H

#include <float.h>
#include <math.h>
#include <stdint.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(PRIOR_SSVM_PORTABLE)
#define ANY_WIDTH static __attribute__((unused, target_clones("avx512f", "avx2", "default")))
#else
#define ANY_WIDTH static __attribute__((unused))
#endif
#define EACH_LANE _Pragma("GCC ivdep") _Pragma("GCC unroll 1") for (int j = 0; j < 8; j++)
#define EACH_PLACE(count) for (int64_t at = 0; at < (count); at += 8) EACH_LANE

static inline double larger(double a, double b) { return a > b ? a : b; }

/* out[c] = emission[c] + max_a (best[a] + links[a, c]). */
ANY_WIDTH void advance_labels(int k, const double *best, const double *links, int64_t link_stride,
                              const double *emission, double *out) {
    for (int at = 0; at < k; at += 8) {
        double top[8];
        EACH_LANE top[j] = -INFINITY;
        for (int a = 0; a < k; a++)
            EACH_LANE top[j] = larger(top[j], best[a] + links[a * link_stride + at + j]);
        EACH_LANE out[at + j] = top[j] + emission[at + j];
    }
}

/* A state is (a, g): its oldest label and the group of the rest. States of one group have the same
 * successors, all of which get at least max_a (best + lowest). A state whose best + highest is
 * below that cannot win or tie, so skipping it is exact. Bit a % 64 of bits[a / 64, g] marks the
 * others. */
ANY_WIDTH void mark_contenders(int k, int64_t n_groups, const double *best, const double *highest,
                               const double *lowest, uint64_t *bits) {
    for (int64_t g = 0; g < n_groups; g += 8) {
        double assured[8];
        EACH_LANE assured[j] = -DBL_MAX;
        for (int64_t s = g; s < k * n_groups; s += n_groups)
            EACH_LANE assured[j] = larger(assured[j], best[s + j] + lowest[s + j]);
        for (int first = 0; first < k; first += 64) {
            uint64_t marks[8] = {0}, bit = 1;
            for (int64_t a = first, s = a * n_groups + g; a < k && bit; a++, s += n_groups, bit *= 2)
                EACH_LANE marks[j] |= bit & -(uint64_t)(best[s + j] + highest[s + j] >= assured[j]);
            EACH_LANE bits[first / 64 * (n_groups + 8) + g + j] = marks[j];
        }
    }
}

/* out[g, c] = max_a (best[a, g] + top[a, g, c]) + middle[g, c] + links[g % k, c] + emission[c],
 * over the marked a. middle may be null. */
ANY_WIDTH void advance_states(int k, int64_t n_groups, const double *best, const uint64_t *bits,
                              const double *top, const double *middle, const double *links,
                              int64_t link_stride, const double *emission, double *out) {
    double sums[256] __attribute__((aligned(64)));
    EACH_PLACE(k) sums[at + j] = -INFINITY;
    for (int64_t g = 0, last = 0; g < n_groups; g++, last = last + 1 == k ? 0 : last + 1) {
        for (int first = 0; first < k; first += 64)
            for (uint64_t left = bits[first / 64 * (n_groups + 8) + g]; left; left &= left - 1) {
                int64_t s = (first + __builtin_ctzll(left)) * n_groups + g;
                const double *row = top + s * k, score = best[s];
                EACH_PLACE(k) sums[at + j] = larger(sums[at + j], score + row[at + j]);
            }
        if (middle) EACH_PLACE(k) sums[at + j] += middle[g * k + at + j];
        EACH_PLACE(k) {
            out[g * k + at + j] =
                sums[at + j] + links[last * link_stride + at + j] + emission[at + j];
            sums[at + j] = -INFINITY;
        }
    }
}

/* max_c (row[c] + ahead[c]), where ahead is padded with minus infinity. */
ANY_WIDTH double largest_sum(int k, const double *row, const double *ahead) {
    double top[8];
    EACH_LANE top[j] = -INFINITY;
    EACH_PLACE(k) top[j] = larger(top[j], row[at + j] + ahead[at + j]);
    return larger(larger(larger(top[0], top[1]), larger(top[2], top[3])),
                  larger(larger(top[4], top[5]), larger(top[6], top[7])));
}

#endif
