"""Where an encoder runs, and who watches it. No model records any of this."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ..system.errors import DataError

FLOAT_CPU = "cpu-float32"  # the CPU, with no 8-bit products
CPUS = (None, "cpu", FLOAT_CPU)


class Runtime(NamedTuple):
    device: str | None = None  # None for the CPU
    threads: int | None = None  # None for as many as PyTorch is set to
    deadline: float | None = None  # of time.monotonic
    progress: Callable[[int, int], None] | None = None  # takes the number done, and of all

    def report(self, done: int, total: int, path: str | None) -> None:
        """Show progress, or give up if the deadline has passed."""
        if done < total and self.deadline is not None and time.monotonic() > self.deadline:
            cause = f"--max-time ran out while encoding, {done / total:.0%} of the way through"
            raise DataError(f"{cause}; allow more time, or use a smaller encoder", path)
        if self.progress:
            self.progress(done, total)


_CURRENT: ContextVar[Runtime] = ContextVar("runtime")


def current_runtime() -> Runtime:
    return _CURRENT.get(Runtime())


@contextmanager
def encoding(
    device: str | None = None,
    threads: int | None = None,
    deadline: float | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Iterator[None]:
    """Set the runtime for whatever this thread encodes meanwhile."""
    token = _CURRENT.set(Runtime(device, threads, deadline, progress))
    try:
        yield
    finally:
        _CURRENT.reset(token)
