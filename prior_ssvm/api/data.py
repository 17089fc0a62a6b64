"""Data, and the function that reads it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Protocol

import numpy as np

from ..adaptation.common_input import common_input
from ..data import in_memory
from ..data.checks import check_labels
from ..data.dataset import Dataset, offsets_of
from ..data.examples import Matches
from ..data.hidden_sets import hidden_sets
from ..data.objects import listed, open_objects
from ..data.options import ReadOptions
from ..data.reader import Chunk
from ..data.rules import Rule
from ..data.schema import Schema
from ..data.sources import Records, Source
from ..data.sources.frames import has_only_empty_rows, is_frame
from ..data.sources.records import KeptRecords
from ..data.structures import MULTICLASS, STRUCTURES
from ..data.token_spans import TokenSpans
from ..features.featuriser import conformed, featurised, with_own_extractors
from ..features.reader import FeatureReader
from ..features.templates import Template
from ..inference.predictor import matcher_for
from ..models.base import BaseModel
from ..system.errors import DataError, OptionError, gathered_warnings, ignored_warnings
from ..system.resources import default_threads
from .rows import Rows

Path = str | os.PathLike[str]


class Trained(Protocol):
    """A Model."""

    @property
    def _model(self) -> BaseModel: ...


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """Examples ready for training or prediction. read() makes one."""

    _dataset: Dataset
    _nesting: Sequence[int] | None  # the lengths of the lists to return results in
    _spans: TokenSpans | None = None  # the gold entities, if they were given by offsets
    _matches: Matches | None = None  # if it was read for a model with rules
    _rows: Rows | None = None  # if each of them must get an answer
    _uncut: "_Reread | None" = None  # if its gold spans have moved any token or sentence
    _restructured: "_Reread | None" = None  # if its records would make a joint or nested model
    _nested: Dataset | None = None  # if its columns of tags would make a nested model
    _is_multiclass: bool = False  # by the user's word, whatever its classes look like
    _rules: Sequence[Rule] = ()  # that those matches are of

    def __len__(self) -> int:
        return len(self._dataset)

    def __repr__(self) -> str:
        return f"<Data of {len(self)} examples, {self._dataset.n_tokens} tokens>"

    @property
    def y(self) -> list[Any] | None:
        """Return the gold labels, shaped as predictions are, or None."""
        answerable = self._answerable
        data = answerable._dataset
        if data.targets is None:
            return None
        return answerable._shaped(data.schema.structure.named(data.targets, data.labels))

    @property
    def _answerable(self) -> "Data":
        """Return the data with its texts cut as a model gets them, whatever their labels are."""
        if self._uncut is None:
            return self
        with ignored_warnings():  # The first reading gave them.
            return self._uncut.data

    @property
    def _answer_lengths(self) -> Sequence[int] | None:
        if self._rows and self._nesting is not None:
            return self._rows.nesting(self._dataset.bounds)
        return self._nesting

    def _matches_of(self, rules: Sequence[Rule]) -> Matches | None:
        """Return where these rules matched the texts, if those were searched as they were read."""
        return self._matches if rules == self._rules else None

    def _shaped(self, by_token: list[Any]) -> list[Any]:
        answers = self._rows.filled(by_token) if self._rows else by_token
        lengths = self._answer_lengths
        if lengths is None:
            return answers
        offsets = offsets_of(np.array(lengths, np.int64)).tolist()
        return [answers[first:end] for first, end in pairwise(offsets)]

    def _unshaped(self, shaped: Iterable[Any], item: str) -> list[Any]:
        """Undo _shaped(). item is what a message calls each."""
        lengths = self._answer_lengths
        flat = list(shaped) if lengths is None else in_memory.flattened(shaped, lengths, item)
        return self._rows.unfilled(flat) if self._rows else flat

    def _by_row(self, by_token: np.ndarray) -> np.ndarray:
        return self._rows.filled_matrix(by_token) if self._rows else by_token

    def _labelled(self, cut: bool = True) -> Dataset:
        if self._dataset.targets is None:
            raise DataError("the data has no labels", self._dataset.path)
        return self._dataset.known(cut)


@gathered_warnings()
def read(
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    lengths: Sequence[int] | None = None,
    like: Trained | None = None,
    template: Path | None = None,
    format: str | None = None,
    structure: Literal["chain", "multiclass", "multilabel", "joint", "nested"] | None = None,
    encoding: str | None = None,
    label_column: int | str | None = None,
    label_separator: str | None = None,
    word_column: int | str | None = None,
    ignore_columns: int | str | Sequence[int | str] | None = None,
    sentence_column: int | str | None = None,
    split_sentences: bool = False,
    scheme: str | None = None,
    skip_lines: int = 0,
    first_index: int = 1,
    kmer: int | None = None,
    unknown_label: str | int | None = None,
) -> Data:
    """Read a file, or take examples from memory. The other functions call this for you.

    x is one of:
      - a path to a file of any format that the commands read;
      - a list of sentences, whose tokens are words, tuples of columns or dicts of features;
      - a list of dicts, one for each example;
      - a matrix or a list of rows, whose column 0 is SVM-light's feature first_index;
      - a list of strings, if kmer is given;
      - a list of texts, with a class or a list of (start, end, label) spans for each in y;
      - a list of records, as JSON lines would hold them: what Model.tag gives, or spaCy's pairs;
      - a pandas DataFrame, which is read as a table.
    For multi-label data, y has a list of labels for each example, or is a matrix of 0 and 1.
    lengths groups a matrix or a flat list into sequences. y is shaped like x.
    like is the model that the data is meant for, whose template is then used.
    unknown_label may stand among a file's numbered labels, for tokens that nobody labelled.
    """
    exact_labels = True  # Training and scoring merge twins, when they know the model's spelling.
    options = ReadOptions.of(locals(), learns_tokeniser=True, threads=default_threads())
    expected = None if like is None else like._model
    request = _Request(
        replace(options, matcher=matcher_for(expected)) if expected else options,
        expected.schema if expected else None,
        expected.labels if expected else (),
        None if template is None else Template.read(os.fspath(template)),
        None if unknown_label is None else in_memory.label_text(unknown_label),
        first_index,
    )
    return replace(request.read(x, y, lengths), _is_multiclass=structure == MULTICLASS.name)


def read_to_train(
    x: Any,
    y: Iterable[Any] | None,
    lengths: Sequence[int] | None,
    priors: Sequence[object],
    options: ReadOptions,
    template: Path | None,
    unknown_label: str | None,
) -> Dataset:
    """Read the examples that a model is to learn, with the features of its priors."""
    structure = options.structure
    if isinstance(x, Data):
        if x._restructured and options.chooses_structure:
            x = x._restructured.data
        elif x._nested is not None and options.chooses_structure and structure is None:
            x = replace(x, _dataset=x._nested)
        structure = structure or x._dataset.schema.structure.name
        if structure != x._dataset.schema.structure.name:
            raise OptionError("Data has its structure already; give structure to read()")

    expected = common_input(priors, structure)
    request = _Request(
        options,
        expected.schema if expected else None,
        expected.labels if expected else (),
        None if template is None else Template.read(os.fspath(template)),
        unknown_label,
    )
    data = request.read(x, y, lengths)
    dataset = data._labelled()
    is_multiclass = data._is_multiclass or options.structure == MULTICLASS.name
    if not is_multiclass and (error := hidden_sets(dataset, request.labels)):
        raise error
    return dataset


def read_beside(
    x: Any, y: Iterable[Any] | None, target: Dataset, unknown_label: str | None, is_scored: bool
) -> Dataset:
    """Read labelled examples with a target's features. Those to be scored are cut blind."""
    options = ReadOptions(exact_labels=True, threads=default_threads())  # The run merges twins.
    request = _Request(
        options, target.schema, target.labels, unknown_label=unknown_label, is_blind=is_scored
    )
    return request.read(x, y, None)._labelled()


