/* The memory layout of a feature x label weight table, shared by Cython and the vector code. */
#ifndef PRIOR_SSVM_TABLE_H
#define PRIOR_SSVM_TABLE_H

#include <stddef.h>
#include <stdint.h>

#include "memory.h"

/* Rows of label scores are padded to a multiple of this many doubles: one cache line. */
#define ROW_ALIGNMENT 8
#define GROUP_SIZE 4
#define GROUP_WORDS 5
#define DENSE_ROW 0xffff

/* A sparse row is a run of groups. Unused places hold weight 0, so groups are added whole. */
typedef struct {
    uint16_t labels[GROUP_SIZE];
    double weights[GROUP_SIZE];
} Group;

typedef struct {
    uint32_t offset;   /* into the pool, in doubles */
    uint16_t size;     /* weights held, or DENSE_ROW */
    uint16_t capacity; /* weights that fit */
} Row;

typedef struct {
    Row *rows;
    double *pool;
    size_t used; /* of the pool, in doubles */
    int n_labels;
    int stride;
    int plain; /* every row is dense, at feature * stride: for tables that fit in the cache */
} Layout;

/* out[label] += value * weight, over a sparse row. */
static inline void add_groups(const double *pool, Row row, double value, double *out) {
    const Group *group = (const Group *)(pool + row.offset);
    for (int left = row.size; left > 0; left -= GROUP_SIZE, group++) {
        int a = group->labels[0], b = group->labels[1], c = group->labels[2], d = group->labels[3];
        out[a] += group->weights[0] * value;
        out[b] += group->weights[1] * value;
        out[c] += group->weights[2] * value;
        out[d] += group->weights[3] * value;
    }
}

static inline void prefetch_groups(const double *pool, Row row) {
    const char *start = (const char *)(pool + row.offset);
    int size = row.capacity / GROUP_SIZE * (int)sizeof(Group);
    prefetch_line(start);
    prefetch_line(start + size / 2);
    prefetch_line(start + size - 1);
}

/* Of a wider row, the processor fetches the rest unasked. */
static inline void prefetch_dense(const double *row, int stride) {
    switch (stride / ROW_ALIGNMENT) {
        default: prefetch_line(row + 56); /* falls through */
        case 7: prefetch_line(row + 48);  /* falls through */
        case 6: prefetch_line(row + 40);  /* falls through */
        case 5: prefetch_line(row + 32);  /* falls through */
        case 4: prefetch_line(row + 24);  /* falls through */
        case 3: prefetch_line(row + 16);  /* falls through */
        case 2: prefetch_line(row + 8);   /* falls through */
        case 1: prefetch_line(row);
    }
}

/* Dense features: token t has feature ids[d] with the value scale * rows[t + offset, d]. */
typedef struct {
    const float *rows;
    const int32_t *ids;
    int64_t width;
    int64_t offset;
    double scale;
} View;

/* With many labels, a row of transitions is a few peaks above a flat bulk. */
#define MANY_LABELS 96
#define PEAKS 12

typedef struct {
    double weights[PEAKS];
    uint16_t labels[PEAKS];
} Peaks;

/* Label x label weights, with the bounds of each row that let Viterbi skip it. */
typedef struct {
    double *weights; /* [from * stride + to] */
    double *columns; /* [to * stride + from], padded with minus infinity */
    double *highest;
    double *lowest;
    double *bulk; /* at least every weight of the row but its peaks */
    Peaks *peaks; /* NULL with few labels */
    int n_labels;
    int stride;
} Transitions;

#endif
