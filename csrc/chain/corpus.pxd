from libc.stdint cimport int32_t, int64_t

from .memory cimport prefetch_range
from .vector cimport Layout, vector_path
from .table cimport Table


# One sequence, or one example of a multiclass problem. Arrays are indexed by position.
cdef struct Example:
    int64_t n_tokens
    const int64_t* starts  # into ids and values
    const int32_t* ids
    const double* values  # NULL if all are 1
    const int32_t* gold  # NULL without labels
    const unsigned char* unknown  # NULL, or set where gold is only imputed
    const double* unknown_loss  # by label, at those tokens
    double loss  # of a wrong label anywhere else


cdef class Corpus:
    cdef const int64_t[::1] starts, bounds
    cdef const int32_t[::1] ids, gold
    cdef const double[::1] values, unknown_loss
    cdef const unsigned char[::1] unknown
    cdef Example whole
    cdef readonly int64_t n_examples, n_features, longest
    cdef readonly int n_labels

    cdef int check_fits(self, Table table, bint labelled) except -1


cdef inline Example example_at(Corpus corpus, int64_t i) noexcept nogil:
    cdef Example example = corpus.whole
    cdef int64_t first = corpus.bounds[i]
    example.n_tokens = corpus.bounds[i + 1] - first
    example.starts += first
    if example.gold != NULL:
        example.gold += first
    if example.unknown != NULL:
        example.unknown += first
    return example


cdef inline void prefetch_tokens(const Example* example, int64_t first,
                                 int64_t count) noexcept nogil:
    cdef int64_t start = example.starts[first], n = example.starts[first + count] - start
    prefetch_range(example.ids + start, n * sizeof(int32_t))
    if example.values != NULL:
        prefetch_range(example.values + start, n * sizeof(double))


cdef inline void emit(const Layout* layout, const Example* example, double* scores) noexcept nogil:
    """Fill the example's token × label scores."""
    vector_path.emit(layout, example.starts, example.ids, example.values, example.n_tokens, scores)


cdef inline double loss_at(const Example* example, int64_t t, int label) noexcept nogil:
    if example.unknown != NULL and example.unknown[t]:
        return example.unknown_loss[label]
    return example.loss * (label != example.gold[t])


cdef inline void add_loss(const Layout* layout, const Example* example,
                          double* scores) noexcept nogil:
    """Make scores loss-augmented, up to a constant for each token."""
    cdef int64_t t
    cdef int k
    for t in range(example.n_tokens):
        if example.unknown != NULL and example.unknown[t]:
            for k in range(layout.n_labels):
                scores[t * layout.stride + k] += example.unknown_loss[k]
        else:
            scores[t * layout.stride + example.gold[t]] -= example.loss
