from libc.stdint cimport int64_t, uint16_t, uint32_t

from .corpus cimport Corpus
from .table cimport Table


# An amount of a token's features, at a label.
cdef packed struct Term:
    double amount
    uint16_t label
    uint16_t is_last  # of its token


# Some tokens of a corpus in rising order, and their terms in the same order.
cdef struct Terms:
    const uint32_t* tokens
    int64_t n_tokens
    const Term* terms
    int64_t n_terms


cdef Table build_rows(Corpus corpus, Terms terms, Table w0, int threads)


cdef inline const Term* next_token(const Term* term) noexcept nogil:
    """Return the first term of the token after this term's."""
    while not term.is_last:
        term += 1
    return term + 1
