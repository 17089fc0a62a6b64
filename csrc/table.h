/* The memory layout of a feature x label weight table, shared by Cython and the vector code. */
#ifndef PRIOR_SSVM_TABLE_H
#define PRIOR_SSVM_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* Rows of label scores are padded to a multiple of this many doubles: one cache line. */
#define ROW_ALIGNMENT 8
#define GROUP_SIZE 4
#define GROUP_WORDS 5
#define DENSE_ROW 0xffff
/* A pool of at most this many doubles stays in the cache, and needs no prefetching. */
#define CACHED_WORDS 65536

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
} Layout;

/* Label x label weights, with the bounds of each row that let Viterbi skip it. */
typedef struct {
    double *weights; /* [from * stride + to] */
    double *highest;
    double *lowest;
    int n_labels;
    int stride;
} Transitions;

#endif
