"""Signals by which a scheduler, a terminal or a person asks a command to end."""

import os
import resource
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..system.errors import DataError

_INSISTENT = (signal.SIGINT, signal.SIGTERM)
_SIGNALS = (*_INSISTENT, signal.SIGHUP, signal.SIGXCPU, signal.SIGUSR1, signal.SIGUSR2)
_ECHO_SECONDS = 2  # timeout and schedulers signal a process, and then its group
_READING_GRACE = 2  # seconds past the time limit


class Terminated(BaseException):
    """Unwinds the stack, so that unfinished outputs are removed."""

    def __init__(self, number: int) -> None:
        self.number = number


class EndRequest:
    """The first signal asks the command to end.

    Others repeat that request, except that the same SIGINT or SIGTERM, a while later, ends it at
    once.
    """

    def __init__(self) -> None:
        self.number: int | None = None
        self._time = 0.0
        self._wind_down: Callable[[], None] | None = None

    def _handle(self, number: int, frame: Any) -> None:
        if self.number is not None:
            is_repeated = number == self.number and time.monotonic() > self._time + _ECHO_SECONDS
            if is_repeated and number in _INSISTENT:
                raise Terminated(number)
            return

        self.number = number
        self._time = time.monotonic()
        if self._wind_down is None:
            raise Terminated(number)
        self._wind_down()

    @contextmanager
    def heeded(self) -> Iterator[None]:
        """Handle the signals, but for any that the parent chose to ignore, as nohup does."""
        heeded = [number for number in _SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]
        previous = {number: signal.signal(number, self._handle) for number in heeded}
        try:
            yield
        except Terminated as ending:
            die_of(ending.number)
        finally:
            for number, old in previous.items():
                signal.signal(number, old)

    @contextmanager
    def deferred(self, wind_down: Callable[[], None]) -> Iterator[None]:
        """Let a request only call `wind_down` meanwhile, and take effect afterwards."""
        self._wind_down = wind_down
        try:
            yield
        except OSError:  # the terminal that sent SIGHUP is gone
            if self.number is None:
                raise
        finally:
            self._wind_down = None
        if self.number is not None:
            raise Terminated(self.number)


def die_of(number: int) -> None:
    """End by that signal, since a shell stops its script only if its child really died of it."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # SIGXCPU would dump one
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    os._exit(128 + number)


@contextmanager
def reading_until(deadline: float | None) -> Iterator[None]:
    """Raise an error at the deadline, since there is no model to save before the data is read."""

    def refuse(number: int, frame: Any) -> None:
        raise DataError("--max-time ran out before the data was read; no model was written")

    if deadline is None:
        yield
        return

    previous = signal.signal(signal.SIGALRM, refuse)
    left = min(max(0, deadline - time.monotonic()) + _READING_GRACE, 1e8)
    signal.setitimer(signal.ITIMER_REAL, left)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
