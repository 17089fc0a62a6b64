"""Keeps a text that is being redacted out of warnings and errors, which end up in logs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import DataError, censor_warnings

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
    censor_warnings(path, unquoted)
    try:
        yield
    except DataError as error:
        if error.path != path:
            raise
        raise discreet(error) from None
