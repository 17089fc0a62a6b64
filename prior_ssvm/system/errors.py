"""What the library raises and warns about. The commands print these without a traceback."""

import warnings


class DataError(ValueError):
    """Bad data or a bad model. It prints as `FILE:LINE: cause`, less what is not known."""

    def __init__(self, cause: str, path: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, path, line)
        self.cause, self.path, self.line = cause, path, line

    def __str__(self) -> str:
        return locate(self.cause, self.path, self.line)


class OptionError(ValueError):
    """Options that are out of range, or that do not go together."""


class DataWarning(UserWarning):
    """Input that was accepted, but that may not mean what its author thinks."""


def locate(cause: str, path: str | None, line: int | None) -> str:
    if path is None:
        return cause
    return f"{path}: {cause}" if line is None else f"{path}:{line}: {cause}"


def warn(cause: str, path: str | None = None, line: int | None = None) -> None:
    warnings.warn(locate(cause, path, line), DataWarning, stacklevel=2)
