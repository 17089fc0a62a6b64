"""The step from tokens to features, for files and for Python objects alike."""

from dataclasses import replace

import numpy as np

from .._native.columns import number_cells
from .._native.names import Names
from ..data.dataset import Dataset, Ids, Offsets
from ..data.examples import Sparse
from ..data.schema import BIAS, INPUT_KINDS, Schema
from ..data.structures import JOINT
from ..data.tokens import Tokens, Words
from ..system.errors import DataError, OptionError
from .expansion import TemplateExpander
from .templates import Template

_NO_IDS = np.zeros(0, np.int32)


def with_template(schema: Schema, template: Template | None) -> Schema:
    """Give columns the template that is named, else their model's, else the built-in one."""
    if schema.input != "columns" or (schema.template and template is None):
        return schema
    lines = (template or Template.read()).for_columns(schema.n_columns)
    if schema.template not in ((), lines):
        raise OptionError("--template differs from the model's own, which must be reused")
    return replace(schema, template=lines)


class Featuriser:
    """Numbers features by one table, to which it adds the new ones if grow is set."""

    def __init__(self, schema: Schema, features: Names, grow: bool) -> None:
        self._schema = schema
        self._features = features
        self._grow = grow
        self._expander = TemplateExpander(schema, features, grow)

    def apply(self, tokens: Tokens, bounds: Offsets) -> tuple[Sparse, Words | None]:
        if self._schema.input == "strings":
            from .kmers import count_kmers

            return count_kmers(tokens.cells(), self._schema.kmer, self._features, self._grow), None
        if self._schema.input == "documents":  # a "word" is a whole text; ngrams.py does the rest
            starts = np.zeros(bounds[-1] + 1, np.int64)
            return Sparse(starts, _NO_IDS), _words_of(tokens)
        return self._expander.expand(tokens, bounds)


class CellKeeper:
    """Stands in for a Featuriser where a model will score the cells word by word."""

    def __init__(self) -> None:
        self._vocabulary = Names()
        self._batches: list[Ids] = []  # each is [column, token]

    def apply(self, tokens: Tokens, bounds: Offsets) -> tuple[Sparse, Words]:
        cells = [number_cells(tokens.text, spans, self._vocabulary) for spans in tokens.columns]
        self._batches.append(np.stack(cells))
        starts = np.zeros(bounds[-1] + 1, np.int64)
        return Sparse(starts, _NO_IDS), Words(self._vocabulary, cells[0])

    def cells(self) -> Tokens:
        """Return the cells of all the batches, in a text that holds each once."""
        text, offsets = self._vocabulary.packed()
        if len(text) >= 1 << 31:
            raise DataError("over 2 GiB of distinct words; tag a part of them at a time")
        spans = np.column_stack([offsets[:-1], offsets[1:]]).astype(np.int32)
        return Tokens(text, [spans[ids] for ids in np.hstack(self._batches)])


def featurised(
    data: Dataset, tokens: Tokens, template: Template | None, expands: bool = True
) -> Dataset:
    """Give data that has no features yet those of its tokens, or else just their cells."""
    schema = with_template(data.schema, template)
    if not expands:
        return replace(data, schema=schema, words=_words_of(tokens), unexpanded=tokens)

    featuriser = Featuriser(schema, data.features, True)
    (starts, ids, values), words = featuriser.apply(tokens, data.bounds)
    return replace(data, schema=schema, starts=starts, ids=ids, values=values, words=words)


def unexpanded(
    tokens: Tokens, bounds: Offsets, schema: Schema, features: Names, path: str | None = None
) -> Dataset:
    """Return data that keeps its cells, for a model that scores them word by word."""
    starts = np.zeros(bounds[-1] + 1, np.int64)
    return Dataset(schema, features, starts, _NO_IDS, None, bounds, path=path, unexpanded=tokens)


def expanded(data: Dataset) -> Dataset:
    """Return the data with its template's features listed first. Its table of features grows."""
    if data.unexpanded is None:
        return data
    expander = TemplateExpander(data.schema, data.features, True)
    own, words = expander.expand(data.unexpanded, data.bounds)

    places = np.repeat(data.starts[:-1], np.diff(own.starts))
    return replace(
        data,
        starts=data.starts + own.starts,
        ids=np.insert(data.ids, places, own.ids),
        values=None if data.values is None else np.insert(data.values, places, 1),
        words=words,
        unexpanded=None,
    )


def _words_of(tokens: Tokens) -> Words:
    vocabulary = Names()
    return Words(vocabulary, number_cells(tokens.text, tokens.columns[0], vocabulary))


def with_own_extractors(data: Dataset) -> Dataset:
    """Finish a whole data set that was read with no model in mind."""
    if data.schema.structure is JOINT:
        from .slot_words import with_joint_features

        return with_joint_features(data)
    if data.schema.input != "documents":
        return data
    from .ngrams import with_ngrams

    return with_ngrams(data)


def completed(data: Dataset, like: Schema, grow: bool) -> Dataset:
    """Add what that schema adds after the template. If grow is set, data.features grows."""
    if like.bias and not data.schema.bias:
        features = data.features
        bias = features.add(BIAS) if grow else features.get(BIAS)
        data = data.with_feature(bias if bias >= 0 else len(features))
        data = replace(data, schema=replace(data.schema, bias=True))

    for extractor in like.extractors:
        if extractor not in data.schema.extractors:
            if data.words is None and data.unexpanded is not None:
                data = replace(data, words=_words_of(data.unexpanded))
            schema = replace(data.schema, extractors=(*data.schema.extractors, extractor))
            data = replace(extractor.added_to(data, grow), schema=schema)
    return data


def with_bias(data: Dataset) -> Dataset:
    return conformed(data, replace(data.schema, bias=True))


def conformed(data: Dataset, like: Schema) -> Dataset:
    """Check that data was made as a model's was, and add what the model has besides."""
    own = data.schema
    if (own.input, own.structure) != (like.input, like.structure):
        raise DataError(
            f"this is {own.structure} data of {INPUT_KINDS[own.input]}, but the model reads "
            f"{like.structure} data of {INPUT_KINDS[like.input]}",
            data.path,
        )
    if (own.n_columns, own.template, own.kmer) != (like.n_columns, like.template, like.kmer):
        raise DataError(
            "its features were not made as the model's are; read it with like=model", data.path
        )
    if own.folds != like.folds:
        from .refolding import refolded

        data = refolded(data, like.folds)
        own = data.schema
    if (own.bias or not like.bias) and all(each in own.extractors for each in like.extractors):
        return data
    return completed(replace(data, features=data.features.copy()), like, True)
