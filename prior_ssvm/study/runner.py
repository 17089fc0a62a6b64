"""Runs a study's fits on local threads or a Dask cluster, and keeps each result as it comes."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..models.files import load_model, save_model
from ..system.cluster import Cluster
from ..system.output import write_text
from ..system.resources import ordered_map
from .design import Cell, Result, Study

Keep = Callable[[Cell, Result], None]
SOURCE_CELL = Cell("src", 0, 0)
_RESULT_KEYS = {"c", "lambda", "seconds", "score", "correct"}


class Store:
    """Finished work, in a folder named for the study's fingerprint: changed inputs get another."""

    def __init__(self, folder: str, study: Study) -> None:
        self.folder = os.path.join(folder, "fits", study.fingerprint())
        os.makedirs(self.folder, exist_ok=True)

    def _path(self, cell: Cell) -> str:
        return os.path.join(self.folder, f"{cell.method}-{cell.size}-{cell.seed}.json")

    def get(self, cell: Cell) -> Result | None:
        """Return a cell's result, or None if it is missing or damaged."""
        try:
            with open(self._path(cell), encoding="utf-8") as file:
                result = json.load(file)
        except (FileNotFoundError, ValueError):
            return None
        is_whole = isinstance(result, dict) and result.keys() >= _RESULT_KEYS
        return result if is_whole else None

    def put(self, cell: Cell, result: Result) -> None:
        write_text(self._path(cell), json.dumps(result) + "\n")


def with_source_model(study: Study, store: Store, threads: int) -> Study:
    """Return the study with the source model that every method shares, which is trained once."""
    path = os.path.join(store.folder, "source.model")
    if store.get(SOURCE_CELL) is None or not os.path.exists(path):
        model, result = study.train_source(threads)
        save_model(model, path, threads)
        store.put(SOURCE_CELL, result | study.score(model))
    return replace(study, prior=load_model(path, with_digest=True))


def fit_locally(study: Study, cells: Sequence[Cell], keep: Keep, threads: int) -> None:
    for _ in ordered_map(lambda cell: keep(cell, study.fit(cell)), cells, threads):
        pass


def fit_on_cluster(study: Study, cells: Sequence[Cell], keep: Keep, cluster: Cluster) -> None:
    for cell, result in cluster.map_unordered(Study.fit, study, cells, "run again to resume"):
        keep(cell, result)


def retime(study: Study, store: Store, cell: Cell, solver: str) -> None:
    """Add to a cell's result the time of its fit with nothing else running."""
    result = store.get(cell)
    assert result is not None
    if solver not in result.setdefault("alone", {}):
        result["alone"][solver] = study.time(cell, result, solver)
        store.put(cell, result)
