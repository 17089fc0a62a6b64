from libc.stdint cimport int32_t, int64_t, uint64_t

from .memory cimport Buffer, append
from .vector cimport Transitions

cdef enum:
    MOST_BLOCKS = 3
    TRANSITIONS = 3  # the block of a part whose row is the previous label


# One term of Ψ: amount × (a row of features ⊗ a column of weights). Rows count from the example's
# first, and the key orders parts by block, column and row.
cdef struct Part:
    uint64_t key
    double amount


# Rows of features, the weights that they meet, and the scores of the present example.
cdef struct Block:
    void* corpus
    void* table
    int64_t stride
    Buffer scores  # double [row * stride + column]


cdef class Search:
    cdef tuple corpora, tables  # which own the blocks' memory
    cdef Block blocks[MOST_BLOCKS]
    cdef int n_blocks
    cdef readonly int64_t n_examples
    cdef Buffer parts  # of the δΨ that is being built

    cdef int check_labelled(self) except -1
    cdef int score(self, int64_t i) except -1 nogil
    cdef double list_violator(self, int64_t i) except -1 nogil
    cdef double find_violator(self, int64_t i) except -1 nogil
    cdef double product(self, const Part* parts, Py_ssize_t n) noexcept nogil
    cdef int gather(self, const Part* parts, Py_ssize_t n, double factor) except -1 nogil
    cdef int add_gathered(self, int64_t i) except -1 nogil
    cdef void add_transition(self, Part part) noexcept nogil


cdef inline int block_of(Part part) noexcept nogil:
    return part.key >> 48


cdef inline int column_of(Part part) noexcept nogil:
    return (part.key >> 32) & 0xFFFF


cdef inline int64_t row_of(Part part) noexcept nogil:
    return <int32_t> part.key


cdef inline Py_ssize_t n_parts(const Buffer* parts) noexcept nogil:
    return parts.size // sizeof(Part)


cdef inline int list_part(Buffer* parts, uint64_t block, uint64_t row, uint64_t column,
                          double amount) except -1 nogil:
    cdef Part part = Part(block << 48 | column << 32 | row, amount)
    return append(parts, &part, sizeof(Part))


cdef inline const double* scores_at(const Block* block, int64_t row) noexcept nogil:
    return <const double*> block.scores.data + row * block.stride


cdef inline void change_transition(Transitions* edges, int64_t previous, int64_t label,
                                   double amount) noexcept nogil:
    """Change one weight, and widen its row's bounds to hold it. The row's peaks go stale."""
    cdef double weight = edges.weights[previous * edges.stride + label] + amount
    edges.weights[previous * edges.stride + label] = weight
    edges.columns[label * edges.stride + previous] = weight
    edges.highest[previous] = max(edges.highest[previous], weight)
    edges.lowest[previous] = min(edges.lowest[previous], weight)
