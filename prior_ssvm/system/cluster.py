"""Work on a Dask cluster, whose workers may come and go."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from .. import __version__
from .errors import DataError, DataWarning, OptionError, warn

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


def _unpickled(version: str, text: bytes) -> Any:
    if version != __version__:
        raise RuntimeError(f"a worker has prior_ssvm {__version__}, and the client {version}")
    warnings.simplefilter("ignore", DataWarning)
    return pickle.loads(text)


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self.client, self._address = client, address

    def share(self, value: object) -> Any:
        """As a task, unlike scattered data, it can be made again when its worker dies."""
        if not self.client.nthreads():
            warn("the cluster has no workers yet; waiting for one", self._address)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(_unpickled, __version__, pickle.dumps(value), pure=False)

    @contextmanager
    def failures(self, remedy: str = "") -> Iterator[None]:
        try:
            yield
        except (DataError, OptionError):
            raise
        except Exception as error:
            cause = f"the work failed on the cluster: {error!r}"
            raise DataError(cause, self._address, remedy=remedy) from None

    def map(
        self,
        function: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Iterable[Item],
        check: Callable[[], None] = lambda: None,
    ) -> Generator[Result, None, None]:
        """In order, with two items under way for each of the workers' threads, so that memory
        stays flat. check is called while it waits, and may raise an exception to end that."""
        from distributed import TimeoutError  # not the built-in one before Python 3.11

        items, futures, task = iter(items), deque[Any](), None
        while True:
            with self.failures():
                room = 2 * max(1, sum(self.client.nthreads().values()))
            while len(futures) < room and (item := next(items, None)) is not None:
                with self.failures():
                    task = task or self.share(shared)
                    futures.append(self.client.submit(function, task, item, pure=False))
            if not futures:
                return
            check()
            with self.failures():
                try:
                    result = futures[0].result(0.5)
                except TimeoutError:
                    if futures[0].status == "error":
                        raise
                    continue
            futures.popleft()
            yield result


@contextmanager
def cluster_at(address: str | None) -> Iterator[Cluster | None]:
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
