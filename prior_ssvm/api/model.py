"""Model, and the function that loads one."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data import in_memory
from ..data.as_files import is_frame, text_rows
from ..data.structures import MULTICLASS
from ..data.tags.matching import match_tags
from ..evaluation.metrics import Tags
from ..features.runtime import encoding
from ..inference.annotation import Annotator
from ..inference.objects import annotate_objects
from ..inference.options import TaggingOptions, no_calibration
from ..inference.paths import Paths, best_labels, best_paths
from ..inference.probabilities import class_probabilities
from ..models.base import BaseModel
from ..models.files import load_model, save_model
from ..system.errors import DataError, OptionError
from ..system.resources import default_threads
from .data import Data, Path, read


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model. It never changes, so threads may share it. It can be pickled, but only
    save() is promised to open in later releases.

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
        """The model file's record of its training: c, primal, dual, converged and so on."""
        return dict(self._model.record)

    def save(self, path: Path) -> None:
        save_model(self._model, os.fspath(path), default_threads())

    def _unscored(self, x: Any, lengths: Sequence[int] | None = None) -> Data:
        """Every row or record gets an answer, though its own label would leave it out."""
        is_text = self._model.schema.input in ("columns", "documents")
        ignores = is_text and not isinstance(x, str | os.PathLike)
        return read(x, lengths=lengths, like=self, label_column="none" if ignores else None)

    def _paths(
        self,
        data: Data,
        n_best: int,
        margins: bool,
        constrain: bool | None,
        pins: Iterable[Any] | None,
        beam: int,
    ) -> Paths:
        ids = None
        if pins is not None:
            flat = list(pins)
            if data._nesting is not None:
                flat = in_memory.flattened(flat, data._nesting, "pin, or None,")
            given = [None if pin is None else in_memory.label_text(pin) for pin in flat]
            place = {None: -1} | {label: i for i, label in enumerate(self.labels)}
            if len(given) != data._dataset.n_tokens or not place.keys() >= set(given):
                raise DataError("pins needs one of the model's labels, or None, for every token")
            ids = np.array([place[pin] for pin in given], np.int32)
        paths = best_paths(self._model, data._dataset, n_best, margins, constrain, ids, beam)
        if (paths.labels[:, 0] < 0).any():
            raise DataError("no labelling keeps both the pins and the tag scheme")
        return paths

    def _best(
        self, data: Data, constrain: bool | None, pins: Iterable[Any] | None, beam: int
    ) -> NDArray[np.int32]:
        if pins is not None:
            return self._paths(data, 1, False, constrain, pins, beam).labels[:, 0]
        return best_labels(self._model, data._dataset, default_threads(), constrain, beam)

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
        """constrain keeps to the tag scheme; None leaves that to the model. pins is shaped like
        the result, with None where a label is free. beam is --b, and device runs an encoder."""
        if isinstance(x, list) and not any(isinstance(row, Mapping | str) or len(row) for row in x):
            return [[] for _ in x]
        with encoding(device):
            data = self._unscored(x, lengths)
        best = self._best(data, constrain, pins, beam)
        return data._shaped(self._model.schema.structure.named(best, self.labels))

    def tag(
        self,
        x: Any,
        *,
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
        """The objects that ssvm-classify --output-format jsonl writes: entities or classes.

        x is a text, or a dict with a "text", which gives one object; or any number of those, a
        DataFrame or Data, which give a list.
        """
        given = [prior] if isinstance(prior, Model | str | os.PathLike) else prior
        priors = tuple((each if isinstance(each, Model) else load(each))._model for each in given)
        options = TaggingOptions.of(locals())
        is_single = isinstance(x, str | Mapping)
        with encoding(device):
            if is_frame(x):
                rows = text_rows(x, self._model.schema.input)
                x = self._unscored(x) if rows is None else rows
            x = read(x, like=self)._dataset if isinstance(x, Data) else [x] if is_single else x
            found = annotate_objects(self._model, x, options, default_threads())
        return next(iter(found), None) if is_single else found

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
        """For each example, up to k (labels, score) pairs, best first."""
        data = self._unscored(x, lengths)
        paths = self._paths(data, k, False, constrain, pins, beam)
        found = (
            [
                ([self.labels[i] for i in path], score)
                for path, score in zip(labels.T.tolist(), scores, strict=True)
                if path[0] >= 0
            ]
            for labels, scores in zip(
                np.split(paths.labels, data._dataset.bounds[1:-1]),
                paths.scores.tolist(),
                strict=True,
            )
        )
        return [
            next(found) if length else [([], 0.0)] for length in data._nesting or [1] * len(data)
        ]

    def margins(
        self,
        x: Any,
        *,
        lengths: Sequence[int] | None = None,
        constrain: bool | None = None,
        pins: Iterable[Any] | None = None,
        beam: int = 0,
    ) -> list[Any]:
        """For each token, how much worse the best path with another label there is."""
        data = self._unscored(x, lengths)
        margins = self._paths(data, 1, True, constrain, pins, beam).margins
        assert margins is not None
        return data._shaped(margins.tolist())

    def decision_function(
        self, x: Any, *, lengths: Sequence[int] | None = None
    ) -> NDArray[np.float64]:
        """Token × label scores, without transitions. A kernel model of many classes gives votes."""
        return self._model.scores(self._unscored(x, lengths)._dataset, default_threads())

    def predict_proba(self, x: Any) -> NDArray[np.float64]:
        """Example × label probabilities, of a classifier with a calibration. The best class gets
        its confidence, and the others share the rest in the order of their scores."""
        model, threads = self._model, default_threads()
        if model.schema.structure is not MULTICLASS:
            raise OptionError("predict_proba needs one class an example; tag() gives confidences")
        if model.calibration is None:
            raise DataError(no_calibration(model), model.path)
        data = self._unscored(x)._dataset
        sure = Annotator(model, TaggingOptions(), threads).annotate(data).confidences
        assert sure is not None
        return class_probabilities(model.scores(data, threads), np.minimum(sure, 0.9995))

    def score(
        self,
        x: Any,
        y: Iterable[Any] | None = None,
        *,
        lengths: Sequence[int] | None = None,
        constrain: bool | None = None,
        beam: int = 0,
    ) -> float:
        """Entity F1 if the labels follow a tag scheme, and otherwise accuracy, from 0 to 1."""
        given = read(x, y, lengths=lengths, like=self)
        data = match_tags(given._labelled(cut=False), self.labels, self._model.scheme)
        tags = Tags.of(
            data.labels,
            data.gold,
            self.labels,
            self._best(given, constrain, None, beam)[given._dataset.is_known],
            data.bounds,
        )
        return tags.with_nested(given._nested).score(self._model.scheme is not None) / 100


def load(path: Path) -> Model:
    """One of our models, or a linear model of SVM-light, SVM-hmm, LIBLINEAR and their kin."""
    return Model(load_model(os.fspath(path), with_digest=True, threads=default_threads()))
