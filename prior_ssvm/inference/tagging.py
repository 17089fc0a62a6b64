"""Applies a model to a file of any length, a chunk at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Ids, Reals
from ..data.formats.parser import Predictions
from ..data.options import ReadOptions
from ..data.reader import Chunk
from ..data.schemes import in_scheme, scheme_of
from ..evaluation.metrics import Tags, Tally
from ..evaluation.mismatch import check_overlap, check_skill
from ..features.reader import FeatureReader
from ..models.base import BaseModel
from ..system.errors import DataError, OptionError, warn


@dataclass(frozen=True)
class TaggingOptions:
    n_best: int | None = None
    margins: bool = False
    constrain: bool = False
    pin: bool = False  # the file's labels are given, not to be scored
    unknown_label: str = "?"  # except this one
    decision_values: bool = False


class FileTagger:
    def __init__(
        self, model: BaseModel, path: str, reading: ReadOptions, options: TaggingOptions
    ) -> None:
        if options.decision_values and (
            model.schema.structure == "chain" or len(model.labels) != 2
        ):
            raise OptionError("--decision-values needs a model of two classes")
        if options.decision_values and (options.n_best or options.margins or options.pin):
            raise OptionError("--decision-values does not go with --nbest, --margins or --pin")
        self._model, self._options, self._threads = model, options, reading.threads
        self._names = Names(model.labels)
        self._reader = FeatureReader(
            path,
            reading,
            model.schema,
            model.labels,
            model.features,
            options.pin,
            options.unknown_label if options.pin else None,
        )
        self._file_scheme = model.scheme
        self.tally = Tally(by_entities=model.scheme is not None)
        self.n_tokens = 0

    def run(self, write: Callable[[bytes], object] | None, report: Callable[[int], None]) -> None:
        model, n_known, n_features = self._model, 0, 0
        for chunk in self._reader.chunks():
            data = chunk.data
            labels, scores = self._predict(chunk, write is not None)
            if write:
                write(self._text(chunk, labels, scores))
            if data.targets is not None and not self._options.pin:
                gold = self._in_model_scheme(data)
                self.tally.add(
                    Tags.of(gold.labels, gold.gold, model.labels, labels[:, 0], data.bounds)
                )
            n_known += int(np.count_nonzero(data.ids < len(model.features)))
            n_features += len(data.ids)
            self.n_tokens += data.n_tokens
            report(self.n_tokens)
        numbered, path = model.schema.input == "indices", self._reader.path
        check_overlap(n_known, n_features, path, "model", numbered)
        given = {gold for gold, _ in self.tally.confusions}
        # SVM-light writes 0 for no label, and a FASTA header may be only a name.
        placeholders = (numbered and given == {"0"}) or self._reader.format == "fasta"
        if placeholders and given.isdisjoint(model.labels):
            self.tally = Tally(self.tally.by_entities)
        elif unseen := sorted(given - set(model.labels)):
            listed = ", ".join(unseen[:8]) + ", ..." * (len(unseen) > 8)
            warn(f"labels that the model lacks count as errors: {listed}", path)
        if self.tally.tokens:
            check_skill(self.tally, path, "model", numbered)

    def _in_model_scheme(self, data: Dataset) -> Dataset:
        wanted = self._model.scheme
        found = wanted and scheme_of(data, self._file_scheme)
        if not wanted or not found or found == wanted:
            return data
        if found != self._file_scheme:
            warn(f"its {found} tags are scored in the model's scheme, {wanted}", data.path)
        self._file_scheme = found
        return in_scheme(data, wanted)

    def _predict(self, chunk: Chunk, for_output: bool) -> tuple[Ids, Reals]:
        """The label and score columns of the output."""
        model, data, options = self._model, chunk.data, self._options
        if options.n_best or options.margins or options.constrain or options.pin:
            return self._search(chunk)
        no_scores = np.zeros((data.n_tokens, 0))
        if model.schema.structure == "chain" or not for_output:
            return model.predict(data, self._threads)[:, None], no_scores
        labels, scores = model.classify(data, self._threads)
        if options.decision_values:
            return labels[:, None], model.decision_values(scores)[:, None]
        return labels[:, None], scores if self._reader.parser.WRITES_CLASS_SCORES else no_scores

    def _search(self, chunk: Chunk) -> tuple[Ids, Reals]:
        from .paths import best_paths

        data, options, pins = chunk.data, self._options, None
        if options.pin and data.n_tokens:
            pins = data.labelled_by([options.unknown_label, *self._model.labels]).gold - 1
            if (pins < -1).any():
                t = int(np.argmax(pins < -1))
                cause = f"cannot pin {data.labels[data.gold[t]]!r}: the model has no such label"
                raise DataError(cause, data.path, int(chunk.rows.lines[t]))
        paths = best_paths(
            self._model, data, options.n_best or 1, options.margins, options.constrain, pins
        )
        if (stuck := paths.labels[:, 0] < 0).any():
            cause = "no labelling of this sequence keeps both its pins and the tag scheme"
            raise DataError(cause, data.path, int(chunk.rows.lines[np.argmax(stuck)]))
        scores = [np.repeat(paths.scores, np.diff(data.bounds), axis=0)[:, : options.n_best or 0]]
        if paths.margins is not None:
            scores.append(paths.margins[:, None])
        return paths.labels, np.ascontiguousarray(np.hstack(scores))

    def _text(self, chunk: Chunk, labels: Ids, scores: Reals) -> bytes:
        if self._options.decision_values:
            return "".join(f"{value:.8g}\n" for value in scores[:, 0].tolist()).encode()
        return self._reader.parser.write(chunk.rows, Predictions(self._names, labels, scores))
