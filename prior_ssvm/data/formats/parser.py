"""What the parsers of all formats have in common."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from ..._native import prediction_text
from ..._native.names import Names
from ...system.errors import DataError
from ..blocks import Block
from ..dataset import Flags, Ids, Offsets, Reals
from ..reading import Reading
from ..schema import Schema
from ..tags.schemes import Nested
from ..tokens import Tokens

if TYPE_CHECKING:
    from ..tokeniser import Passages


class Echo(NamedTuple):
    """A column file's own text, for predictions to be written into."""

    block: Block
    separator: str
    markers: Offsets  # lines of the block that mark documents


class Sparse(NamedTuple):
    """A row of numbered features for each token."""

    starts: Offsets
    ids: Ids  # −1 for features that a model lacks
    values: Reals | None = None


@dataclass
class Rows:
    """A block's tokens, in whole sequences."""

    content: Tokens | Sparse  # text to make features from, or the features that the file lists
    opens: Flags  # set at the first token of a sequence
    lines: Offsets  # in the file
    label_names: Names = field(default_factory=Names)  # as spelt in this block
    labels: Ids | None = None  # into label_names; −1 where a line has none
    costs: Reals | None = None  # by token
    echo: Echo | None = None
    passages: "Passages | None" = None  # the running text that the tokens lie in
    nested: list[Nested] = field(default_factory=list)
    table: tuple[Sequence[str], Iterable[Sequence[str]]] | None = None  # headings and rows


class Predictions(NamedTuple):
    """What to write for each token of some Rows."""

    names: Names
    labels: Ids  # [token, rank], into names; −1 where there is none
    scores: Reals  # [token, any number of columns]


class Parser:
    """One format. The constructor settles the schema from the file's first lines."""

    INPUT: ClassVar[str]  # a key of INPUT_KINDS
    WRITES_CLASS_SCORES: ClassVar[bool] = True
    SEPARATOR: ClassVar[str] = " "  # of the predictions; a tab where a class may hold spaces

    schema: Schema
    title_lines = 0  # to be skipped
    has_plain_header = False  # the last of those lines, which then needs no notice
    gap: str | None = None  # the label of a token that nobody labelled, if the format has one

    def __init__(self, reading: Reading) -> None:
        self.reading = reading

    @classmethod
    def input_for(cls, model: Schema | None) -> str:
        """The kind of input that this format gives such a model."""
        return cls.INPUT

    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        """lines are the file's first, less blank ones and comments. expected_input, a model's
        kind of input, may settle only what they leave open."""
        raise NotImplementedError

    @classmethod
    def recognises_head(cls, head: list[str], lines: list[str], expected_input: str | None) -> bool:
        """For formats that are also told by their blank lines or comments."""
        return cls.recognises(lines, expected_input)

    def describe(self) -> str | None:
        """What each column or field was taken for."""
        return None

    def may_be_title(self, line: str) -> bool:
        """Whether a faulty first line might be no data at all."""
        return not any(sign in line for sign in "\t{@")

    def write(self, rows: Rows, predictions: Predictions) -> bytes:
        """By default, a line for each token."""
        return prediction_text.own_lines(*predictions, None, ord(self.SEPARATOR))

    def parse(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        raise NotImplementedError

    def canonical_label(self, spelling: str) -> str:
        """The label that a spelling stands for. Raises ValueError with the cause if none."""
        return spelling.strip()

    def check_labels(self, n_labels: int, line: int) -> None:
        """Refuses so many labels if they must be a misreading."""

    def refuse_first(self, faulty: Flags, lines: Offsets, cause: str, remedy: str = "") -> None:
        if faulty.any():
            raise DataError(cause, self.reading.path, int(lines[np.argmax(faulty)]), remedy=remedy)
