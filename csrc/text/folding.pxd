cdef Py_ssize_t fold(const char* text, Py_ssize_t size, char* out) noexcept nogil
