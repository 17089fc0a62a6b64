"""What the parsers of all formats have in common."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from ...system.errors import DataError
from ..blocks import Block
from ..dataset import Flags, Offsets
from ..examples import Examples
from ..reading import Reading
from ..schema import Schema


class Parser:
    """One format. The constructor settles the schema from the file's first lines."""

    INPUT: ClassVar[str]  # a key of INPUT_KINDS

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

    def parse(self, blocks: Iterator[Block]) -> Iterator[Examples]:
        raise NotImplementedError

    def canonical_label(self, spelling: str) -> str:
        """The label that a spelling stands for. Raises ValueError with the cause if none."""
        return spelling.strip()

    def check_labels(self, n_labels: int, line: int) -> None:
        """Refuses so many labels if they must be a misreading."""

    def refuse_first(self, faulty: Flags, lines: Offsets, cause: str, remedy: str = "") -> None:
        if faulty.any():
            raise DataError(cause, self.reading.path, int(lines[np.argmax(faulty)]), remedy=remedy)