def read_to_answer(x: Any, lengths: Sequence[int] | None, model: BaseModel) -> Data:
    """Read x so that every row or record gets an answer, whatever its own labels are."""
    if is_frame(x) and has_only_empty_rows(x):
        return _without_examples(len(x), model)

    is_text = model.schema.input in ("columns", "documents")
    label_column = "none" if is_text and not isinstance(x, str | os.PathLike) else None
    options = ReadOptions(
        label_column=label_column, matcher=matcher_for(model), threads=default_threads()
    )
    return _Request.for_model(model, options, "answer").read(x, None, lengths)


def _without_examples(n_rows: int, model: BaseModel) -> Data:
    """Return data that gives each row an empty answer."""
    bounds = np.zeros(1, np.int64)
    dataset = replace(Dataset.without_features(model.schema, bounds), features=model.features)
    structure = model.schema.structure
    rows = Rows(n_rows, bounds[:0], are_texts=structure.is_sequence)
    return Data(dataset, structure.nesting(bounds), _rows=rows)


def read_to_score(
    x: Any, y: Iterable[Any] | None, lengths: Sequence[int] | None, model: BaseModel
) -> Data:
    """Read x with its labels, but cut its texts without sight of them."""
    uncut = x._uncut if isinstance(x, Data) and y is None and lengths is None else None
    options = uncut.request.options if uncut else ReadOptions(threads=default_threads())
    options = replace(options, matcher=matcher_for(model))
    request = _Request.for_model(model, options, "score")
    return replace(uncut, request=request).data if uncut else request.read(x, y, lengths)


