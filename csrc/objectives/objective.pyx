"""The data of a chain of any order, and which of the four objectives it is trained under.

A labelling with loss L and margin m = w·δΨ is violated by

    L − m          margin rescaling            √L − m         with squared slack
    L (1 − m)      slack rescaling             √L (1 − m)     with squared slack
"""

cimport cython

from .high_order_table cimport as_high_order

import numpy as np


@cython.final
cdef class Objective:
    """`paired` has the corpus's tokens, with the features that weigh pairs of labels."""

    def __cinit__(self, Corpus corpus not None, Corpus paired not None, bint rescales_slack,
                  bint squared):
        if not np.array_equal(corpus.bounds, paired.bounds):
            raise ValueError("the corpora differ in their examples")
        self.corpus = corpus
        self.paired = paired
        self.rescales_slack = rescales_slack
        self.squared = squared

    cdef HighOrderTable checked(self, table):
        """Return either kind of table as a HighOrderTable, if it fits the data."""
        cdef HighOrderTable high_order = as_high_order(table)
        self.corpus.check_fits(high_order.first, True)
        self.paired.check_fits(high_order.first, False)
        return high_order
