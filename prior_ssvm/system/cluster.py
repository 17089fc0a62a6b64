"""Work on a Dask cluster, whose workers may come and go."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from .. import __version__
from .errors import DataError, DataWarning, OptionError, warn
from .resources import start_thread

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_POLL_SECONDS = 0.5


def _load_shared(version: str, pickled: bytes) -> Any:
    if version != __version__:
        raise RuntimeError(f"a worker has prior_ssvm {__version__}, and the client {version}")
    warnings.simplefilter("ignore", DataWarning)
    return pickle.loads(pickled)


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address

    def map(
        self,
        function: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Iterable[Item],
        check: Callable[[], None] | None = None,
    ) -> Generator[Result, None, None]:
        """Yield function(shared, item) for each item, in order.

        Two items are under way for each of the workers' threads, so that memory stays flat.
        `check` is called during a wait, and may raise an exception to end it.
        """
        items = iter(items)
        futures: deque[Any] = deque()
        shared_task = None
        while True:
            room = 2 * max(1, self._count_threads())
            while len(futures) < room and (item := next(items, None)) is not None:
                if shared_task is None:
                    shared_task = self._share(shared)
                futures.append(self._submit(function, item, shared_task))
            if not futures:
                return
            yield self._wait_for(futures.popleft().result, check)

    def map_unordered(
        self,
        function: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Sequence[Item],
        remedy: str = "",
    ) -> Iterator[tuple[Item, Result]]:
        """Yield each item with function(shared, item) as soon as that is ready."""
        from distributed import as_completed

        shared_task = self._share(shared)
        futures = {self._submit(function, item, shared_task): item for item in items}
        completed = as_completed(futures, loop=self._client.loop)
        for _ in items:
            future = self._wait_for(completed.__next__, remedy=remedy)
            yield futures[future], self._wait_for(future.result, remedy=remedy)

    def _share(self, value: object) -> Any:
        """Send a value as a task, which unlike scattered data is made again if its worker dies."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._submit(_load_shared, pickle.dumps(value), __version__)

    def _submit(self, function: Callable[[Any, Any], Any], item: object, shared: Any) -> Any:
        # A worker that cannot unpickle a task dies of it, and nobody is told. Dask sends a nested
        # function by value, so any worker can run this one, and a failed import is its result.
        def call(pickled: bytes, shared: Any) -> Any:
            function, item = pickle.loads(pickled)
            return function(shared, item)

        with self._failures():
            return self._client.submit(call, pickle.dumps((function, item)), shared, pure=False)

    def _count_threads(self) -> int:
        with self._failures():
            n_threads = sum(self._client.nthreads().values())
        if not n_threads:
            warn("the cluster has no workers; waiting for one", self._address, at_once=True)
        return n_threads

    def _wait_for(
        self, call: Callable[[], Result], check: Callable[[], None] | None = None, remedy: str = ""
    ) -> Result:
        """Make a blocking call on a thread of its own. Dask's timeout would cancel a transfer."""
        outcomes: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()

        def run() -> None:
            try:
                outcomes.put((call(), None))
            except BaseException as error:
                outcomes.put((None, error))

        start_thread(Thread(target=run, daemon=True))
        while True:
            if check:
                check()
            try:
                result, error = outcomes.get(timeout=_POLL_SECONDS)
            except Empty:
                self._count_threads()
                continue
            with self._failures(remedy):
                if error is not None:
                    raise error
            return result

    @contextmanager
    def _failures(self, remedy: str = "") -> Iterator[None]:
        try:
            yield
        except (DataError, OptionError):
            raise
        except ImportError as error:
            cause = f"a worker cannot run this job: {error}"
            remedy = f"install prior_ssvm {__version__}, with the same extras, on every worker"
            raise DataError(cause, self._address, remedy=remedy) from None
        except Exception as error:
            cause = f"the work failed on the cluster: {error!r}"
            raise DataError(cause, self._address, remedy=remedy) from None


@contextmanager
def cluster_at(address: str | None) -> Iterator[Cluster | None]:
    """Connect to the scheduler at that address, if there is one."""
    if address is None:
        yield None
        return

    try:
        from distributed import Client
    except ImportError:
        raise OptionError("--scheduler needs Dask: install the cluster extra") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise DataError(f"cannot reach the Dask scheduler: {error}", address) from None

    try:
        yield Cluster(client, address)
    finally:
        client.close()
