"""Data, and the function that reads it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

import numpy as np

from ..data import in_memory
from ..data.as_files import as_file, listed
from ..data.checks import check_labels
from ..data.dataset import Dataset
from ..data.options import ReadOptions
from ..data.schema import Expected
from ..data.tags.schemes import Nested
from ..features.featuriser import conformed, featurised, with_own_extractors
from ..features.reader import FeatureReader
from ..features.templates import Template
from ..models.base import BaseModel
from ..system.errors import DataError, OptionError
from ..system.resources import default_threads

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
    _nested: Sequence[Nested] = ()  # gold entities that its tags cannot mark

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
            else self._shaped(data.schema.structure.named(data.targets, data.labels))
        )

    def _shaped(self, by_token: list[Any]) -> list[Any]:
        if self._nesting is None:
            return by_token
        ends = np.cumsum(self._nesting).tolist()
        return [
            by_token[end - length : end] for end, length in zip(ends, self._nesting, strict=True)
        ]

    def _labelled(self, cut: bool = True) -> Dataset:
        if self._dataset.targets is None:
            raise DataError("the data has no labels", self._dataset.path)
        return self._dataset.known(cut)


def read(
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    lengths: Sequence[int] | None = None,
    like: Trained | Expected | None = None,
    template: Path | None = None,
    format: str | None = None,
    structure: Literal["chain", "multiclass", "multilabel"] | None = None,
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
    options = ReadOptions.of(locals(), threads=default_threads())
    expected = like if like is None or isinstance(like, Expected) else like._model
    schema, parsed = (
        expected.schema if expected else None,
        None if template is None else Template.read(os.fspath(template)),
    )
    if isinstance(x, Data):
        if y is not None or lengths is not None or template is not None:
            raise OptionError("Data has its labels, lengths and features already")
        return replace(x, _dataset=conformed(x._dataset, schema)) if schema else x
    labels, file, sets = expected.labels if expected else (), None, None
    of_sets = (options.structure or (schema and schema.structure.name)) == "multilabel"
    if not (is_path := isinstance(x, str | os.PathLike)):
        x, y = listed(x), listed(y)
        if lengths is None and (sets := in_memory.label_sets(x, y, of_sets)) is not None:
            y, of_sets, options = sets, True, replace(options, structure="multilabel")
        if lengths is None and not kmer:
            file = as_file(x, y, schema.input if schema else None, labels, options.label_column)
    if not (is_path or file):
        data, tokens, nesting = in_memory.from_objects(
            x,
            None if of_sets else y,
            lengths,
            schema,
            first_index,
            options.kmer,
            of_sets or format == "documents",
        )
        data = in_memory.with_sets(data, sets) if of_sets else data
        data = featurised(data, tokens, parsed) if tokens else data
        data = replace(data, schema=replace(data.schema, scheme=scheme))
        if data.targets is not None:
            check_labels(data, {}, like is not None)
        return Data(conformed(data, schema) if schema else with_own_extractors(data), nesting)
    if file:
        label_column = file.label_column or options.label_column
        options = replace(options, label_column=label_column, header=file.header)
    elif y is not None or lengths is not None:
        raise OptionError("a file has its own labels and lengths")
    unknown = None if unknown_label is None else in_memory.label_text(unknown_label)
    reader = FeatureReader(
        file.name if file else os.fspath(x),
        options,
        schema,
        labels,
        needs_labels=False,
        unknown_label=unknown,
        blocks=file.blocks if file else None,
        template=parsed,
    )
    data = reader.read()
    return Data(data, data.schema.structure.nesting(data.bounds), reader.nested)