@dataclass(frozen=True)
class _Request:
    """How to read, apart from what. schema and labels are those of a model."""

    options: ReadOptions
    schema: Schema | None
    labels: tuple[str, ...]
    template: Template | None = None
    unknown_label: str | None = None
    first_index: int = 1
    purpose: Literal["any", "score", "answer"] = "any"
    is_blind: bool = False  # whether texts are cut without sight of their labels, as to be scored
    expands: bool = True  # whether a template's features are listed, or just the cells kept

    @classmethod
    def for_model(
        cls, model: BaseModel, options: ReadOptions, purpose: Literal["score", "answer"]
    ) -> "_Request":
        """Ask for data that only this model will see."""
        expands = not model.scores_by_word
        return cls(options, model.schema, model.labels, purpose=purpose, expands=expands)

    def read(self, x: Any, y: Iterable[Any] | None, lengths: Sequence[int] | None) -> Data:
        if isinstance(x, Data):
            if y is not None or lengths is not None or self.template is not None:
                raise OptionError("Data has its labels, lengths and features already")
            data = x if self.purpose == "any" else x._answerable
            if self.schema is None:
                return data
            return replace(data, _dataset=conformed(data._dataset, self.schema))

        if isinstance(x, str | os.PathLike):
            if y is not None or lengths is not None:
                raise OptionError("a file has its own labels and lengths")
            return self.read_source(os.fspath(x))
        return self._read_objects(listed(x), None if y is None else listed(y), lengths)

    def _read_objects(self, x: Any, y: Any, lengths: Sequence[int] | None) -> Data:
        options = self.options
        wanted = self.schema.structure if self.schema else None
        wanted = STRUCTURES.get(options.structure or "", wanted)
        has_sets = wanted is not None and wanted.has_label_sets
        if lengths is None and (sets := in_memory.label_sets(x, y, has_sets)) is not None:
            y = sets
            has_sets = True
            options = replace(options, structure="multilabel")

        if lengths is None and not options.kmer:
            opened = open_objects(x, y, self.schema, self.labels, options.label_column)
            if opened:
                options = replace(options, label_column=opened.label_column or options.label_column)
                return replace(self, options=options).read_source(opened.source, n_rows=len(x))
        return self._read_plain_objects(x, y, lengths, has_sets)

    def _read_plain_objects(
        self, x: Any, y: Any, lengths: Sequence[int] | None, has_sets: bool
    ) -> Data:
        options = self.options
        data, tokens, nesting = in_memory.from_objects(
            x,
            None if has_sets else y,
            lengths,
            self.schema,
            self.first_index,
            options.kmer,
            as_documents=has_sets or options.format == "documents",
        )
        if has_sets:
            data = in_memory.with_sets(data, y if lengths is None else None)
        if tokens:
            data = featurised(data, tokens, self.template, self.expands)

        data = replace(data, schema=replace(data.schema, scheme=options.scheme))
        if data.targets is not None:
            check_labels(data, {}, self.schema is not None)
        wanted = STRUCTURES.get(options.structure or "", data.schema.structure)
        if wanted.has_own_search and self.purpose == "any":
            from ..data.span_answers import from_tags

            data = from_tags(data, wanted)
        data = conformed(data, self.schema) if self.schema else with_own_extractors(data)
        return Data(data, nesting)

    def read_source(self, source: str | Source, n_rows: int | None = None) -> Data:
        """Read a path, or a source made of that many rows or records."""
        reader = FeatureReader(
            source,
            self.options,
            self.schema,
            self.labels,
            needs_labels=False,
            unknown_label=self.unknown_label,
            for_tagging=self.is_blind or self.purpose != "any",
            keeps_labels=self.purpose != "answer",
            template=self.template,
            expands=self.expands,
        )
        is_by_row = n_rows is not None and self.purpose == "answer"
        token_lines = []
        matches: list[tuple[int, Matches | None]] = []  # with each batch's number of tokens

        def observe(chunk: Chunk) -> None:
            examples = chunk.examples
            matches.append((examples.n_tokens, examples.matches))
            if is_by_row:
                token_lines.append(examples.token_lines)

        records = reader.parser.source
        may_read_again = reader.parser.has_more_than_tags and self.purpose == "any"
        if may_read_again and isinstance(records, Records):
            records.kept = []

        dataset = reader.read(observe)
        nesting = dataset.schema.structure.nesting(dataset.bounds)
        data = Data(dataset, nesting, reader.spans, Matches.joined(matches))
        if self.options.matcher:
            data = replace(data, _rules=self.options.matcher.rules)
        if n_rows is not None and is_by_row:
            are_texts = reader.format in ("jsonl", "paired")
            return replace(data, _rows=Rows(n_rows, np.concatenate(token_lines) - 1, are_texts))

        return self._with_other_readings(data, reader) if may_read_again else data

    def _with_other_readings(self, data: Data, reader: FeatureReader) -> Data:
        """Add what the data would be if it were cut blind, or could choose its structure."""
        records = reader.parser.source
        is_flat = not data._dataset.schema.structure.has_own_search
        may_choose = reader.suggested_structure and is_flat and self.options.structure is None
        if not isinstance(records, Records):
            return replace(data, _nested=reader.as_nested(data._dataset)) if may_choose else data

        options = replace(self.options, format="jsonl")
        if reader.is_recut or options.learns_tokeniser:
            blind = replace(options, learns_tokeniser=False)
            uncut = replace(self, options=blind, purpose="score")
            data = replace(data, _uncut=_Reread(uncut, records.spare()))
        if may_choose:
            choosing = replace(self, options=replace(options, chooses_structure=True))
            data = replace(data, _restructured=_Reread(choosing, records.spare()))
        return data


@dataclass
class _Reread:
    """Records that were read in one way, to be read in another if that is needed."""

    request: _Request
    source: KeptRecords

    @cached_property
    def data(self) -> Data:
        return self.request.read_source(self.source.opened())
