"""Checks on blocks of text, and the error that parsers raise."""


class LineError(ValueError):
    """A fault at a line of a block, counted from 0. The reader adds the file and the offset."""

    def __init__(self, line, cause):
        super().__init__(line, cause)
        self.line = line
        self.cause = cause


cdef int refuse(int64_t line, str cause, const char* start, const char* end) except -1 with gil:
    """Raise LineError, with the text from start to end in place of {} in the cause."""
    shown = start[:min(end - start, 60)].decode(errors="ignore")
    if end - start > 60:
        shown += "..."
    raise LineError(line, cause.replace("{}", repr(shown), 1))


cdef int64_t count_lines(bytes block) except -1:
    if block is None or not block.endswith(b"\n") or len(block) >= 1 << 30:
        raise ValueError("a block must be whole lines, under 1 GiB")
    return survey(block)[0]


def survey(bytes block not None):
    """Return the number of line feeds, and whether every byte is ASCII."""
    cdef const unsigned char* p = block
    cdef Py_ssize_t size = len(block), at = 0, i, n_lines = 0
    cdef unsigned char bits = 0, count
    with nogil:
        # Byte-wide counters over short runs are what compilers vectorise well.
        while at + 128 <= size:
            count = 0
            for i in range(128):
                count += p[at + i] == c'\n'
                bits |= p[at + i]
            n_lines += count
            at += 128
        for i in range(at, size):
            n_lines += p[i] == c'\n'
            bits |= p[i]
    return n_lines, bits < 128
