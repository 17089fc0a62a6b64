"""The description of a model's input, which the model file records."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .conventions import Conventions
from .structures import Structure

BIAS = "<bias>"
# What a column is for. Only the word and the features reach the template.
ROLES = ("word", "feature", "label", "counter", "sentence", "offsets", "filler", "ignored")
INPUT_KINDS = {
    "indices": "numbered features (SVM-light)",
    "attributes": "named features (CRFsuite)",
    "columns": "columns of text (CoNLL)",
    "strings": "strings (FASTA)",
    "documents": "whole texts (documents)",
}


@dataclass(frozen=True)
class Schema:
    """What a model needs of its input, and how that input becomes features."""

    input: str  # a key of INPUT_KINDS
    structure: Structure
    n_columns: int = 0  # without the label
    template: tuple[str, ...] = ()  # its lines, with any wildcard column filled in
    label_column: int | None = None  # of column files, from 1; None for the last
    conllu_label: int | None = None  # the same for CoNLL-U; None for UPOS
    kmer: int = 0
    bias: bool = False  # every token has the constant feature BIAS
    extractors: tuple[Any, ...] = ()  # of features/extractors.py, applied in order after the rest
    more_columns: bool = False  # n_columns counts only the first ones, which the template reads
    folds: bool = True  # features see curly quotes, wide letters and emoji in their plain forms
    joiner: str = field(default="=", compare=False)  # of a key and its value, in a dict of features
    # How a file was laid out. Other files for the same model may differ in these.
    roles: tuple[str, ...] = ()  # of each column, if any is neither a feature nor the label
    headings: tuple[str, ...] = ()  # their names, if they had any
    label_field: str | None = None  # misc:KEY, or a field that CoNLL-U Plus adds
    label_separator: str | None = None  # of a set's labels, if the user gave one
    scheme: str | None = field(default=None, compare=False)  # of the tags, if the user named it
    conventions: Conventions | None = field(default=None, compare=False)  # to tokenise text by
    is_cut_by_conventions: bool = field(default=False, compare=False)  # as data, from raw text

    def plain(self) -> "Schema":
        """Return the schema without what is added after the template."""
        return replace(self, bias=False, extractors=())


class Expected(NamedTuple):
    """What a file is read for: the features that it must get, and the labels already known."""

    schema: Schema
    labels: tuple[str, ...]
