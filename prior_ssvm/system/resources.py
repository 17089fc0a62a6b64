"""The cores and memory that this process may use, and a way to keep the cores busy."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from .errors import sharing_warnings

Item = TypeVar("Item")
Result = TypeVar("Result")


def _words(path: str) -> list[str]:
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            return file.read().split()
    except OSError:
        return []


def _cgroup_settings(controller: str, *names: str, root: str = "") -> Iterator[list[int]]:
    """Yield the numbers in these files, for our cgroup and each above it that sets them."""
    for entry in _words(f"{root}/proc/self/cgroup") or ["0::/"]:
        controllers, _, path = entry.partition(":")[2].partition(":")
        if controllers and controller not in controllers.split(","):
            continue
        parts = path.rstrip("/").split("/")
        for depth in range(len(parts), 0, -1):
            folder = f"{root}/sys/fs/cgroup/{controllers}{'/'.join(parts[:depth])}"
            words = [word for name in names for word in _words(f"{folder}/{name}")]
            if words and all(word.isdigit() for word in words):
                yield [int(word) for word in words]


@cache
def _cpu_quotas(root: str) -> list[int]:
    """Return the quotas in cores. Reading them takes longer than tagging a sentence."""
    files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return [math.ceil(x[0] / x[-1]) for x in _cgroup_settings("cpu", *files, root=root)]


def default_threads(root: str = "") -> int:
    """Return the number of cores that affinity, cgroup quotas and OMP_NUM_THREADS all allow."""
    limits = [*_cpu_quotas(root)]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    else:
        limits.append(os.cpu_count() or 1)

    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if requested.isdecimal():
        limits.append(int(requested))
    return min(limit for limit in limits if limit)


def memory_limit(root: str = "") -> int:
    """Return the bytes of physical memory, or a smaller cgroup limit."""
    limits = _cgroup_settings("memory", "memory.max", "memory.limit_in_bytes", root=root)
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([physical, *(numbers[0] for numbers in limits)])


def start_thread(thread: Thread) -> None:
    try:
        thread.start()
    except RuntimeError:
        raise MemoryError("cannot start a thread; the limit on processes may be low too") from None


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Run map() on threads, a few items ahead of its reader. It pays where the GIL is released.

    concurrent.futures would add a tenth to the start-up of every command.
    """
    items = iter(items)
    head = list(islice(items, threads))
    if len(head) < 2:
        yield from map(function, chain(head, items))
        return

    jobs: SimpleQueue[tuple[Item, SimpleQueue] | None] = SimpleQueue()
    replies: deque[SimpleQueue[tuple[Any, BaseException | None]]] = deque()
    wanted = True

    def work() -> None:
        while (job := jobs.get()) and wanted:
            item, reply = job
            try:
                reply.put((function(item), None))
            except BaseException as error:
                reply.put((None, error))

    def collect() -> Result:
        result, error = replies.popleft().get()
        if error is not None:
            raise error
        return result

    workers = [Thread(target=sharing_warnings(work), daemon=True) for _ in head]
    for worker in workers:
        start_thread(worker)
    try:
        for item in chain(head, items):
            replies.append(SimpleQueue())
            jobs.put((item, replies[-1]))
            if len(replies) > 2 * len(workers):
                yield collect()
        while replies:
            yield collect()
    finally:
        wanted = False
        for _ in workers:
            jobs.put(None)
