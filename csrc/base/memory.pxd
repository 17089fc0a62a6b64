from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

cdef extern from "memory.h" nogil:
    void* allocate_zeroed(size_t size)
    void release(void* aligned)
    void return_freed_memory()
    void prefetch "prefetch_line"(const void* address)


cdef inline void prefetch_range(const void* start, size_t size) noexcept nogil:
    """Fetch up to a few kilobytes. Past those, the processor notices the pattern itself."""
    cdef size_t line = <size_t> start & ~(<size_t> 63)
    cdef size_t end = <size_t> start + min(size, 4096u)
    while line < end:
        prefetch(<const void*> line)
        line += 64


cdef inline void* zeroed(size_t size) except NULL nogil:
    """Return aligned memory, which is to be given back with `release`."""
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
    buffer.data = data
    buffer.capacity = capacity
    return 0


cdef inline int reserve(Buffer* buffer, Py_ssize_t extra) except -1 nogil:
    """Make room for so many more bytes. The data may move."""
    if buffer.size + extra >= buffer.capacity:
        return grow(buffer, extra)
    return 0


cdef inline void empty(Buffer* buffer) noexcept nogil:
    """Drop the bytes, and give back their memory."""
    free(buffer.data)
    buffer[0] = Buffer(NULL, 0, 0)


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
