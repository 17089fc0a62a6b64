"""What a model decides on a chunk of a file, before that is written or scored."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Ids, Offsets, Reals
from ..data.reader import Chunk
from ..data.structures import MULTILABEL
from ..data.tokens import Words
from ..features.featuriser import completed
from ..features.runtime import current_runtime, encoding
from ..models.base import BaseModel
from ..system.errors import DataError
from .options import TaggingOptions
from .parts import schema_to_read
from .paths import Paths, best_labels, best_paths, too_many_labels

if TYPE_CHECKING:
    from ..system.cluster import Cluster
    from .annotation import Annotation, Annotator


class Columns(NamedTuple):
    """Of the output, by token."""

    labels: np.ndarray
    scores: Reals


@dataclass(frozen=True, eq=False)
class Decider:
    model: BaseModel
    options: TaggingOptions
    threads: int
    annotates: bool
    writes_class_scores: bool

    @cached_property
    def annotator(self) -> "Annotator":
        from .annotation import Annotator

        return Annotator(self.model, self.options, self.threads)

    def decide(self, data: Dataset, lines: Offsets) -> "Annotation | Columns":
        """lines locate the tokens in their file."""
        if not self.annotates:
            return self._columns(data, lines)
        pins = self._pins(data, lines)
        pinned = None if pins is None else (pins, self._search(data, lines, pins, True))
        return self.annotator.annotate(data, pinned, lines)

    def _columns(self, data: Dataset, lines: Offsets) -> Columns:
        model, options = self.model, self.options
        if model.schema.structure is MULTILABEL:
            values = model.decision_values(model.scores(data, self.threads))
            return Columns(values > 0, values)
        if options.n_best or options.margins or options.pin:
            paths = self._search(data, lines, self._pins(data, lines), options.margins)
            ranks = paths.scores[:, : options.n_best or 0]
            scores = np.repeat(ranks, np.diff(data.bounds), axis=0)
            if paths.margins is not None:
                scores = np.column_stack([scores, paths.margins])
            return Columns(paths.labels, np.ascontiguousarray(scores))
        no_scores = np.zeros((data.n_tokens, 0))
        has_scores = self.writes_class_scores or options.decision_values
        if model.schema.structure.is_sequence or options.constrain or not has_scores:
            labels = best_labels(model, data, self.threads, options.constrain, options.beam)
            return Columns(labels[:, None], no_scores)
        labels, scores = model.classify(data, self.threads)
        if options.decision_values:
            scores = model.decision_values(scores)[:, None]
        return Columns(labels[:, None], scores)

    def _pins(self, data: Dataset, lines: Offsets) -> Ids | None:
        options = self.options
        if not (options.pin and data.n_tokens):
            return None
        pins = data.labelled_by([options.unknown_label, *self.model.labels]).gold - 1
        if (pins < -1).any():
            t = int(np.argmax(pins < -1))
            cause = f"cannot pin {data.labels[data.gold[t]]!r}: the model has no such label"
            raise DataError(cause, data.path, int(lines[t]))
        return pins

    def _search(self, data: Dataset, lines: Offsets, pins: Ids | None, margins: bool) -> Paths:
        options = self.options
        n_best = options.n_best or 1
        if cause := too_many_labels(data, n_best):
            raise DataError(
                cause, data.path, int(lines[data.bounds[np.diff(data.bounds).argmax()]])
            )
        paths = best_paths(self.model, data, n_best, margins, options.constrain, pins, options.beam)
        if (stuck := paths.labels[:, 0] < 0).any():
            cause = "no labelling of this sequence keeps both its pins and the tag scheme"
            raise DataError(cause, data.path, int(lines[np.argmax(stuck)]))
        return paths

    def on_cluster(
        self, cluster: "Cluster", chunks: Iterable[Chunk]
    ) -> Iterator[tuple[Chunk, "Annotation | Columns"]]:
        """The chunks have none of an encoder's features, which never leave the workers."""
        waiting: deque[Chunk] = deque()

        def sent(chunk: Chunk) -> tuple[Dataset, Offsets]:
            waiting.append(chunk)
            words = chunk.data.words
            if words:  # the reader's vocabulary keeps growing
                used, ids = np.unique(words.ids, return_inverse=True)
                words = Words(Names(words.vocabulary[i] for i in used), ids.astype(np.int32))
            return replace(chunk.data, features=Names(), words=words), chunk.examples.token_lines

        shared = replace(self, threads=1), current_runtime().device
        for found in cluster.map(_decide_remotely, shared, map(sent, chunks)):
            chunk = waiting.popleft()
            yield chunk, found if isinstance(found, Columns) else replace(found, data=chunk.data)


def _decide_remotely(shared: tuple[Decider, str | None], sent: tuple[Dataset, Offsets]) -> Any:
    (decider, device), (data, lines) = shared, sent
    model, data = decider.model, replace(data, features=decider.model.features)
    with encoding(device, 1):
        data = completed(data, schema_to_read(model.schema, decider.options.explain), False)
        found: Any = decider.decide(data, lines)
    return found if isinstance(found, Columns) else replace(found, data=None)
