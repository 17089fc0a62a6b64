"""Limits on a run, and the ways to watch it and to stop it from outside."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread, Timer
from typing import Any, NamedTuple, TypeVar

from .._native.stop import Stop
from ..system.errors import give_warnings, sharing_warnings
from ..system.resources import start_thread

Result = TypeVar("Result")

_LONGEST_WAIT = 1e8  # seconds; a timer cannot wait for any number


class Progress(NamedTuple):
    passes: int
    gap: float  # an estimate, until the last pass
    target: float
    total: int | None = None  # of passes, where that is known


class Control:
    """Holds a run's limits, and the two flags that end it early.

    After `stop`, a solver takes no more steps but still measures its result.
    After `abort`, it returns without that pass.
    """

    def __init__(
        self,
        max_passes: int | None = None,
        max_time: float | None = None,
        report: Callable[[Progress], None] | None = None,
    ) -> None:
        self.max_passes = max_passes
        self.deadline = None if max_time is None else time.monotonic() + max_time
        self.report = report or (lambda progress: None)
        self.stop = Stop()
        self.abort = Stop()
        self._parts: list[Control] = []

    @property
    def has_limits(self) -> bool:
        return self.max_passes is not None or self.deadline is not None

    def interrupt(self) -> None:
        """End this run and all of its parts as soon as they can."""
        self.abort.requested = True
        self.stop.requested = True
        for part in self._parts:
            part.interrupt()

    def reason_to_stop(self, passes: int) -> str | None:
        if self.abort.requested:
            return "signal"
        if self.stop.requested:
            return "max-time"
        if self.max_passes is not None and passes >= self.max_passes:
            return "max-passes"
        return None

    @contextmanager
    def part(self, share_of_time: float) -> Iterator["Control"]:
        """Yield a silent control for preparatory fits, which get a share of the time left."""
        max_time = None
        if self.deadline is not None:
            max_time = (self.deadline - time.monotonic()) * share_of_time

        part = Control(self.max_passes, max_time)
        self._parts.append(part)
        if self.abort.requested:
            part.interrupt()
        with part.timed():
            yield part

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Raise `stop` if the deadline comes within this context."""
        if self.deadline is None:
            yield
            return

        left = min(self.deadline - time.monotonic(), _LONGEST_WAIT)
        timer = Timer(left, setattr, (self.stop, "requested", True))
        timer.daemon = True
        start_thread(timer)
        try:
            yield
        finally:
            timer.cancel()

    def run(self, job: Callable[[], Result]) -> Result:
        """Run a job on another thread, so that Ctrl-C and SIGTERM can reach inside native calls.

        Python handles signals only on the main thread, and only between such calls.
        """
        outcome: dict[str, Any] = {}

        def work() -> None:
            try:
                outcome["result"] = job()
            except BaseException as error:
                outcome["error"] = error

        give_warnings()
        thread = Thread(target=sharing_warnings(work), daemon=True)
        with self.timed():
            start_thread(thread)
            try:
                while not outcome:
                    thread.join(0.1)
            except BaseException:
                self.interrupt()
                raise

        if "error" in outcome:
            raise outcome["error"]
        return outcome["result"]
