"""Model, and the function that loads one."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data import in_memory
from ..data.dataset import Ids
from ..data.objects import listed
from ..data.rules import read_rules
from ..data.sources.frames import is_frame, text_records
from ..data.structures import MULTICLASS
from ..data.tags.matching import match_tags
from ..evaluation.metrics import Tags
from ..features.runtime import encoding
from ..inference.options import TaggingOptions, no_calibration
from ..inference.paths import FREE
from ..inference.predictions import NO_LABEL, Predictions, Wanted
from ..inference.predictor import Predictor
from ..inference.probabilities import class_probabilities
from ..models.base import BaseModel
from ..models.files import load_model, save_model
from ..system.errors import DataError, OptionError, gathered_warnings
from ..system.resources import default_threads
from ..tagging.in_memory import redact_objects, tag_objects
from .data import Data, Path, read_to_answer, read_to_score

_Ranking = list[tuple[list[str], float]]  # labellings with their scores, best first
_ONLY_LABELS = Wanted(decisions=False)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model. It never changes, so threads may share it.

    It can be pickled, but only save() is promised to open in later releases.

    Methods take what read() takes. They return labels as text: a list for each sequence of a file
    or of a list of sequences, and otherwise one flat list.
    """

    _model: BaseModel

    def __repr__(self) -> str:
        kind = f"{self._model.KIND} {self._model.schema.structure}"
        return f"<{kind} Model of {len(self.labels)} labels>"

    def __deepcopy__(self, memo: object) -> "Model":
        return self

    @property
    def labels(self) -> tuple[str, ...]:
        return self._model.labels

    @property
    def training(self) -> dict[str, str]:
        """Return the model file's record of its training: c, primal, dual, converged and so on."""
        return dict(self._model.record)

    def save(self, path: Path) -> None:
        save_model(self._model, os.fspath(path), default_threads())

    def with_rules(self, rules: Path) -> "Model":
        """Return the model with the rules of that file beside any of its own."""
        return Model(self._model.with_rules(read_rules(rules)))

    def _pin_ids(self, pins: Iterable[Any], data: Data) -> Ids:
        flat = data._unshaped(pins, "pin, or None,")
        given = [None if pin is None else in_memory.label_text(pin) for pin in flat]

        places: dict[str | None, int] = {label: k for k, label in enumerate(self.labels)}
        places[None] = FREE
        if len(given) != data._dataset.n_tokens or not places.keys() >= set(given):
            raise DataError("pins needs one of the model's labels, or None, for every token")
        return np.array([places[pin] for pin in given], np.int32)

    def _predictions(
        self,
        data: Data,
        pins: Iterable[Any] | None = None,
        wanted: Wanted = _ONLY_LABELS,
        **options: Any,
    ) -> Predictions:
        predictor = Predictor(self._model, TaggingOptions(pin=pins is not None, **options), wanted)
        ids = None if pins is None else self._pin_ids(pins, data)
        matches = data._matches_of(self._model.rules)
        return predictor.predict_data(data._dataset, ids, default_threads(), matches)

    @gathered_warnings()
    def predict(
        self,
        x: Any,
        *,
        lengths: Sequence[int] | None = None,
        constrain: bool | None = None,
        pins: Iterable[Any] | None = None,
        beam: int = 0,
        device: str | None = None,
    ) -> list[Any]:
        """Return the best labels.

        constrain keeps to the tag scheme; None leaves that to the model. pins is shaped like the
        result, with None where a label is free. beam is --b, and device runs an encoder.
        """
        if isinstance(x, list) and all(map(_is_empty_sequence, x)):
            return [[] for _ in x]
        with encoding(device):
            data = read_to_answer(x, lengths, self._model)
        found = self._predictions(data, pins, constrain=constrain, beam=beam)
        return data._shaped(self._model.schema.structure.named(found.labels, found.names))

    @gathered_warnings()
    def tag(
        self,
        x: Any,
        *,
        rules: Path | None = None,
        recall: float | None = None,
        min_confidence: float | None = None,
        reject: float | None = None,
        least_sure: int | None = None,
        explain: bool = False,
        prior: "Model | Path | Sequence[Model | Path]" = (),
        margins: bool = False,
        constrain: bool | None = None,
        beam: int = 0,
        device: str | None = None,
    ) -> Any:
        """Return the objects that ssvm-classify --output-format jsonl writes.

        x is a text, or a dict with a "text", which gives one object; or any number of those, a
        DataFrame or Data, which give a list.
        """
        options = TaggingOptions(
            rules=read_rules(rules),
            recall=recall,
            min_confidence=min_confidence,
            reject=reject,
            least_sure=least_sure,
            explain=explain,
            priors=_loaded_priors(prior),
            margins=margins,
            constrain=constrain,
            beam=beam,
        )
        with encoding(device):
            if isinstance(x, str | Mapping):
                found = tag_objects(self._model, [x], options, 1)
                return found[0] if found else None
            if is_frame(x):
                records = text_records(x, self._model.schema.input)
                if records is not None:
                    return tag_objects(self._model, records, options, default_threads())
            elif not isinstance(x, Data):
                return tag_objects(self._model, listed(x), options, default_threads())

            data = read_to_answer(x, None, self._model)
            matches = None if options.rules else data._matches_of(self._model.rules)
            found = tag_objects(self._model, data._dataset, options, default_threads(), matches)
        return found if least_sure else _for_every_row(found, data)

    @gathered_warnings()
    def redact(
        self,
        x: Any,
        *,
        rules: Path | None = None,
        recall: float | None = None,
        device: str | None = None,
    ) -> Any:
        """Return what ssvm-classify --output-format redacted writes.

        x is a text, or a dict with a "text", which gives one of the same kind; or any number of
        those, which give a list. A DataFrame gives a dict for each row.
        """
        options = TaggingOptions(rules=read_rules(rules), recall=recall)
        with encoding(device):
            if isinstance(x, str | Mapping):
                return redact_objects(self._model, [x], options, 1)[0]
            items = text_records(x, self._model.schema.input) if is_frame(x) else listed(x)
            if items is None:
                raise DataError('the DataFrame needs a column of texts, such as "text"')
            return redact_objects(self._model, list(items), options, default_threads())

    @gathered_warnings()
    def nbest(
        self,
        x: Any,
        k: int,
        *,
        lengths: Sequence[int] | None = None,
        constrain: bool | None = None,
        pins: Iterable[Any] | None = None,
        beam: int = 0,
    ) -> list[list[tuple[list[str], float]]]:
        """Return up to k (labels, score) pairs for each example, best first."""
        data = read_to_answer(x, lengths, self._model)
        predictions = self._predictions(data, pins, n_best=k, constrain=constrain, beam=beam)
        paths = predictions.paths
        assert paths is not None

        ranked = []
        edges = pairwise(predictions.bounds.tolist())
        for (first, end), scores in zip(edges, paths.scores.tolist(), strict=True):
            pairs = zip(paths.labels[first:end].T.tolist(), scores, strict=True)
            found = [(path, score) for path, score in pairs if path[0] != NO_LABEL]
            ranked.append([([self.labels[i] for i in path], score) for path, score in found])
        if data._nesting is None:
            return [paths or [] for paths in data._shaped(ranked)]

        are_texts = data._rows is not None and data._rows.are_texts
        answer_lengths = data._answer_lengths if are_texts else None
        sentences = iter(ranked)
        return [_best_of(sentences, length, k) for length in answer_lengths or data._nesting]

    @gathered_warnings()
    def margins(
        self,
        x: Any,
        *,
        lengths: Sequence[int] | None = None,
        constrain: bool | None = None,
        pins: Iterable[Any] | None = None,
        beam: int = 0,
    ) -> list[Any]:
        """Return for each token how much worse the best path with another label there is."""
        data = read_to_answer(x, lengths, self._model)
        found = self._predictions(data, pins, margins=True, constrain=constrain, beam=beam)
        assert found.margins is not None
        return data._shaped(found.margins.tolist())

    @gathered_warnings()
    def decision_function(
        self, x: Any, *, lengths: Sequence[int] | None = None
    ) -> NDArray[np.float64]:
        """Return token × label scores, without transitions. A multiclass kernel model votes."""
        data = read_to_answer(x, lengths, self._model)
        return data._by_row(self._model.scores(data._dataset, default_threads()))

    @gathered_warnings()
    def predict_proba(self, x: Any) -> NDArray[np.float64]:
        """Return example × label probabilities, from a classifier with a calibration.

        The best class gets its confidence, and the others share the rest in the order of their
        scores.
        """
        model = self._model
        if model.schema.structure is not MULTICLASS:
            raise OptionError("predict_proba needs one class an example; tag() gives confidences")
        if model.calibration is None:
            raise DataError(no_calibration(model), model.path)

        data = read_to_answer(x, None, model)
        predictions = self._predictions(data, wanted=Wanted(scores=True))
        (classes,) = predictions.decisions
        assert predictions.scores is not None and classes.confidences is not None
        return data._by_row(class_probabilities(predictions.scores, classes.confidences))

    @gathered_warnings()
    def score(
        self,
        x: Any,
        y: Iterable[Any] | None = None,
        *,
        lengths: Sequence[int] | None = None,
        constrain: bool | None = None,
        beam: int = 0,
    ) -> float:
        """Return entity F1 if the labels follow a tag scheme, or else accuracy, from 0 to 1."""
        given = read_to_score(x, y, lengths, self._model)
        scheme = self._model.scheme
        gold = match_tags(given._labelled(cut=False), self.labels, scheme)
        found = self._predictions(given, constrain=constrain, beam=beam)

        known = found.labels[given._dataset.is_known]
        tags = Tags.of(gold.labels, gold.gold, found.names, known, gold.bounds)
        return tags.with_spans(given._spans).score(scheme is not None) / 100


