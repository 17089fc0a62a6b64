"""A study's inputs, and its independent fits."""

import hashlib
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .. import __version__
from ..adaptation.alignment import match_scheme, rename_data, split_label_map
from ..adaptation.folds import shuffled
from ..adaptation.methods import Variant
from ..adaptation.plan import Plan, Run
from ..data.dataset import Dataset
from ..data.schemes import scheme_of
from ..errors import DataWarning
from ..evaluation.metrics import Tags
from ..models.linear import LinearModel
from ..solvers.control import Control
from ..structures.chain import DEFAULT_LOSS
from ..training import Settings

METHODS = ("src", "tgt", "all", "pred", "lin-int", "augment", "prior")
PAPER_CS = (1, 3, 10, 30, 100, 300, 1000, 3000, 10000)
Result = dict[str, Any]


class Cell(NamedTuple):
    method: str
    size: int  # target examples
    seed: int


@dataclass(frozen=True, eq=False)
class Study:
    source: Dataset
    target: Dataset
    dev: Dataset | None
    test: Dataset
    settings: Settings
    cs: tuple[float, ...]
    folds: int | None = None
    prior: LinearModel | None = None  # the source model, once it is trained

    @classmethod
    def of(
        cls,
        files: Sequence[Dataset | None],
        settings: Settings,
        cs: Sequence[float],
        label_map: dict[str, str],
        folds: int | None,
    ) -> "Study":
        """files are the source, target, dev and test data."""
        source, target, dev, test = files
        assert source and target and test
        source_map, target_map = split_label_map(label_map, source.labels, target)
        source = rename_data(source, source_map)

        def prepared(data: Dataset) -> Dataset:
            return match_scheme(rename_data(data, target_map), scheme_of(source))

        loss = settings.loss_scale or DEFAULT_LOSS[source.schema.structure]
        cs = tuple(sorted(cs or [c * loss for c in PAPER_CS]))
        return cls(
            source,
            prepared(target),
            dev and prepared(dev),
            prepared(test),
            replace(settings, threads=1),
            cs,
            folds,
        )

    @property
    def measure(self) -> str:
        return "F1" if scheme_of(self.test) else "accuracy"

    def fingerprint(self) -> str:
        """Of all that a result depends on: the data as read, the options and the release."""
        state = hashlib.sha256(repr((__version__, self.settings, self.cs, self.folds)).encode())
        for data in (self.source, self.target, self.dev, self.test):
            if data is None:
                state.update(b"none")
                continue
            template = data.schema.template
            state.update(
                repr(
                    (replace(data.schema, template=None), template and template.lines, data.labels)
                ).encode()
            )
            arrays = data.starts, data.ids, data.values, data.bounds, data.targets, data.costs
            parts = [b"" if array is None else array.data for array in arrays]
            for part in (*parts, *data.features.__reduce__()[1]):
                state.update(hashlib.sha256(part).digest())
        return state.hexdigest()[:20]

    def sample(self, size: int, seed: int) -> Dataset:
        """Smaller samples lie within larger ones, and keep the file's order."""
        return self.target.take(
            np.sort(shuffled(len(self.target), seed)[:size])
        ).without_unused_labels()

    def train_source(self, threads: int) -> tuple[LinearModel, Result]:
        """C is chosen on the source alone, as by someone who has no target yet."""
        settings, n = replace(self.settings, threads=threads), len(self.source)
        order = (
            np.arange(n) if self.source.schema.structure == "chain" else shuffled(n, settings.seed)
        )
        train, held_out = (
            self.source.take(np.sort(part)) for part in np.split(order, [n - max(1, n // 10)])
        )
        cs = {c * len(train) / n: c for c in self.cs}
        c = cs[Run(Plan(cs=list(cs)), settings, train, dev=held_out).choose(Control()).c]
        started = time.perf_counter()
        model = Run(Plan(), settings, self.source).fit(c, Variant(), Control())[0]
        return model, {"c": c, "lambda": None, "seconds": time.perf_counter() - started}

    def _run(self, cell: Cell, solver: str) -> Run:
        settings = replace(self.settings, seed=cell.seed, solver=solver)
        if cell.method == "src":
            return Run(Plan(), settings, self.source)
        with_source = cell.method in ("all", "augment")
        return Run(
            Plan(cell.method, self.cs, folds=self.folds),
            settings,
            self.sample(cell.size, cell.seed),
            None if with_source or cell.method == "tgt" else self.prior,
            self.source if with_source else None,
            self.dev,
        )

    def score(self, model: LinearModel) -> Result:
        test = self.test
        tags = Tags.of(test.labels, test.gold, model.labels, model.predict(test), test.bounds)
        return {
            "score": tags.score(self.measure == "F1"),
            "correct": tags.correct_by_example().tolist(),
        }

    def fit(self, cell: Cell) -> Result:
        """Choose on dev or by cross-validation, fit cold, and only then look at the test data."""
        run = self._run(cell, self.settings.solver)
        outcome = run.complete(Control())
        choice = outcome.choice
        return {
            "c": choice.c,
            "lambda": choice.variant.source_share,
            "seconds": outcome.fit_seconds,
        } | self.score(outcome.model)

    def time(self, cell: Cell, result: Result, solver: str) -> float:
        """One cold fit at the chosen C, from data in memory to a model in memory."""
        run = self._run(cell, solver)
        started = time.perf_counter()
        run.fit(result["c"], Variant(source_share=result["lambda"]), Control())
        return time.perf_counter() - started


def fit_remotely(study: Study, cell: Cell, version: str) -> Result:
    if version != __version__:
        raise RuntimeError(f"a worker has prior_ssvm {__version__}, and the client {version}")
    warnings.simplefilter("ignore", DataWarning)
    return study.fit(cell)
