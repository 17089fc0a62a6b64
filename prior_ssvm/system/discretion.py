"""Keeps a text that is being redacted out of warnings and errors, which end up in logs."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .errors import DataError

# A message gives users' text as its repr, or after "found". A field's name is in double quotes.
_BEFORE_QUOTATION = r"""(?:"\w+"|(?<=\w)'s\b|(?!\bfound\b)[^'"\[{])*"""


def unquoted(message: str) -> str:
    """Return a message up to the first place where it may quote the input."""
    found = re.match(_BEFORE_QUOTATION, message)
    assert found
    if found.end() == len(message):
        return message
    return f"{found[0].rstrip(' ,:(')} … (the rest may quote the text, which is being redacted)"


def discreet(error: DataError) -> DataError:
    return DataError(unquoted(error.cause), error.path, error.line)


@contextmanager
def without_quotations(path: str) -> Iterator[None]:
    """Cut short the errors, and the warnings about lines of this file, where they quote it."""
    show = warnings.showwarning
    about_a_line = re.compile(rf"({re.escape(path)}:\d+: )(.*)", re.DOTALL)

    def show_discreetly(message: Warning | str, *arguments: Any, **more: Any) -> None:
        if found := about_a_line.match(str(message)):
            message = found[1] + unquoted(found[2])
        show(message, *arguments, **more)

    warnings.showwarning = show_discreetly
    try:
        yield
    except DataError as error:
        if error.path != path:
            raise
        raise discreet(error) from None
    finally:
        warnings.showwarning = show
