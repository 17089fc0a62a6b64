"""What the library raises and warns about. The commands print these without a traceback."""

import warnings
from collections.abc import Sequence


class DataError(ValueError):
    """Bad data or a bad model. It prints as `FILE:LINE: cause; remedy`, less what is not known."""

    def __init__(
        self, cause: str, path: str | None = None, line: int | None = None, *, remedy: str = ""
    ) -> None:
        if remedy:
            cause = f"{cause}; {remedy}"
        super().__init__(cause, path, line)
        self.cause = cause
        self.path = path
        self.line = line
        self.remedy = remedy

    def __str__(self) -> str:
        return locate(self.cause, self.path, self.line)


class EncodingError(DataError):
    """Bytes that are no text in the file's encoding."""


class OutOfTime(DataError):
    """A time limit that left too little for a model."""


class OptionError(ValueError):
    """Options that are out of range, or that do not go together."""


class DataWarning(UserWarning):
    """Input that was accepted, but that may not mean what its author thinks."""


def locate(cause: str, path: str | None, line: int | None) -> str:
    if path is None:
        return cause
    return f"{path}: {cause}" if line is None else f"{path}:{line}: {cause}"


def listed(names: Sequence[str], most: int = 8) -> str:
    """Join the first few names, and count the rest."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def warn(cause: str, path: str | None = None, line: int | None = None) -> None:
    warnings.warn(locate(cause, path, line), DataWarning, stacklevel=2)
