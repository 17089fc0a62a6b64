"""Data and Model, and the functions that read them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..adaptation.alignment import match_scheme
from ..data import in_memory
from ..data.dataset import Dataset
from ..data.parser import FORMATS, ReadOptions
from ..data.reader import Reader
from ..data.template import Template
from ..decoding import Paths, best_paths
from ..errors import DataError, OptionError
from ..evaluation.metrics import Tags
from ..models.base import BaseModel
from ..models.files import load_model, save_model
from ..resources import default_threads

Path = str | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """Examples ready for training or prediction. read() makes one."""

    _dataset: Dataset
    _nesting: Sequence[int] | None  # the lengths of the lists to return results in

    def __len__(self) -> int:
        return len(self._dataset)

    def __repr__(self) -> str:
        return f"<Data of {len(self)} examples, {self._dataset.n_tokens} tokens>"

    @property
    def y(self) -> list[Any] | None:
        """The gold labels, shaped as predictions are, or None."""
        data = self._dataset
        return (
            None
            if data.targets is None
            else self._shaped([data.labels[i] for i in data.targets.tolist()])
        )

    def _shaped(self, by_token: list[Any]) -> list[Any]:
        if self._nesting is None:
            return by_token
        ends = np.cumsum(self._nesting).tolist()
        return [
            by_token[end - length : end] for end, length in zip(ends, self._nesting, strict=True)
        ]

    def _labelled(self) -> Dataset:
        if self._dataset.targets is None:
            raise DataError("the data has no labels", self._dataset.path)
        return self._dataset


def read(
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    lengths: Sequence[int] | None = None,
    like: "Model | None" = None,
    template: Path | None = None,
    format: str | None = None,
    structure: Literal["chain", "multiclass"] | None = None,
    encoding: str | None = None,
    label_column: int | str | None = None,
    skip_lines: int = 0,
    first_index: int = 1,
    kmer: int | None = None,
) -> Data:
    """Read a file, or take examples from memory. The other functions call this for you.

    x is one of:
      - a path to a file of any format that the commands read;
      - a list of sentences, whose tokens are words, tuples of columns or dicts of features;
      - a list of dicts, one for each example;
      - a NumPy or SciPy matrix, whose column 0 is SVM-light's feature first_index;
      - a list of strings, if kmer is given.
    lengths groups a matrix or a flat list into sequences. y is shaped like x.
    like is the model that the data is meant for, whose template is then used.
    """
    schema, parsed = (
        like._model.schema if like else None,
        None if template is None else Template.read(os.fspath(template)),
    )
    if isinstance(x, Data):
        if y is not None or lengths is not None or template is not None:
            raise OptionError("Data has its labels, lengths and features already")
        return replace(x, _dataset=in_memory.check_suits(x._dataset, schema)) if schema else x
    if not isinstance(x, str | os.PathLike):
        return Data(*in_memory.from_objects(x, y, lengths, schema, parsed, first_index, kmer or 0))
    if y is not None or lengths is not None:
        raise OptionError("a file has its own labels and lengths")
    if format not in (None, *FORMATS) or structure not in (None, "chain", "multiclass"):
        raise OptionError(
            f"the format must be one of {', '.join(FORMATS)}, and the structure chain or multiclass"
        )
    column = None if label_column is None else str(label_column)
    options = ReadOptions(
        format, structure, encoding, column, skip_lines, parsed, kmer or 0, default_threads()
    )
    data = Reader(
        os.fspath(x), options, schema, like.labels if like else (), needs_labels=False
    ).read()
    return Data(data, np.diff(data.bounds).tolist() if data.schema.structure == "chain" else None)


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

    def _paths(
        self, data: Data, n_best: int, margins: bool, constrain: bool, pins: Iterable[Any] | None
    ) -> Paths:
        ids = None
        if pins is not None:
            flat = list(pins) if data._nesting is None else [pin for row in pins for pin in row]
            given = [None if pin is None else in_memory.label_text(pin) for pin in flat]
            place = {None: -1} | {label: i for i, label in enumerate(self.labels)}
            if len(given) != data._dataset.n_tokens or not place.keys() >= set(given):
                raise DataError("pins needs one of the model's labels, or None, for every token")
            ids = np.array([place[pin] for pin in given], np.int32)
        paths = best_paths(self._model, data._dataset, n_best, margins, constrain, ids)
        if (paths.labels[:, 0] < 0).any():
            raise DataError("no labelling keeps both the pins and the tag scheme")
        return paths

    def _best(self, data: Data, constrain: bool, pins: Iterable[Any] | None) -> NDArray[np.int32]:
        if constrain or pins is not None:
            return self._paths(data, 1, False, constrain, pins).labels[:, 0]
        return self._model.predict(data._dataset, default_threads())

    def predict(
        self,
        x: Any,
        *,
        lengths: Sequence[int] | None = None,
        constrain: bool = False,
        pins: Iterable[Any] | None = None,
    ) -> list[Any]:
        """constrain keeps to the tag scheme. pins is shaped like the result, None where free."""
        if isinstance(x, list) and not any(isinstance(row, Mapping | str) or len(row) for row in x):
            return [[] for _ in x]
        data = read(x, lengths=lengths, like=self)
        return data._shaped([self.labels[i] for i in self._best(data, constrain, pins).tolist()])

    def nbest(
        self,
        x: Any,
        k: int,
        *,
        lengths: Sequence[int] | None = None,
        constrain: bool = False,
        pins: Iterable[Any] | None = None,
    ) -> list[list[tuple[list[str], float]]]:
        """For each example, up to k (labels, score) pairs, best first."""
        data = read(x, lengths=lengths, like=self)
        paths = self._paths(data, k, False, constrain, pins)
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
        constrain: bool = False,
        pins: Iterable[Any] | None = None,
    ) -> list[Any]:
        """For each token, how much worse the best path with another label there is."""
        data = read(x, lengths=lengths, like=self)
        margins = self._paths(data, 1, True, constrain, pins).margins
        assert margins is not None
        return data._shaped(margins.tolist())

    def decision_function(
        self, x: Any, *, lengths: Sequence[int] | None = None
    ) -> NDArray[np.float64]:
        """Token × label scores, without transitions. A kernel model of many classes gives votes."""
        return self._model.scores(read(x, lengths=lengths, like=self)._dataset, default_threads())

    def score(
        self,
        x: Any,
        y: Iterable[Any] | None = None,
        *,
        lengths: Sequence[int] | None = None,
        constrain: bool = False,
    ) -> float:
        """Entity F1 if the labels follow a tag scheme, and otherwise accuracy, from 0 to 1."""
        given = read(x, y, lengths=lengths, like=self)
        data = match_scheme(given._labelled(), self._model.scheme)
        tags = Tags.of(
            data.labels, data.gold, self.labels, self._best(given, constrain, None), data.bounds
        )
        return tags.score(self._model.scheme is not None) / 100


def load(path: Path) -> Model:
    """One of our models, or a linear model of SVM-light, SVM-hmm, LIBLINEAR and their kin."""
    return Model(load_model(os.fspath(path), with_digest=True, threads=default_threads()))
