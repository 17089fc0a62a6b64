"""Runs a study's fits on local threads or a Dask cluster, and keeps each result as it comes."""

import json
import os
import pickle
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from .. import __version__
from ..models.files import load_model, save_model
from ..system.errors import DataError, OptionError, warn
from ..system.output import write_text
from ..system.resources import ordered_map
from .design import Cell, Result, Study, fit_remotely

Keep = Callable[[Cell, Result], None]


class Store:
    """Finished work, in a folder named for the study's fingerprint: changed inputs get another."""

    def __init__(self, folder: str, study: Study) -> None:
        self.folder = os.path.join(folder, "fits", study.fingerprint())
        os.makedirs(self.folder, exist_ok=True)

    def _path(self, cell: Cell) -> str:
        return os.path.join(self.folder, "{}-{}-{}.json".format(*cell))

    def get(self, cell: Cell) -> Result | None:
        try:
            with open(self._path(cell), encoding="utf-8") as file:
                result = json.load(file)
        except (FileNotFoundError, ValueError):
            return None
        whole = (
            isinstance(result, dict)
            and {"c", "lambda", "seconds", "score", "correct"} <= result.keys()
        )
        return result if whole else None

    def put(self, cell: Cell, result: Result) -> None:
        write_text(self._path(cell), json.dumps(result) + "\n")


SOURCE_CELL = Cell("src", 0, 0)


def with_source_model(study: Study, store: Store, threads: int) -> Study:
    """Every method shares one source model, which is trained once."""
    path = os.path.join(store.folder, "source.model")
    if store.get(SOURCE_CELL) is None or not os.path.exists(path):
        model, result = study.train_source(threads)
        save_model(model, path, threads)
        store.put(SOURCE_CELL, result | study.score(model))
    return replace(study, prior=load_model(path, with_digest=True))


def fit_locally(study: Study, cells: Sequence[Cell], keep: Keep, threads: int) -> None:
    for _ in ordered_map(lambda cell: keep(cell, study.fit(cell)), cells, threads):
        pass


def dask_client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise OptionError("--scheduler needs Dask: install the cluster extra") from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise DataError(f"cannot reach the Dask scheduler: {error}", address) from None


def fit_on_cluster(study: Study, cells: Sequence[Cell], keep: Keep, client: Any) -> None:
    from distributed import as_completed

    if not client.nthreads():
        warn("the cluster has no workers yet; waiting for one", client.scheduler.address)
    # As a task, unlike scattered data, the study can be made again when its worker dies.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(pickle.loads, pickle.dumps(study), pure=False)
    futures = {
        client.submit(fit_remotely, shared, cell, __version__, pure=False): cell for cell in cells
    }
    for future in as_completed(futures, loop=client.loop):
        try:
            result = future.result()
        except DataError:
            raise
        except Exception as error:
            cause = (
                f"{futures[future].method} failed on the cluster: {error!r}; run again to resume"
            )
            raise DataError(cause, client.scheduler.address if client.scheduler else None) from None
        keep(futures[future], result)


def retime(study: Study, store: Store, cell: Cell, solver: str) -> None:
    result = store.get(cell)
    assert result is not None
    if solver not in result.setdefault("alone", {}):
        result["alone"][solver] = study.time(cell, result, solver)
        store.put(cell, result)
