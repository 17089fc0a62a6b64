"""How to read a file."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ..system.errors import OptionError
from .blocks import check_encoding
from .structures import STRUCTURES
from .tags.schemes import SCHEMES


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The user's word on how to read a file. None leaves it to the content or the model."""

    format: str | None = None
    structure: str | None = None
    chooses_structure: bool = False  # whether the data may make itself joint or nested
    learns_tokeniser: bool = False  # whether spans may change how their texts are cut
    matcher: Any = None  # a RuleMatcher, whose matches decide where tokens end
    encoding: str | None = None
    # A column is a number from 1 or from −1, or its name in a header.
    label_column: str | None = None  # or misc:KEY, or "none"
    label_separator: str | None = None  # of a set's labels, in one cell
    word_column: str | None = None
    sentence_column: str | None = None  # or "none"
    ignore_columns: str | None = None  # separated by commas, or "none"
    split_sentences: bool = False
    scheme: str | None = None
    exact_labels: bool = False  # whether twins stay apart
    template: object = None  # it names columns by place, so none is moved or left out unasked
    skip_lines: int = 0
    kmer: int = 0  # set if strings are expected
    threads: int = 1

    @classmethod
    def of(cls, options: Mapping[str, Any], **more: Any) -> "ReadOptions":
        """Take flags or keywords by name, and pass over those that are None or no field."""
        given = {**options, **more}
        names = [field.name for field in fields(cls)]
        return cls(**{name: given[name] for name in names if given.get(name) is not None})

    @property
    def ignored(self) -> set[str]:
        return {choice.strip() for choice in (self.ignore_columns or "").split(",")} - {""}

    def __post_init__(self) -> None:
        if self.structure not in (None, *STRUCTURES):
            raise OptionError(f"the structure must be one of {', '.join(STRUCTURES)}")
        if self.scheme not in (None, *SCHEMES):
            raise OptionError(f"the scheme must be one of {', '.join(SCHEMES)}")
        self._set("encoding", check_encoding(self.encoding))

        if self.label_separator is not None:
            if not self.label_separator.isprintable() or not self.label_separator:
                raise OptionError("--label-separator must be printable text, such as | or a comma")
            if self.structure not in (None, "multilabel"):
                raise OptionError(f"--label-separator is for multilabel data, not {self.structure}")
            self._set("structure", "multilabel")

        # Python may give a column as a number, and several as a list.
        for name in ("label_column", "word_column", "sentence_column", "ignore_columns"):
            given = getattr(self, name)
            if given is not None:
                choices = given if isinstance(given, list | tuple) else [given]
                self._set(name, ",".join(map(str, choices)) or "none")

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)
