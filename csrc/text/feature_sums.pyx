"""Adds up the weights of features that are known only by their names' fingerprints.

Most pairs of words have no weights. A Bloom filter, which is small enough to stay in the
processor's cache, spares them the search of the large table.
"""

cimport cython
from libc.stdint cimport uint32_t

from .memory cimport prefetch, release, zeroed
from .names cimport BUCKET_SIZE, Bucket, find_digest, prefetch_digest
from .vector cimport DENSE_ROW, Layout, Row, add_groups, prefetch_groups

cdef extern from "word_loops.h" nogil:
    void digest_fingerprints(uint64_t* values, int64_t count)
    void add_dense_rows(const double* pool, const uint32_t* rows, const int32_t* owners,
                        int64_t count, int64_t stride, double* out)

cdef enum:
    FEATURES_IN_A_WORD = 8  # of the filter, at most; it then lets 1 stranger in 20 through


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

    cdef void add_weights(self, uint64_t* fingerprints, int32_t* owners, int64_t count,
                          int32_t* scratch, double* out) noexcept nogil:
        """Add each feature's weights to the row of out that owns it. Both arrays are overwritten.

        scratch has room for three times the count. A row gets its dense weights and then its
        sparse ones, each in the order given, whatever other rows there are.
        """
        digest_fingerprints(fingerprints, count)
        count = self.keep_likely(fingerprints, owners, count, scratch)
        self.find_ids(fingerprints, count, scratch)
        self.add_rows(scratch, owners, count, scratch + count, out)

    cdef int64_t keep_likely(self, uint64_t* digests, int32_t* owners, int64_t count,
                             int32_t* passes) noexcept nogil:
        """Close up the digests that pass the filter, and return their number."""
        cdef const uint64_t* filter = self.filter
        cdef uint64_t bits, mask = self.filter_mask
        cdef int64_t j, n_kept = 0
        # Apart from the loop below, so that no load of the filter waits for the one before.
        for j in range(count):
            bits = filter_bits(digests[j])
            passes[j] = filter[digests[j] >> 12 & mask] & bits == bits

        for j in range(count):
            digests[n_kept] = digests[j]
            owners[n_kept] = owners[j]
            n_kept += passes[j]
        return n_kept

    cdef void find_ids(self, const uint64_t* digests, int64_t count, int32_t* ids) noexcept nogil:
        cdef uint32_t unknown = self.table.n_features - 1
        cdef int64_t j
        for j in range(count):
            prefetch_digest(self.features, digests[j])
        for j in range(count):
            ids[j] = min(<uint32_t> find_digest(self.features, digests[j]), unknown)
            prefetch(self.table.layout.rows + ids[j])

    cdef void add_rows(self, int32_t* ids, int32_t* owners, int64_t count, int32_t* scratch,
                       double* out) noexcept nogil:
        """Sort the dense rows from the sparse first, since a branch on that is unpredictable."""
        cdef const Layout* layout = &self.table.layout
        cdef uint32_t* dense_rows = <uint32_t*> scratch
        cdef int32_t* dense_owners = scratch + count
        cdef int64_t j, n_dense = 0, n_sparse = 0
        cdef Row row
        for j in range(count):
            row = layout.rows[ids[j]]
            prefetch(layout.pool + row.offset)
            dense_rows[n_dense] = row.offset
            dense_owners[n_dense] = owners[j]
            ids[n_sparse] = ids[j]
            owners[n_sparse] = owners[j]
            n_dense += row.size == DENSE_ROW
            n_sparse += (row.size != DENSE_ROW) & (row.size != 0)

        for j in range(n_sparse):
            prefetch_groups(layout.pool, layout.rows[ids[j]])
        add_dense_rows(layout.pool, dense_rows, dense_owners, n_dense, layout.stride, out)
        for j in range(n_sparse):
            add_groups(layout.pool, layout.rows[ids[j]], 1, out + <size_t> owners[j] * layout.stride)
