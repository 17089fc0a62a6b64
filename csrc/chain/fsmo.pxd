# FSMO (Lee & Jang 2011) on one working set:
#
#     maximise Σ α_c b_c − ½‖Σ α_c a_c‖²   over α ≥ 0 with Σ α fixed at the budget.
#
# Cut 0 is the empty cut (a = 0, b = 0) and holds the unspent budget. The paper's step on one
# variable is then a pair step with cut 0, and budget can flow back once every g is negative.
from libc.math cimport INFINITY


cdef inline double working_gap(const double* g, const double* alpha, int n,
                               int* top) noexcept nogil:
    """The duality gap within the working set; top receives the cut with the largest g."""
    cdef int c, u = 0
    cdef double gap = 0
    for c in range(1, n):
        if g[c] > g[u]:
            u = c
    for c in range(n):
        gap += alpha[c] * (g[u] - g[c])
    top[0] = u
    return gap


cdef inline double optimise(const double* gram, Py_ssize_t stride, double* g, double* alpha, int n,
                            double tolerance, long max_steps) noexcept nogil:
    """Step until the gap is within tolerance, keeping the gradient g current. Returns the gain."""
    cdef int c, u, v
    cdef double rise, curvature, step, gain, best_gain, best_step, total = 0
    cdef const double* row_u
    while max_steps > 0 and working_gap(g, alpha, n, &u) > tolerance:
        max_steps -= 1
        row_u = gram + u * stride
        v, best_gain, best_step = -1, 0, 0
        for c in range(n):
            rise = g[u] - g[c]
            if alpha[c] > 0 and rise > 0:
                # Equal cuts have no curvature: the dual rises all the way to the bound.
                curvature = row_u[u] - 2 * row_u[c] + gram[c * stride + c]
                step = rise / curvature if curvature > 0 else INFINITY
                gain = rise * step
                if gain > best_gain:
                    v, best_gain, best_step = c, gain, step
        if v < 0:
            break
        step = min(alpha[v], best_step)
        total += step * (g[u] - g[v]) * (1 - 0.5 * step / best_step)
        alpha[u] += step
        alpha[v] -= step
        for c in range(n):
            g[c] -= step * (row_u[c] - gram[v * stride + c])
    return total
