"""A study's inputs, and its independent fits."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .. import __version__
from ..adaptation.relabelling import rename_data, split_label_map
from ..adaptation.variant import Variant
from ..data.dataset import Dataset
from ..data.structures import MULTILABEL
from ..data.tags.matching import match_tags
from ..data.tags.schemes import scheme_of
from ..data.tags.twins import merge_twins
from ..evaluation.metrics import Tags
from ..features.featuriser import conformed
from ..models.base import BaseModel
from ..models.schema_text import schema_sections, schema_settings
from ..solvers.control import Control
from ..training.added_features import with_added_features
from ..training.choice import Candidate
from ..training.config import Config
from ..training.inputs import Inputs
from ..training.run import Run
from ..training.search.folds import shuffled

METHODS = ("src", "tgt", "all", "pred", "lin-int", "augment", "prior")
PAPER_CS = (1, 3, 10, 30, 100, 300, 1000, 3000, 10000)
Result = dict[str, Any]


class Cell(NamedTuple):
    """One fit of the study."""

    method: str
    size: int  # target examples
    seed: int


@dataclass(frozen=True, eq=False)
class Study:
    source: Dataset
    target: Dataset
    dev: Dataset | None
    test: Dataset
    config: Config  # with the Cs to choose from
    prior: BaseModel | None = None  # the source model, once it is trained

    @classmethod
    def of(
        cls, source: Dataset, target: Dataset, dev: Dataset | None, test: Dataset, config: Config
    ) -> "Study":
        """Bring the four files to the same features and the source's labels."""
        # Every method has the same features, standardised by one who has no target yet.
        source = with_added_features(config, Inputs(source)).target
        target = conformed(target, source.schema)
        dev = None if dev is None else conformed(dev, source.schema)
        test = conformed(test, source.schema)
        config = replace(config, encoder=None, vectors=None, gazetteer=(), device=None)

        source_map, target_map = split_label_map(dict(config.label_map), source.labels, target)
        source = rename_data(source, source_map)
        if not config.exact_labels:
            source = merge_twins(source)

        def relabelled(data: Dataset) -> Dataset:
            data = rename_data(data, target_map)
            return match_tags(data, source.labels, scheme_of(source), config.exact_labels)

        loss = config.loss_scale or source.schema.structure.loss
        cs = tuple(sorted(config.c or [c * loss for c in PAPER_CS]))
        return cls(
            source=source,
            target=relabelled(target),
            dev=None if dev is None else relabelled(dev),
            test=relabelled(test),
            config=replace(config, method="tgt", label_map=(), c=cs, threads=1),
        )

    @property
    def measure(self) -> str:
        return "F1" if scheme_of(self.test) or self.test.gold.ndim == 2 else "accuracy"

    def fingerprint(self) -> str:
        """Hash all that a result depends on: the data as read, the options and the release."""
        state = hashlib.sha256(repr((__version__, self.config)).encode())
        for data in (self.source, self.target, self.dev, self.test):
            if data is None:
                state.update(b"none")
                continue
            state.update(repr((schema_settings(data.schema), data.labels)).encode())
            state.update(b"".join(schema_sections(data.schema, "")))
            for buffer in _buffers(data):
                state.update(hashlib.sha256(buffer).digest())
        return state.hexdigest()[:20]

    def sample(self, size: int, seed: int) -> Dataset:
        """Draw target examples. Smaller samples lie within larger ones, in the file's order."""
        chosen = np.sort(shuffled(len(self.target), seed)[:size])
        return self.target.take(chosen).without_unused_labels()

    def train_source(self, threads: int) -> tuple[BaseModel, Result]:
        """Train the source model, with a C that is chosen as by one who has no target yet."""
        config = replace(self.config, threads=threads)
        c = self._choose_source_c(config)

        started = time.perf_counter()
        model = Run(replace(config, c=(c,)), Inputs(self.source)).complete(Control()).model
        return model, {"c": c, "lambda": None, "seconds": time.perf_counter() - started}

    def _choose_source_c(self, config: Config) -> float:
        """Hold out a tenth of the source: the last sequences, or single examples at random."""
        n = len(self.source)
        is_sequence = self.source.schema.structure.is_sequence
        order = np.arange(n) if is_sequence else shuffled(n, config.seed)
        n_train = n - max(1, n // 10)
        train = self.source.take(np.sort(order[:n_train]))
        held_out = self.source.take(np.sort(order[n_train:]))

        c_for_all = {c * n_train / n: c for c in config.c}  # by the C that has the same C/n
        run = Run(replace(config, c=tuple(c_for_all)), Inputs(train, dev=held_out))
        return c_for_all[run.choose(Control()).candidate.c]

    def _run(self, cell: Cell, solver: str) -> Run:
        config = replace(self.config, seed=cell.seed, solver=solver)
        if cell.method == "src":
            return Run(config, Inputs(self.source))

        config = replace(config, method=cell.method)
        sample = self.sample(cell.size, cell.seed)
        if self.source.schema.structure is MULTILABEL and config.takes("complete_types"):
            # As ssvm-adapt does, leave alone the labels that the sample lacks.
            config = replace(config, complete_types=sample.labels)

        if cell.method in ("all", "augment"):
            return Run(config, Inputs(sample, source=self.source, dev=self.dev))
        if cell.method == "tgt" or self.prior is None:
            return Run(config, Inputs(sample, dev=self.dev))
        return Run(config, Inputs(sample, (self.prior,), dev=self.dev))

    def score(self, model: BaseModel) -> Result:
        test = self.test
        tags = Tags.of(test.labels, test.gold, model.labels, model.predict(test), test.bounds)
        return {
            "score": tags.score(self.measure == "F1"),
            "correct": tags.correct_by_example().tolist(),
        }

    def fit(self, cell: Cell) -> Result:
        """Choose on dev or by cross-validation, fit cold, and only then look at the test data."""
        run = self._run(cell, self.config.solver)
        outcome = run.complete(Control(), reviews=False)  # A poor model is a study's result.
        choice = outcome.choice.candidate
        return {
            "c": choice.c,
            "lambda": choice.variant.source_share,
            "seconds": outcome.fit_seconds,
        } | self.score(outcome.model)

    def time(self, cell: Cell, result: Result, solver: str) -> float:
        """Time one cold fit at the chosen C, from data in memory to a model in memory."""
        run = self._run(cell, solver)
        started = time.perf_counter()
        run.learner.fit(Candidate(result["c"], Variant(source_share=result["lambda"])), Control())
        return time.perf_counter() - started


def _buffers(data: Dataset) -> Iterator[bytes | memoryview]:
    for array in (data.starts, data.ids, data.values, data.bounds, data.targets, data.costs):
        yield b"" if array is None else array.data
    for block in data.dense:
        yield block.rows.data
    names, offsets = data.features.packed()
    yield names
    yield offsets.data
