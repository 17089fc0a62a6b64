# FSMO (Lee & Jang 2011) on one working set:
#
#     maximise Σ α_c b_c − ½‖Σ α_c a_c‖²   over α ≥ 0 with Σ α fixed at the budget.
#
# Cut 0 is the empty cut (a = 0, b = 0) and holds the unspent budget. The paper's step on one
# variable is then a pair step with cut 0, and budget can flow back once every g is negative.
from libc.math cimport INFINITY


cdef inline double working_gap(const double* g, const double* alpha, int n,
                               int* top) noexcept nogil:
    """Return the duality gap within the working set, and set `top` to the cut with the most g."""
    cdef int c, best = 0
    for c in range(1, n):
        if g[c] > g[best]:
            best = c
    top[0] = best

    cdef double gap = 0
    for c in range(n):
        gap += alpha[c] * (g[best] - g[c])
    return gap


cdef inline int best_donor(const double* gram, Py_ssize_t stride, const double* g,
                           const double* alpha, int n, int up, double* free_step) noexcept nogil:
    """Return the cut whose α would gain most by moving to `up`, or −1, and set its free step.

    Without its bound, that step is (g_up − g_c) / ‖a_up − a_c‖². Equal cuts have no curvature, so
    the dual rises all the way to the bound.
    """
    cdef const double* row = gram + up * stride
    cdef double rise, curvature, step, best_gain = 0
    cdef int c, donor = -1
    for c in range(n):
        rise = g[up] - g[c]
        if alpha[c] > 0 and rise > 0:
            curvature = row[up] - 2 * row[c] + gram[c * stride + c]
            step = rise / curvature if curvature > 0 else INFINITY
            if rise * step > best_gain:
                donor = c
                best_gain = rise * step
                free_step[0] = step
    return donor


cdef inline double optimise(const double* gram, Py_ssize_t stride, double* g, double* alpha, int n,
                            double tolerance, long max_steps) noexcept nogil:
    """Step until the gap is within the tolerance, keeping g current, and return the gain."""
    cdef double step, free_step = 0, gain = 0
    cdef int c, up, down
    while max_steps > 0 and working_gap(g, alpha, n, &up) > tolerance:
        max_steps -= 1
        down = best_donor(gram, stride, g, alpha, n, up, &free_step)
        if down < 0:
            break

        step = min(alpha[down], free_step)
        gain += step * (g[up] - g[down]) * (1 - 0.5 * step / free_step)
        alpha[up] += step
        alpha[down] -= step
        for c in range(n):
            g[c] -= step * (gram[up * stride + c] - gram[down * stride + c])
    return gain
