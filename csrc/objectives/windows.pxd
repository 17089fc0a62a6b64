# A labelling as its changes from the gold labels, and the windows of labels that those disturb.
# The changes give the first-order part of δΨ, and the windows give the rest.
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport malloc
from libc.string cimport memcpy

from .corpus cimport Example, loss_at
from .footprint cimport Footprint
from .high_order_table cimport HighOrderTable
from .labelling cimport Change, list_changes, margin
from .table cimport add_weight, find_weight


# The last order + 1 labels up to a token, or all so far, as numbers in base K.
cdef struct Window:
    int32_t position, gold, taken


cdef struct Labelling:
    Change* changes
    Window* windows
    int32_t n_changes, n_windows
    double loss


cdef inline void describe(HighOrderTable table, const Example* example, const int32_t* path,
                          Labelling* out) noexcept nogil:
    """out must have room for a change and a window at every token."""
    cdef int64_t i, t, s, done = 1
    cdef int32_t gold, taken
    out.n_changes = <int32_t> list_changes(example, path, out.changes)
    out.n_windows, out.loss = 0, 0
    for i in range(out.n_changes):
        t = out.changes[i].position
        out.loss += loss_at(example, t, path[t])
        if table.order == 1 and table.pairs is None:
            continue
        for t in range(max(t, done), min(t + table.order + 1, example.n_tokens)):
            gold = taken = 0
            for s in range(max(0, t - table.order), t + 1):
                gold = gold * table.n_labels + example.gold[s]
                taken = taken * table.n_labels + path[s]
            out.windows[out.n_windows] = Window(<int32_t> t, gold, taken)
            out.n_windows, done = out.n_windows + 1, t + 1


cdef inline int keep(const Labelling* labelling, Labelling* out) except -1 nogil:
    """Copy into one new block, which starts at out.changes."""
    cdef size_t head = labelling.n_changes * sizeof(Change)
    cdef size_t tail = labelling.n_windows * sizeof(Window)
    cdef char* block = <char*> malloc(head + tail + 1)
    if block == NULL:
        with gil:
            raise MemoryError()
    memcpy(block, labelling.changes, head)
    memcpy(block + head, labelling.windows, tail)
    out[0] = labelling[0]
    out.changes, out.windows = <Change*> block, <Window*> (block + head)
    return 0


cdef inline bint shortened(HighOrderTable table, Window window, int order, Window* out) noexcept nogil:
    """The window's last order + 1 labels. False if it has fewer, or if they are all right."""
    out[0] = window
    if order < table.order:
        out.gold %= <int32_t> table.powers[order + 1]
        out.taken %= <int32_t> table.powers[order + 1]
    return window.position >= order and out.gold != out.taken


cdef inline double pair_score(HighOrderTable table, const Example* paired, int64_t t,
                              int column) noexcept nogil:
    cdef const double* weight
    cdef double total = 0
    cdef int64_t j
    for j in range(paired.starts[t], paired.starts[t + 1]):
        weight = find_weight(&table.pairs.layout, paired.ids[j], column)
        if weight != NULL:
            total += weight[0] * (1 if paired.values == NULL else paired.values[j])
    return total


cdef inline double full_margin(HighOrderTable table, const Example* example, const Example* paired,
                               const Labelling* labelling, const double* scores) noexcept nogil:
    """w·δΨ, given the first-order scores of the changed tokens."""
    cdef double total = margin(example, labelling.changes, labelling.n_changes, scores,
                               table.first.layout.stride, &table.first.edges)
    cdef Window part
    cdef int i, order
    for i in range(labelling.n_windows):
        for order in range(2, table.order + 1):
            if shortened(table, labelling.windows[i], order, &part):
                total += table.runs[order][part.gold] - table.runs[order][part.taken]
        if table.pairs is not None and shortened(table, labelling.windows[i], 1, &part):
            total += (pair_score(table, paired, part.position, part.gold)
                      - pair_score(table, paired, part.position, part.taken))
    return total


cdef inline int add_labelling(HighOrderTable table, Footprint pending, const Example* example,
                              const Example* paired, const Labelling* labelling,
                              double amount) except -1 nogil:
    """w += amount × δΨ, once pending is flushed. The bounds of the rows go stale."""
    cdef Window part
    cdef int i, order
    cdef int64_t j
    cdef double value
    pending.add(table.first, example, labelling.changes, labelling.n_changes, amount)
    for i in range(labelling.n_windows):
        for order in range(2, table.order + 1):
            if shortened(table, labelling.windows[i], order, &part):
                table.runs[order][part.gold] += amount
                table.runs[order][part.taken] -= amount
        if table.pairs is not None and shortened(table, labelling.windows[i], 1, &part):
            for j in range(paired.starts[part.position], paired.starts[part.position + 1]):
                value = amount * (1 if paired.values == NULL else paired.values[j])
                add_weight(table.pairs, paired.ids[j], part.gold, value)
                add_weight(table.pairs, paired.ids[j], part.taken, -value)
    return 0


cdef inline void bound_rows_of(HighOrderTable table, const Labelling* labelling) noexcept nogil:
    """Renew the bounds that adding this labelling left stale."""
    cdef int i
    for i in range(labelling.n_windows if table.order > 1 else 0):
        table.bound_row(labelling.windows[i].gold // table.n_labels)
        table.bound_row(labelling.windows[i].taken // table.n_labels)
