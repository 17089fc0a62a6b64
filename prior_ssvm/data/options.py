"""How to read a file."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ..system.errors import OptionError
from .blocks import check_encoding


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The user's word on how to read a file. None leaves it to the content or the model."""

    format: str | None = None
    structure: str | None = None
    encoding: str | None = None
    label_column: str | None = None  # a number from 1 or from −1, a CoNLL-U field, or "none"
    skip_lines: int = 0
    kmer: int = 0  # set if strings are expected
    threads: int = 1

    @classmethod
    def of(cls, options: Mapping[str, Any], **more: Any) -> "ReadOptions":
        """From flags or keywords by name. Those that are None, or no field, are passed over."""
        given = {**options, **more}
        return cls(**{f.name: given[f.name] for f in fields(cls) if given.get(f.name) is not None})

    def __post_init__(self) -> None:
        if self.structure not in (None, "chain", "multiclass"):
            raise OptionError("the structure must be chain or multiclass")
        object.__setattr__(self, "encoding", check_encoding(self.encoding))
        if self.label_column is not None:
            object.__setattr__(self, "label_column", str(self.label_column))
