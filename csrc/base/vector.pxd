from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

cdef extern from "vector.h" nogil:
    enum:
        ROW_ALIGNMENT
        GROUP_SIZE
        GROUP_WORDS
        DENSE_ROW
        MANY_LABELS
        QUERIES
        PANEL

    ctypedef struct Group:
        uint16_t labels[4]
        double weights[4]

    ctypedef struct Row:
        uint32_t offset
        uint16_t size
        uint16_t capacity

    ctypedef struct Layout:
        Row* rows
        double* pool
        size_t used
        int n_labels
        int stride
        bint plain

    ctypedef struct View:
        const float* rows
        const int32_t* ids
        int64_t width
        int64_t offset
        double scale

    ctypedef struct Peaks:
        pass

    ctypedef struct Transitions:
        double* weights
        double* columns
        double* highest
        double* lowest
        double* bulk
        Peaks* peaks
        int n_labels
        int stride

    void add_groups(const double* pool, Row row, double value, double* out)
    void prefetch_groups(const double* pool, Row row)

    ctypedef struct PackedToken:
        int64_t common, rare
        double unique

    ctypedef struct RowLoops:
        void (*sum_rows)(const void* weights, int stride, const PackedToken* tokens,
                         int64_t n_tokens, const uint16_t* ids, const double* values,
                         double* out) noexcept nogil
        void (*add_to_rows)(void* weights, int stride, const PackedToken* token,
                            const uint16_t* ids, const double* values, int64_t end,
                            const double* amounts) noexcept nogil
        double (*dot)(const float* x, const void* weights, int64_t width) noexcept nogil
        void (*add_scaled)(const float* x, double amount, void* weights,
                           int64_t width) noexcept nogil
        void (*multiply)(const float* rows, int64_t n_rows, int64_t width, const void* weights,
                         int64_t pitch, int n_labels, double scale, double* out,
                         int stride) noexcept nogil

    ctypedef struct VectorPath:
        const char* name
        void (*emit)(const Layout* table, const int64_t* starts, const int32_t* ids,
                     const double* values, int64_t n_tokens, double* out) noexcept nogil
        void (*emit_dense)(const Layout* table, const View* view, const float* rows,
                           int64_t n_tokens, double* out) noexcept nogil
        void (*bound_rows)(Transitions* edges) noexcept nogil
        void (*advance)(const Transitions* edges, const double* best, const double* emission,
                        double* out) noexcept nogil
        int (*predecessor)(const Transitions* edges, const double* best, int label) noexcept nogil
        void (*multiply_panel)(const double* panel, int64_t n_features, const double* queries,
                               double* out, int64_t out_stride) noexcept nogil
        RowLoops narrow, wide

cdef const VectorPath* vector_path


cdef inline double value_at(const double* values, int64_t j) noexcept nogil:
    """Return a feature's value, from an array that is NULL if all are 1."""
    return 1 if values == NULL else values[j]
