from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from .memory cimport prefetch_range
from .table cimport Table
from .vector cimport Layout, View, vector_path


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
    const double* losses  # NULL, or [gold * n_labels + label] in place of loss
    int n_labels
    const View* views  # the dense features
    int n_views
    const double* given  # NULL, or the whole corpus's scores from features that are not listed
    int64_t first  # its first token's place in the corpus


cdef class Corpus:
    cdef const int64_t[::1] starts, bounds
    cdef const int32_t[::1] ids, gold
    cdef const double[::1] values, unknown_loss
    cdef const unsigned char[::1] unknown
    cdef const double[:, ::1] losses, given
    cdef tuple blocks  # which own the views' memory
    cdef Example whole
    cdef readonly int64_t n_values  # dense ones included
    cdef readonly int64_t n_examples, n_features, longest
    cdef readonly int n_labels

    cdef int check_fits(self, Table table, bint labelled) except -1


cdef inline Example example_at(Corpus corpus, int64_t i) noexcept nogil:
    cdef Example example = corpus.whole
    cdef int64_t first = corpus.bounds[i]
    example.n_tokens = corpus.bounds[i + 1] - first
    example.first = first
    example.starts += first
    if example.gold != NULL:
        example.gold += first
    if example.unknown != NULL:
        example.unknown += first
    return example


cdef inline void prefetch_tokens(const Example* example, int64_t first,
                                 int64_t count) noexcept nogil:
    cdef int64_t start = example.starts[first]
    cdef int64_t n = example.starts[first + count] - start
    prefetch_range(example.ids + start, n * sizeof(int32_t))
    if example.values != NULL:
        prefetch_range(example.values + start, n * sizeof(double))


cdef inline void emit(const Layout* layout, const Example* example, double* scores) noexcept nogil:
    """Fill the example's token × label scores."""
    cdef int64_t j, size = example.n_tokens * layout.stride
    cdef const double* given = example.given
    if given != NULL:
        given += example.first * layout.stride

    if given != NULL and example.starts[0] == example.starts[example.n_tokens]:
        memcpy(scores, given, size * sizeof(double))
    else:
        vector_path.emit(layout, example.starts, example.ids, example.values, example.n_tokens,
                         scores)
        if given != NULL:
            for j in range(size):
                scores[j] += given[j]

    if example.n_views:
        emit_dense(layout, example, 0, example.n_tokens, scores)


cdef inline const float* dense_row(const Example* example, const View* view,
                                   int64_t t) noexcept nogil:
    """Return what token t sees through the view before scaling, or NULL outside the example."""
    if not 0 <= t + view.offset < example.n_tokens:
        return NULL
    return view.rows + (example.first + t + view.offset) * view.width


cdef inline void emit_dense(const Layout* layout, const Example* example, int64_t first,
                            int64_t end, double* scores) noexcept nogil:
    """Add the dense features' part of the scores of tokens first to end."""
    cdef const View* view
    cdef int64_t low, high
    cdef int v
    for v in range(example.n_views):
        view = example.views + v
        low = max(first, -view.offset)
        high = min(end, example.n_tokens - view.offset)
        if low < high:
            vector_path.emit_dense(layout, view, dense_row(example, view, low), high - low,
                                   scores + low * layout.stride)


cdef inline double loss_at(const Example* example, int64_t t, int label) noexcept nogil:
    """Return the loss of giving token t this label."""
    if example.unknown != NULL and example.unknown[t]:
        return example.unknown_loss[label]
    if example.losses != NULL:
        return example.losses[<int64_t> example.gold[t] * example.n_labels + label]
    return example.loss * (label != example.gold[t])


cdef inline void add_loss(const Layout* layout, const Example* example,
                          double* scores) noexcept nogil:
    """Make scores loss-augmented, up to a constant for each token."""
    cdef int64_t t
    cdef int k
    cdef const double* row
    for t in range(example.n_tokens):
        if example.unknown != NULL and example.unknown[t]:
            row = example.unknown_loss
        elif example.losses != NULL:
            row = example.losses + <int64_t> example.gold[t] * example.n_labels
        else:
            scores[t * layout.stride + example.gold[t]] -= example.loss
            continue
        for k in range(layout.n_labels):
            scores[t * layout.stride + k] += row[k]
