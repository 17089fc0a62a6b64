"""What is known of a file before it is parsed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .._native.names import Names
from .blocks import Block
from .options import ReadOptions
from .schema import Schema
from .structures import STRUCTURES, Structure


def share(lines: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(1 for line in lines if test(line)) / max(1, len(lines))


@dataclass
class Reading:
    """What a parser is given."""

    path: str
    format: str
    head: list[str]  # the file's first lines
    opening: Block  # those, and as many more as were read with them
    options: ReadOptions
    model_schema: Schema | None
    model_labels: tuple[str, ...]
    needs_labels: bool
    unknown_label: str | None  # a spelling to leave as it is
    features: Names
    grow: bool  # whether new features join the table
    # For a caller who expects an answer to each line of JSON, though it be no example:
    keeps_left_out: bool = False
    keeps_blank_lines: bool = False
    are_examples: bytearray = field(default_factory=bytearray)  # by JSON record read so far

    @property
    def is_for_tagging(self) -> bool:
        """Tell whether a model is to answer the examples, so that no label may shape them."""
        return self.model_schema is not None and not self.grow and not self.needs_labels

    @property
    def first_line(self) -> int:
        return self.opening.first_line

    @property
    def wanted_structure(self) -> Structure | None:
        """The one that the options ask for, or else the model's."""
        model = self.model_schema
        return STRUCTURES.get(self.options.structure or "", model.structure if model else None)

    def structure(self, default: Structure) -> Structure:
        return STRUCTURES.get(self.options.structure or "", default)
