"""Limits on a run, and the ways to watch it and to stop it from outside."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread, Timer
from typing import Any, NamedTuple, TypeVar

from .._native.stop import Stop
from ..system.resources import start_thread

Result = TypeVar("Result")


class Progress(NamedTuple):
    passes: int
    gap: float  # an estimate, until the last pass
    target: float
    total: int | None = None  # of passes, where that is known


class Control:
    """After `stop`, a solver takes no more steps but still measures its result.
    After `abort`, it returns without that pass."""

    def __init__(
        self,
        max_passes: int | None = None,
        max_time: float | None = None,
        report: Callable[[Progress], None] | None = None,
    ) -> None:
        self.max_passes = max_passes
        self.deadline = None if max_time is None else time.monotonic() + max_time
        self.report = report or (lambda progress: None)
        self.stop, self.abort = Stop(), Stop()
        self._parts: list[Control] = []

    def interrupt(self) -> None:
        self.abort.requested = self.stop.requested = True
        for part in self._parts:
            part.interrupt()

    def reason_to_stop(self, passes: int) -> str | None:
        if self.abort.requested:
            return "signal"
        if self.stop.requested:
            return "max-time"
        return "max-passes" if self.max_passes is not None and passes >= self.max_passes else None

    @contextmanager
    def part(self, share_of_time: float) -> Iterator["Control"]:
        """A silent control for preparatory fits, which get a share of the time left."""
        left = None if self.deadline is None else (self.deadline - time.monotonic()) * share_of_time
        part = Control(self.max_passes, left)
        self._parts.append(part)
        if self.abort.requested:
            part.interrupt()
        with part.timed():
            yield part

    @contextmanager
    def timed(self) -> Iterator[None]:
        if self.deadline is None:
            yield
            return
        left = min(self.deadline - time.monotonic(), 1e8)
        timer = Timer(left, setattr, (self.stop, "requested", True))
        timer.daemon = True
        start_thread(timer)
        try:
            yield
        finally:
            timer.cancel()

    def run(self, job: Callable[[], Result]) -> Result:
        """Run a job on another thread. Python handles signals only on the main one, and only
        between native calls, so this is what lets Ctrl-C and SIGTERM reach inside one."""
        outcome: dict[str, Any] = {}

        def work() -> None:
            try:
                outcome["result"] = job()
            except BaseException as error:
                outcome["error"] = error

        thread = Thread(target=work, daemon=True)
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
