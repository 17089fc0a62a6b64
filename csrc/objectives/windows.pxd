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
from .vector cimport value_at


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
    """Fill in a path's labelling, which must have room for a change and a window at every token."""
    cdef bint has_windows = table.order > 1 or table.pairs is not None
    out.n_changes = <int32_t> list_changes(example, path, out.changes)
    out.n_windows = 0
    out.loss = 0

    cdef int64_t i, t, changed, first_new = 1
    for i in range(out.n_changes):
        changed = out.changes[i].position
        out.loss += loss_at(example, changed, path[changed])
        if not has_windows:
            continue

        for t in range(max(changed, first_new), min(changed + table.order + 1, example.n_tokens)):
            out.windows[out.n_windows] = window_at(table, example.gold, path, t)
            out.n_windows += 1
            first_new = t + 1


cdef inline Window window_at(HighOrderTable table, const int32_t* gold, const int32_t* path,
                             int64_t position) noexcept nogil:
    cdef Window window = Window(<int32_t> position, 0, 0)
    cdef int64_t t
    for t in range(max(0, position - table.order), position + 1):
        window.gold = window.gold * table.n_labels + gold[t]
        window.taken = window.taken * table.n_labels + path[t]
    return window


cdef inline int copy_labelling(const Labelling* labelling, Labelling* out) except -1 nogil:
    """Copy a labelling into one new block, which is to be freed through out.changes."""
    cdef size_t changes_size = labelling.n_changes * sizeof(Change)
    cdef size_t windows_size = labelling.n_windows * sizeof(Window)
    cdef char* block = <char*> malloc(changes_size + windows_size + 1)
    if block == NULL:
        with gil:
            raise MemoryError()

    memcpy(block, labelling.changes, changes_size)
    memcpy(block + changes_size, labelling.windows, windows_size)
    out[0] = labelling[0]
    out.changes = <Change*> block
    out.windows = <Window*> (block + changes_size)
    return 0


cdef inline bint shorten(HighOrderTable table, Window window, int order,
                         Window* out) noexcept nogil:
    """Take a window's last order + 1 labels. Returns False if it has fewer, or all are right."""
    out[0] = window
    if order < table.order:
        out.gold %= <int32_t> table.powers[order + 1]
        out.taken %= <int32_t> table.powers[order + 1]
    return window.position >= order and out.gold != out.taken


cdef inline double pair_score(HighOrderTable table, const Example* paired, int64_t t,
                              int pair) noexcept nogil:
    """Return what a token's features give a pair of labels."""
    cdef const double* weight
    cdef double total = 0
    cdef int64_t j
    for j in range(paired.starts[t], paired.starts[t + 1]):
        weight = find_weight(&table.pairs.layout, paired.ids[j], pair)
        if weight != NULL:
            total += weight[0] * value_at(paired.values, j)
    return total


cdef inline double full_margin(HighOrderTable table, const Example* example, const Example* paired,
                               const Labelling* labelling, const double* scores) noexcept nogil:
    """Return w·δΨ, given the first-order scores of the changed tokens."""
    cdef double total = margin(example, labelling.changes, labelling.n_changes, scores,
                               table.first.layout.stride, &table.first.edges)
    cdef Window part
    cdef int i, order
    for i in range(labelling.n_windows):
        for order in range(2, table.order + 1):
            if shorten(table, labelling.windows[i], order, &part):
                total += table.runs[order][part.gold] - table.runs[order][part.taken]

        if table.pairs is not None and shorten(table, labelling.windows[i], 1, &part):
            total += (pair_score(table, paired, part.position, part.gold)
                      - pair_score(table, paired, part.position, part.taken))
    return total


cdef inline int add_labelling(HighOrderTable table, Footprint pending, const Example* example,
                              const Example* paired, const Labelling* labelling,
                              double amount) except -1 nogil:
    """Add amount × δΨ to w, once `pending` is flushed. The bounds of the rows go stale."""
    pending.add(table.first, example, labelling.changes, labelling.n_changes, amount)

    cdef Window part
    cdef int i, order
    cdef int64_t j
    cdef double value
    for i in range(labelling.n_windows):
        for order in range(2, table.order + 1):
            if shorten(table, labelling.windows[i], order, &part):
                table.runs[order][part.gold] += amount
                table.runs[order][part.taken] -= amount

        if table.pairs is not None and shorten(table, labelling.windows[i], 1, &part):
            for j in range(paired.starts[part.position], paired.starts[part.position + 1]):
                value = amount * value_at(paired.values, j)
                add_weight(table.pairs, paired.ids[j], part.gold, value)
                add_weight(table.pairs, paired.ids[j], part.taken, -value)
    return 0


cdef inline void bound_rows_of(HighOrderTable table, const Labelling* labelling) noexcept nogil:
    """Renew the bounds of the top order that adding this labelling left stale."""
    if table.order == 1:
        return

    cdef int i
    for i in range(labelling.n_windows):
        table.bound_row(labelling.windows[i].gold // table.n_labels)
        table.bound_row(labelling.windows[i].taken // table.n_labels)