def _for_every_row(answers: list[Any], data: Data) -> list[Any]:
    """Add an empty answer for each row that held nothing to tag."""
    if data._rows and data._nesting is None:
        return [answer or {"label": None} for answer in data._rows.filled(answers)]
    if data._rows and not len(data):
        return [{"text": "", "entities": []} for _ in range(data._rows.n_rows)]
    return answers


def _best_of(sentences: Iterator[_Ranking], length: int, k: int) -> _Ranking:
    """Rank the labellings of the next `length` tokens, which may be no sentence, or several."""
    best: _Ranking = [([], 0.0)]
    while len(best[0][0]) < length:
        pairs = product(best, next(sentences))
        top = nlargest(k, pairs, key=lambda pair: pair[0][1] + pair[1][1])
        best = [(head + tail, first + second) for (head, first), (tail, second) in top]
    return best


def _is_empty_sequence(row: Any) -> bool:
    return in_memory.is_sequence(row) and not isinstance(row, Mapping) and not len(row)


def _loaded_priors(prior: Model | Path | Sequence[Model | Path]) -> tuple[BaseModel, ...]:
    given = [prior] if isinstance(prior, Model | str | os.PathLike) else prior
    return tuple((each if isinstance(each, Model) else load(each))._model for each in given)


def load(path: Path) -> Model:
    """Open one of our models, or a linear model of SVM-light, SVM-hmm, LIBLINEAR and their kin."""
    return Model(load_model(os.fspath(path), with_digest=True, threads=default_threads()))
