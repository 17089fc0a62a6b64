"""Adds up the weights of features that are known only by their names' fingerprints.

Most pairs of words have no weights. A Bloom filter, which is small enough to stay in the
processor's cache, spares them the search of the large table.
"""

cimport cython
from libc.stdint cimport uint32_t

from .memory cimport prefetch, release, zeroed
from .names cimport BUCKET_SIZE, Bucket, find_digest, own_bucket
from .vector cimport GROUP_WORDS, Layout, vector_path

cdef extern from "word_loops.h" nogil:
    void digest_fingerprints(uint64_t* values, int64_t count)

cdef enum:
    FEATURES_IN_A_WORD = 8  # of the filter, at most; it then lets 1 stranger in 20 through
    LONGEST_PIECE = 64  # features that emit sums in one order, wherever they lie in its input


cdef inline uint64_t filter_bits(uint64_t digest) noexcept nogil:
    return 1ULL << (digest & 63) | 1ULL << (digest >> 6 & 63)


@cython.final
cdef class FeatureSums:
    """The table's last row is empty, and stands for unknown features. Threads may share this."""

    def __cinit__(self, Names features not None, Table table not None):
        if table.n_features < 1:
            raise ValueError("the table needs a row for unknown features")
        features.index_digests()
        self.features = features
        self.table = table

        self.filter_mask = 2 ** (len(features) // FEATURES_IN_A_WORD).bit_length() - 1
        self.filter = <uint64_t*> zeroed((self.filter_mask + 1) * sizeof(uint64_t))
        cdef const Bucket* bucket
        cdef uint64_t at, digest
        cdef int i
        for at in range(features.n_buckets):
            bucket = features.buckets + at
            for i in range(BUCKET_SIZE):  # an empty place only adds the digest 0
                digest = bucket.digests[i]
                self.filter[digest >> 12 & self.filter_mask] |= filter_bits(digest)

    def __dealloc__(self):
        release(self.filter)

    cdef void sum_rows(self, uint64_t* fingerprints, int64_t* starts, int64_t n_rows, int32_t* ids,
                       double* out) noexcept nogil:
        """Fill row r of out with the sum for fingerprints[starts[r]:starts[r + 1]].

        Those two arrays are overwritten. ids is working memory, one longer than the fingerprints.
        """
        digest_fingerprints(fingerprints, starts[n_rows])
        cdef int64_t count = self.keep_likely(fingerprints, starts, n_rows, ids)
        self.find_weights(fingerprints, count, ids)

        cdef const Layout* layout = &self.table.layout
        cdef int64_t row, longest = 0
        for row in range(n_rows):
            longest = max(longest, starts[row + 1] - starts[row])
        if longest <= LONGEST_PIECE:
            vector_path.emit(layout, starts, ids, NULL, n_rows, out)
            return
        for row in range(n_rows):
            vector_path.emit(layout, starts + row, ids, NULL, 1, out + row * layout.stride)

    cdef int64_t keep_likely(self, uint64_t* digests, int64_t* starts, int64_t n_rows,
                             int32_t* places) noexcept nogil:
        """Close up the digests that pass the filter, and return their number."""
        cdef const uint64_t* filter = self.filter
        cdef uint64_t bits, mask = self.filter_mask
        cdef int64_t j, row, count = starts[n_rows], n_kept = 0
        cdef int32_t passes
        # Apart from the loop below, so that no load of the filter waits for the one before.
        for j in range(count):
            bits = filter_bits(digests[j])
            places[j] = filter[digests[j] >> 12 & mask] & bits == bits

        for j in range(count):
            passes = places[j]
            places[j] = n_kept
            digests[n_kept] = digests[j]
            n_kept += passes
        places[count] = n_kept

        for row in range(n_rows + 1):
            starts[row] = places[starts[row]]
        return n_kept

    cdef void find_weights(self, const uint64_t* digests, int64_t count,
                           int32_t* ids) noexcept nogil:
        """Fill ids, and prefetch their weights further ahead than emit would for so few a row."""
        cdef const Layout* layout = &self.table.layout
        cdef uint32_t unknown = self.table.n_features - 1
        cdef const double* weights
        cdef int64_t j
        for j in range(count):
            prefetch(self.features.buckets + own_bucket(digests[j], self.features.n_buckets))
        for j in range(count):
            ids[j] = min(<uint32_t> find_digest(self.features, digests[j]), unknown)
            prefetch(layout.rows + ids[j])
        for j in range(count):
            weights = layout.pool + layout.rows[ids[j]].offset
            prefetch(weights)
            prefetch(weights + GROUP_WORDS - 1)
