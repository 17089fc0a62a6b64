"""Files that appear whole or not at all."""

import errno
import os
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from .errors import DataError

_GZIP_WBITS = 16 + zlib.MAX_WBITS  # asks zlib for a gzip header, which has no name or time


class Output:
    """Writes to a file, naming it in any failure."""

    def __init__(self, file: BinaryIO, path: str) -> None:
        self._file = file
        self._path = path

    def write(self, data: bytes) -> int:
        with _failures_named(self._path):
            return self._file.write(data)

    def flush(self) -> None:
        with _failures_named(self._path):
            self._file.flush()


class _Gzipped(Output):
    """Compresses as it writes. A GzipFile would print a traceback after a failed write."""

    def __init__(self, file: BinaryIO, path: str) -> None:
        super().__init__(file, path)
        self._compressor = zlib.compressobj(level=3, wbits=_GZIP_WBITS)

    def write(self, data: bytes) -> int:
        super().write(self._compressor.compress(data))
        return len(data)

    def flush(self) -> None:
        super().write(self._compressor.flush(zlib.Z_SYNC_FLUSH))
        super().flush()

    def finish(self) -> None:
        super().write(self._compressor.flush())


@contextmanager
def _failures_named(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(f"cannot write: {error.strerror or error}", path) from None


def _descriptor_named(path: str) -> int | None:
    """Return the descriptor that a path stands for. Reopening it would lose a shell's `>>`."""
    folder, name = os.path.split(path)
    if folder in ("/dev/fd", "/proc/self/fd") and name.isdecimal():
        return int(name)
    return {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}.get(path)


def is_standard_output(path: str | None) -> bool:
    return path is not None and _descriptor_named(path) == 1


def is_stream(path: str) -> bool:
    """Tell pipes and devices, which are written in place, since a rename would replace them."""
    if _descriptor_named(path) is not None:
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def _temporary_name(target: str) -> str:
    folder, name = os.path.split(target)
    return os.path.join(folder, f".{name[:40]}.{os.urandom(8).hex()}.tmp")


def _open_temporary(target: str) -> tuple[int, str | None]:
    """Open a new file beside the target. If it needs no name, even SIGKILL leaves nothing."""
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):
            return os.open(os.path.dirname(target), os.O_TMPFILE | os.O_WRONLY, 0o666), None
    name = _temporary_name(target)
    return os.open(name, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o666), name


def _same_file(one: str, other: str) -> bool:
    try:
        status = os.fstat(0) if other == "-" else os.stat(other)
        return os.path.samestat(status, os.stat(one))
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would destroy a file."""
    taken = [path for path in inputs if path is not None]
    for path in outputs:
        if path is None:
            continue
        if os.path.isdir(path) or not os.path.basename(path):
            raise DataError("cannot write: this names a directory, not a file", path)
        if is_stream(path):
            continue

        for other in taken:
            if _same_file(path, other):
                raise DataError(f"this output would overwrite {other}; give it another name", path)
        taken.append(path)
        _check_writable(path)


def _check_writable(path: str) -> None:
    with _failures_named(path):
        with suppress(FileNotFoundError):
            os.stat(path)  # This finds names that are too long, and loops of links.
        descriptor, name = _open_temporary(os.path.realpath(path))
        os.close(descriptor)
        if name is not None:
            os.unlink(name)


@contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    target = os.path.realpath(path)
    with _failures_named(path):
        descriptor, name = _open_temporary(target)
    file = os.fdopen(descriptor, "wb")

    try:
        yield file
        with _failures_named(path):
            file.flush()
            with suppress(FileNotFoundError, PermissionError):
                os.fchmod(descriptor, stat.S_IMODE(os.stat(target).st_mode))
            os.fsync(descriptor)
            if name is None:
                name = _temporary_name(target)
                # A directory descriptor makes Python call linkat, which follows /proc's link.
                os.link(f"/proc/self/fd/{descriptor}", name, src_dir_fd=descriptor)
            os.replace(name, target)
            name = None
    finally:
        with suppress(OSError):
            file.close()
        if name is not None:
            with suppress(OSError):
                os.unlink(name)


@contextmanager
def _streaming(path: str) -> Iterator[BinaryIO]:
    sys.stdout.flush()
    descriptor = _descriptor_named(path)
    with _failures_named(path):
        own = os.open(path, os.O_WRONLY) if descriptor is None else os.dup(descriptor)
        file = os.fdopen(own, "wb")

    try:
        yield file
        Output(file, path).flush()
    finally:
        with suppress(OSError):
            file.close()


@contextmanager
def open_output(path: str) -> Iterator[Output]:
    """Write a file, gzipped if its name ends in .gz. An exception leaves the old one as it was."""
    with _streaming(path) if is_stream(path) else _replacing(path) as file:
        if not path.endswith(".gz"):
            yield Output(file, path)
            return

        packed = _Gzipped(file, path)
        yield packed
        packed.finish()


def write_text(path: str, text: str) -> None:
    with open_output(path) as output:
        output.write(text.encode(errors="backslashreplace"))
