# distutils: define_macros=PRIOR_SSVM_DEFINE_VECTOR_PATHS=1
"""Chooses the widest vector path that this processor runs."""

cdef extern from "vector.h":
    int usable_vector_paths(const VectorPath** paths)

cdef const VectorPath* paths[4]
cdef int n_paths = usable_vector_paths(paths)
vector_path = paths[n_paths - 1]


def available():
    """Return the names of the paths that this processor runs, narrowest first."""
    return [paths[i].name.decode() for i in range(n_paths)]


def selected():
    return vector_path.name.decode()


def select(name):
    """Use another path from now on, as tests do."""
    global vector_path
    vector_path = paths[<int> available().index(name)]
