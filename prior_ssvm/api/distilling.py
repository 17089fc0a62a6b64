"""ssvm-distill as a function."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from ..data.formats.text import check_lengths, check_reads_text
from ..data.in_memory import from_objects, label_sets, with_sets
from ..data.objects import listed, open_objects
from ..data.options import ReadOptions
from ..data.schema import Schema
from ..data.sources.frames import is_frame
from ..data.structures import MULTILABEL
from ..distilling.examples import Labelled, packed
from ..distilling.pile import Files, Part, cut, examples_in, read_labelled
from ..distilling.run import Distillation, Options
from ..solvers.control import Control
from ..system.errors import DataError, gathered_warnings, warn
from ..system.resources import default_threads
from ..training.config import Config
from .data import Path
from .model import Model
from .training import Priors, load_priors

_AT_ONCE = 1000  # of a pile's items


def _in_memory(x: Any, y: Any, schema: Schema) -> Labelled:
    data, tokens, _ = from_objects(x, y, None, schema)
    if tokens is None:
        raise DataError("expected texts, or sentences as lists of tokens")
    return Labelled(packed(tokens, data.bounds), data)


@dataclass(frozen=True)
class _Objects(Files):
    """Each of its paths may be Python's objects instead."""

    @property
    def name(self) -> str:
        return super().name if isinstance(self.unlabelled, str) else "<unlabelled>"

    def pile(self, schema: Schema, labels: tuple[str, ...]) -> Iterator[Part]:
        if isinstance(self.unlabelled, str):
            yield from super().pile(schema, labels)
            return

        items = [self.unlabelled] if is_frame(self.unlabelled) else _lists(iter(self.unlabelled))
        for x in items:
            if opened := open_objects(x, None, schema, labels, None):
                yield from examples_in(opened.source, self.options, schema, labels)
            elif all(isinstance(each, str) for each in x):
                check_reads_text(schema, None)
                check_lengths(x, None, range(len(x)))
                yield cut(x, schema)
            else:
                yield Part.of_whole(_in_memory(x, None, schema).examples)

    def labelled(self, role: str, schema: Schema, labels: tuple[str, ...]) -> Labelled | None:
        given: Any = self.paths[role]
        if given is None or isinstance(given, str):
            return super().labelled(role, schema, labels)

        x, y = given if isinstance(given, tuple) else (given, None)
        x = listed(x)
        y = None if y is None else listed(y)
        sets = label_sets(x, y, True) if schema.structure is MULTILABEL else None
        if opened := open_objects(x, sets or y, schema, labels, None):
            options = replace(self.options, format=None, label_column=opened.label_column)
            return read_labelled(opened.source, options, schema, labels)

        if y is None:
            raise DataError(f"{role} needs labels: give a path, records, or (x, y)")
        found = _in_memory(x, None if sets else y, schema)
        return replace(found, gold=with_sets(found.gold, sets)) if sets else found


def _lists(items: Iterator[Any]) -> Iterator[list[Any]]:
    while part := list(islice(items, _AT_ONCE)):
        yield part


@gathered_warnings()
def distill(
    teacher: Model | Path,
    unlabelled: Path | Iterable[Any],
    *,
    labelled: Any = None,
    dev: Any = None,
    max_tokens: int | None = None,
    work: Path | None = None,
    scheduler: str | None = None,
    max_time: float | None = None,
    prior: Priors = None,
    C: float | None = None,
    epsilon: float | None = None,
    safeguards: bool | None = None,
    keep_words: bool = False,
    exact_labels: bool = False,
    seed: int = 0,
    template: Path | None = None,
    vectors: Path | None = None,
    gazetteer: Path | Sequence[Path] = (),
    rules: Path | None = None,
    device: str | None = None,
    format: str | None = None,
    threads: int | None = None,
) -> Model:
    """Train a fast student on a teacher's answers, as ssvm-distill does.

    The model's training record has its agreement and its scores on dev.

    unlabelled is a path, or any number of texts, records or lists of tokens. labelled and dev are
    each a path, records, or (x, y).
    """
    given = {k: os.fspath(x) if isinstance(x, os.PathLike) else x for k, x in locals().items()}
    config = Config.of(given, c=C, threads=threads or default_threads())
    control = Control(None, config.max_time)
    sources = _Objects(given["unlabelled"], given, ReadOptions(format=format))
    loaded = load_priors(teacher)[0]
    job = Distillation(loaded, sources, load_priors(prior), config, Options.of(given))

    try:
        report = control.run(lambda: job.complete(control.deadline, lambda done, total: None))
    finally:
        job.stop()  # after Ctrl-C, its thread would go on labelling
    if report.n_left:
        warn(f"stopped by max_time, with {report.n_left:,} examples left to label", sources.name)
    return Model(report.outcome.model)
