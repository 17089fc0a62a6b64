"""The public functions and classes. They run the same code as the commands, on the same models."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .adaptation.alignment import match_scheme, require_linear
from .adaptation.plan import Plan, Run
from .data import in_memory
from .data.dataset import Dataset
from .data.parser import FORMATS, ReadOptions
from .data.reader import Reader
from .data.template import Template
from .decoding import Paths, best_paths
from .errors import DataError, OptionError, warn
from .evaluation.metrics import Tags
from .models.base import BaseModel
from .models.files import load_model, save_model
from .resources import default_threads
from .solvers.control import Control
from .training import Settings

Path = str | os.PathLike[str]
Numbers = float | Sequence[float] | None
SolverName = Literal["n-slack", "1-slack"]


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


def _listed(numbers: Numbers) -> list[float]:
    return [] if numbers is None else np.atleast_1d(np.asarray(numbers, float)).tolist()


def _finished(model: BaseModel) -> Model:
    if model.record.get("converged") == "no":
        warn(f"training did not converge: stopped by {model.record['stopped-by']}")
    return Model(model)


def _run(
    plan: Plan,
    settings: Settings,
    control: Control,
    target: Data,
    prior: BaseModel | None,
    source: Any,
    dev: Any,
) -> Model:
    data = target._labelled()
    run = Run(
        plan,
        settings,
        data,
        require_linear(prior) if prior else None,
        _beside(source, data),
        _beside(dev, data),
    )
    return _finished(control.run(lambda: run.complete(control)).model)


def _beside(other: Any, data: Dataset) -> Dataset | None:
    """More labelled data, given as a path, as Data or as (x, y), with the same kind of features."""
    if other is None:
        return None
    like = Model(BaseModel(schema=data.schema, labels=data.labels, features=data.features))
    return read(*(other if isinstance(other, tuple) else (other,)), like=like)._labelled()


def train(
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    lengths: Sequence[int] | None = None,
    C: Numbers = None,
    epsilon: float = 0.1,
    solver: SolverName = "n-slack",
    loss_scale: float | None = None,
    template: Path | None = None,
    dev: Any = None,
    seed: int = 0,
    threads: int | None = None,
    max_passes: int | None = None,
    max_time: float | None = None,
) -> Model:
    """ssvm-learn. C scales with the data if None; a list is chosen from, on dev if given."""
    settings = Settings(epsilon, solver, seed, threads or default_threads(), loss_scale)
    data = read(x, y, lengths=lengths, template=template)
    return _run(Plan(cs=_listed(C)), settings, Control(max_passes, max_time), data, None, None, dev)


def adapt(
    prior: Model | Path,
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    lengths: Sequence[int] | None = None,
    C: Numbers = None,
    epsilon: float = 0.1,
    solver: SolverName = "n-slack",
    method: Literal["prior", "pred", "lin-int", "all", "augment"] = "prior",
    source: Any = None,
    prior_scale: Numbers = None,
    seed_labels: bool | None = None,
    label_map: Mapping[str, str] | None = None,
    unknown_label: str | None = None,
    complete_types: Sequence[str] = (),
    dev: Any = None,
    seed: int = 0,
    threads: int | None = None,
    max_passes: int | None = None,
    max_time: float | None = None,
) -> Model:
    """ssvm-adapt, for linear priors. C is chosen by cross-validation if None."""
    prior = prior if isinstance(prior, Model) else load(prior)
    plan = Plan(
        method,
        _listed(C),
        True,
        _listed(prior_scale),
        seed_labels,
        (),
        label_map or {},
        unknown_label,
        complete_types,
    )
    settings = Settings(epsilon, solver, seed, threads or default_threads())
    data = read(x, y, lengths=lengths, like=prior)
    return _run(plan, settings, Control(max_passes, max_time), data, prior._model, source, dev)


def train_kernel(
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    kernel: Literal["linear", "polynomial", "rbf", "tanh", "spectrum"] | None = None,
    C: float | None = None,
    gamma: float | None = None,
    degree: int | None = None,
    scale: float | None = None,
    offset: float | None = None,
    kmer: int | None = None,
    prior: Model | Path | None = None,
    epsilon: float = 0.001,
    cache_mb: float = 40,
    threads: int | None = None,
) -> Model:
    """ssvm-kernel. Parameters left at None are those of the prior's kernel, or svm_learn's."""
    from .kernel_svm.training import KernelTask, choose_kernel, kmer_for
    from .solvers.smo import SmoSettings

    like = prior if prior is None or isinstance(prior, Model) else load(prior)
    source = like._model if like else None
    function = choose_kernel(
        source, kernel, kmer, {"gamma": gamma, "degree": degree, "scale": scale, "offset": offset}
    )
    data = read(x, y, like=like, kmer=kmer_for(function, kmer, source))._labelled()
    task, control = KernelTask.of(data, source, function), Control()
    settings = SmoSettings(function, epsilon, cache_mb, threads or default_threads())
    c = task.default_cs(function, False)[0] if C is None else C
    return _finished(control.run(lambda: task.fit(c, settings, control)).model)
