"""The step from tokens to features, for files and for Python objects alike."""

from dataclasses import replace

import numpy as np

from .._native.columns import number_cells
from .._native.names import Names
from ..data.dataset import Dataset, Offsets
from ..data.examples import Sparse
from ..data.schema import BIAS, INPUT_KINDS, Schema
from ..data.tokens import Tokens, Words
from ..system.errors import DataError, OptionError
from .expansion import TemplateExpander
from .templates import Template


def with_template(schema: Schema, template: Template | None) -> Schema:
    """Columns get the template that is given, else their model's, else the built-in one."""
    if schema.input != "columns" or (schema.template and template is None):
        return schema
    lines = (template or Template.read()).for_columns(schema.n_columns)
    if schema.template not in ((), lines):
        raise OptionError("--template differs from the model's own, which must be reused")
    return replace(schema, template=lines)


class Featuriser:
    """Numbers features by one table, to which it adds the new ones if grow is set."""

    def __init__(self, schema: Schema, features: Names, grow: bool) -> None:
        self._schema, self._features, self._grow = schema, features, grow
        self._expander = TemplateExpander(schema.template, features, grow)

    def apply(self, tokens: Tokens, bounds: Offsets) -> tuple[Sparse, Words | None]:
        if self._schema.input == "strings":
            from .kmers import count_kmers

            return count_kmers(tokens.cells(), self._schema.kmer, self._features, self._grow), None
        if self._schema.input == "documents":  # a "word" is a whole text; ngrams.py does the rest
            texts, starts = Names(), np.zeros(bounds[-1] + 1, np.int64)
            words = Words(texts, number_cells(tokens.text, tokens.columns[0], texts))
            return Sparse(starts, np.zeros(0, np.int32)), words
        return self._expander.expand(tokens, bounds)


def featurised(data: Dataset, tokens: Tokens, template: Template | None) -> Dataset:
    """Data that has no features yet, with those of its tokens."""
    schema = with_template(data.schema, template)
    (starts, ids, values), words = Featuriser(schema, data.features, True).apply(
        tokens, data.bounds
    )
    return replace(data, schema=schema, starts=starts, ids=ids, values=values, words=words)


def with_own_extractors(data: Dataset) -> Dataset:
    """For a whole data set that is read with no model in mind."""
    if data.schema.input != "documents":
        return data
    from .ngrams import with_ngrams

    return with_ngrams(data)


def completed(data: Dataset, like: Schema, grow: bool) -> Dataset:
    """With what that schema adds after the template. If grow is set, data.features grows."""
    if like.bias and not data.schema.bias:
        features = data.features
        bias = features.add(BIAS) if grow else features.get(BIAS)
        data = data.with_feature(bias if bias >= 0 else len(features))
        data = replace(data, schema=replace(data.schema, bias=True))
    for extractor in like.extractors:
        if extractor not in data.schema.extractors:
            schema = replace(data.schema, extractors=(*data.schema.extractors, extractor))
            data = replace(extractor.added_to(data, grow), schema=schema)
    return data


def with_bias(data: Dataset) -> Dataset:
    return conformed(data, replace(data.schema, bias=True))


def conformed(data: Dataset, like: Schema) -> Dataset:
    """Data made without a model in mind must have been made as the model's was."""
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
    if (own.bias or not like.bias) and all(each in own.extractors for each in like.extractors):
        return data
    return completed(replace(data, features=data.features.copy()), like, True)
