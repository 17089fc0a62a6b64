from libc.stdlib cimport realloc
from libc.string cimport memcpy

cdef extern from "memory.h" nogil:
    void* allocate_zeroed(size_t size)
    void release(void* aligned)
    void return_freed_memory()

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)


cdef inline void prefetch_range(const void* start, size_t size) noexcept nogil:
    """Past a few kilobytes the processor notices the pattern itself."""
    cdef size_t line = <size_t> start & ~(<size_t> 63), end = <size_t> start + min(size, 4096u)
    while line < end:
        prefetch(<const void*> line)
        line += 64


cdef inline void* zeroed(size_t size) except NULL nogil:
    """Aligned memory, to be given back with release."""
    cdef void* block = allocate_zeroed(size)
    if block == NULL:
        with gil:
            raise MemoryError()
    return block


# Growing bytes. Start from all zeros, and free data at the end.
cdef struct Buffer:
    char* data
    Py_ssize_t size
    Py_ssize_t capacity


cdef inline int grow(Buffer* buffer, Py_ssize_t extra) except -1 nogil:
    cdef Py_ssize_t capacity = 2 * buffer.size + extra + 64
    cdef char* data = <char*> realloc(buffer.data, capacity)
    if data == NULL:
        with gil:
            raise MemoryError()
    buffer.data, buffer.capacity = data, capacity
    return 0


cdef inline int reserve(Buffer* buffer, Py_ssize_t extra) except -1 nogil:
    return grow(buffer, extra) if buffer.size + extra >= buffer.capacity else 0


cdef inline int append(Buffer* buffer, const void* data, Py_ssize_t size) except -1 nogil:
    reserve(buffer, size)
    memcpy(buffer.data + buffer.size, data, size)
    buffer.size += size
    return 0


cdef inline int append_byte(Buffer* buffer, char byte) except -1 nogil:
    reserve(buffer, 1)
    buffer.data[buffer.size] = byte
    buffer.size += 1
    return 0
