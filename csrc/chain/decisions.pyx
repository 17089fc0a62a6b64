"""From tokens' labels and margins to entities and their confidences.

NumPy would take longer to be called for one sentence than the sentence takes to tag.
"""

from libc.math cimport rint, sqrt, tanh
from libc.stdint cimport int32_t, int64_t

import numpy as np

# What a label's prefix says of it. One that inherits takes the type of the entity that it continues.
cpdef enum:
    CONTINUES = 1
    STAYS_OPEN = 2
    INHERITS = 4

cdef enum:
    LARGEST_MARGIN = 100  # in units of the loss; a token that has no rival has an infinite one


def bounds_of(opens):
    """Return the offsets of the sequences, from a flag at the first token of each."""
    cdef const unsigned char[:] flags = opens.view(np.uint8)
    cdef int64_t t, n = 0
    for t in range(flags.shape[0]):
        n += flags[t] != 0
    array = np.empty(n + 1, np.int64)
    cdef int64_t[::1] bounds = array
    n = 0
    for t in range(flags.shape[0]):
        bounds[n] = t
        n += flags[t] != 0
    bounds[n] = flags.shape[0]
    return array


def find_entities(const int32_t[:] tags not None, const int64_t[:] bounds not None,
                  const int32_t[::1] type_of not None, const int32_t[::1] roles not None):
    """Return each entity's first token, last token and type. Tags count back from the end if < 0.

    A token joins the one before if that stays open, it continues, and their types agree.
    """
    cdef int64_t t, n = 0, sequence = 0, n_tokens = tags.shape[0], k = type_of.shape[0]
    if roles.shape[0] != k:
        raise ValueError("each label needs a type and a role")
    arrays = np.empty(n_tokens, np.int64), np.empty(n_tokens, np.int64), np.empty(n_tokens, np.int32)
    cdef int64_t[::1] firsts = arrays[0], lasts = arrays[1]
    cdef int32_t[::1] types = arrays[2]
    cdef int32_t tag, kind, previous_kind = -1
    cdef bint is_open = False
    with nogil:
        for t in range(n_tokens):
            while sequence < bounds.shape[0] and bounds[sequence] <= t:
                is_open = False
                sequence += 1
            tag = tags[t] if tags[t] >= 0 else tags[t] + k
            if not 0 <= tag < k:
                raise IndexError("a tag is out of range")

            kind = previous_kind if is_open and roles[tag] & INHERITS else type_of[tag]
            if kind >= 0:
                if not (is_open and kind == previous_kind and roles[tag] & CONTINUES):
                    firsts[n] = t
                    types[n] = kind
                    n += 1
                lasts[n - 1] = t
            previous_kind = kind
            is_open = roles[tag] & STAYS_OPEN
    return arrays[0][:n], arrays[1][:n], arrays[2][:n]


def least_margins(const double[:] margins not None, const int64_t[:] firsts not None,
                  const int64_t[:] lasts not None, const int64_t[:] bounds=None):
    """Return the least margin of each run of tokens. Given the sequences' bounds, that covers the
    token on either side too."""
    if lasts.shape[0] != firsts.shape[0]:
        raise ValueError("each run needs a first and a last token")
    array = np.empty(firsts.shape[0])
    cdef double[::1] least = array
    cdef int64_t i, t, first, last
    with nogil:
        for i in range(firsts.shape[0]):
            first = firsts[i]
            last = lasts[i]
            if not 0 <= first <= last < margins.shape[0]:
                raise IndexError("a run lies outside the tokens")
            if bounds is not None:
                first -= first > 0 and not is_among(first, bounds)
                last += last + 1 < margins.shape[0] and not is_among(last + 1, bounds)

            least[i] = margins[first]
            for t in range(first + 1, last + 1):
                least[i] = min(least[i], margins[t])
    return array


cdef inline bint is_among(int64_t value, const int64_t[:] rising) noexcept nogil:
    cdef Py_ssize_t low = 0, size = rising.shape[0], half
    while size > 1:
        half = size // 2
        low += half if rising[low + half] <= value else 0
        size -= half
    return size == 1 and rising[low] == value


def predictors_of(double unit, const double[:] own not None, const double[:] wider not None):
    """Return [decision, (1, √m, √n)] for its own margin m, and n with its neighbours'."""
    if own.shape[0] != wider.shape[0]:
        raise ValueError("each decision needs both margins")
    array = np.empty((own.shape[0], 3))
    cdef double[:, ::1] x = array
    cdef Py_ssize_t i
    for i in range(own.shape[0]):
        x[i, 0] = 1
        x[i, 1] = sqrt(min(own[i] / unit, <double> LARGEST_MARGIN))
        x[i, 2] = sqrt(min(wider[i] / unit, <double> LARGEST_MARGIN))
    return array


def rounded_confidences(const double[:, :] x not None, double intercept, double margin,
                        double context, list offsets not None, const int32_t[:] types not None):
    """Return the logistic function of each decision's log odds, to three decimals."""
    if x.shape[0] != types.shape[0] or x.shape[1] != 3:
        raise ValueError("each decision needs three predictors and a type")
    array = np.empty(x.shape[0])
    cdef double[::1] confidences = array
    cdef const double[::1] offset_of = np.array(offsets, float)
    cdef double log_odds
    cdef Py_ssize_t i
    with nogil:
        for i in range(x.shape[0]):
            if not 0 <= types[i] < offset_of.shape[0]:
                raise IndexError("a type is out of range")
            log_odds = x[i, 0] * intercept + x[i, 1] * margin + x[i, 2] * context
            log_odds += offset_of[types[i]]
            confidences[i] = rint((1 + tanh(log_odds / 2)) / 2 * 1000) / 1000
    return array
