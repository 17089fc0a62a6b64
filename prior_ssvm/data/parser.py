"""What the parsers of all formats have in common."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._kernels.names import Names
from ..errors import DataError
from .dataset import Flags, Ids, Offsets, Reals, Schema
from .source import Block
from .template import Template

FORMATS = {
    "svmlight": "indices",
    "crfsuite": "attributes",
    "conll": "columns",
    "conllu": "columns",
    "strings": "strings",
    "fasta": "strings",
}


@dataclass(frozen=True)
class ReadOptions:
    """The user's word on how to read a file. None leaves it to the content or the model."""

    format: str | None = None
    structure: str | None = None
    encoding: str | None = None
    label_column: str | None = None  # a number from 1 or from −1, a CoNLL-U field, or "none"
    skip_lines: int = 0
    template: Template | None = None
    kmer: int = 0  # set if strings are expected
    threads: int = 1


class Echo(NamedTuple):
    """A column file's own text, for predictions to be written into."""

    block: Block
    separator: str
    field: int  # the one to fill, from 0; −1 to append
    markers: Offsets  # lines of the block that mark documents


@dataclass
class Rows:
    """A block's tokens, in whole sequences."""

    starts: Offsets
    ids: Ids  # −1 for features that a model lacks
    values: Reals | None
    opens: Flags  # set at the first token of a sequence
    lines: Offsets  # in the file
    label_names: Names = field(default_factory=Names)  # as spelt in this block
    labels: Ids | None = None  # into label_names; −1 where a line has none
    costs: Reals | None = None  # by token
    echo: Echo | None = None


@dataclass
class Request:
    """What a parser is given."""

    path: str
    format: str
    head: list[str]  # the file's first lines
    first_line: int
    options: ReadOptions
    model_schema: Schema | None
    model_labels: tuple[str, ...]
    needs_labels: bool
    unknown_label: str | None  # a spelling to leave as it is
    features: Names
    grow: bool  # whether new features join the table

    def structure(self, default: str) -> str:
        return self.options.structure or default


class Parser:
    """One format. The constructor settles the schema from the file's first lines."""

    schema: Schema
    title_lines = 0  # to be skipped

    def __init__(self, request: Request) -> None:
        self.request = request

    def parse(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        raise NotImplementedError

    def canonical_label(self, spelling: str) -> str:
        """The label that a spelling stands for. Raises ValueError with the cause if none."""
        return spelling.strip()

    def diagnose_labels(self, n_labels: int) -> str | None:
        """Why so many labels must be a misreading, if they must."""
        return None

    def refuse_first(self, faulty: Flags, lines: Offsets, cause: str) -> None:
        if faulty.any():
            raise DataError(cause, self.request.path, int(lines[np.argmax(faulty)]))
