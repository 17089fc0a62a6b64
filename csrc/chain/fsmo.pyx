"""FSMO for solvers written in Python. The algorithm is in fsmo.pxd."""


def solve(const double[:, ::1] gram, double[::1] g, double[::1] alpha, double tolerance,
          long max_steps):
    """Improve alpha and its gradient g in place, over gram's leading rows. Returns the gap left."""
    cdef int n = alpha.shape[0], top
    if n == 0 or g.shape[0] != n or gram.shape[0] < n or gram.shape[1] < n:
        raise ValueError("gram, g and alpha must cover the same cuts")
    with nogil:
        optimise(&gram[0, 0], gram.shape[1], &g[0], &alpha[0], n, tolerance, max_steps)
    return working_gap(&g[0], &alpha[0], n, &top)
