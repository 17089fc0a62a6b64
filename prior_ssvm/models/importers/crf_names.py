"""Checks a CRF's labels, templates and features, and spells them as our readers do."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from ..._native.names import Names
from ...data import limits
from ...data.dataset import Offsets
from ...data.schema import Schema
from ...data.structures import CHAIN
from ...features import templates
from ...system.errors import DataError, warn

_RECODING = "if the model is in another encoding, convert its text form to UTF-8, as with iconv"


def damaged(cause: str, path: str, line: int | None = None) -> DataError:
    return DataError(f"the model is cut off or damaged: {cause}", path, line)


def as_written(data: bytes) -> bytes:
    """Return a text model with the line ends that its program wrote."""
    line_end = rb"\r+\n" if b"\n" in data else rb"\r"
    data = re.sub(line_end, b"\n", data)

    # A name may end with a space, but the first line never does: there it shows padding.
    if re.match(rb".*[ \t]\n", data):
        return re.sub(rb"(?<![ \t])[ \t]+\n", b"\n", data)
    return data


def checked_labels(names: Sequence[bytes], path: str) -> list[str]:
    if not 0 < len(names) <= CHAIN.most_labels:
        raise damaged(f"it has {len(names):,} labels", path)

    labels = _decoded(names, "labels", path)
    if len(set(labels)) < len(labels) or not all(labels):
        raise damaged("a label is empty or repeated", path)
    return labels


def template_schema(lines: Sequence[bytes], first_line: int | None, path: str) -> Schema:
    """Return the schema for a template, which starts on `first_line` if the model is text.

    The peers do not record how many columns their data had, only how many they read.
    """
    numbered = enumerate(_decoded(lines, "templates", path), first_line or 0)
    try:
        template = templates.Template.parse(numbered, path)
        n_columns = max(templates.columns_read(template.lines), 1)
        checked = template.for_columns(min(n_columns, limits.COLUMNS))
    except DataError as error:
        raise DataError(error.cause, path, error.line if first_line else None) from None
    return Schema("columns", CHAIN, n_columns, checked, more_columns=True, folds=False)


def numbered_features(names: Sequence[bytes], may_be_cut: bool, path: str) -> tuple[Names, Offsets]:
    """Return the features as data will spell them, and the row of each name.

    `may_be_cut` says that the template takes parts of words, and so perhaps of characters.
    """
    texts = [name.decode(errors="backslashreplace") for name in names]
    whole = "\n".join([*texts, ""])
    if not may_be_cut:
        n_bad_bytes = whole.count("\\x") - b"\n".join(names).count(b"\\x")
        if n_bad_bytes:
            cause = f"{n_bad_bytes:,} bytes in feature names are not UTF-8, and match no data"
            warn(f"{cause}; {_RECODING}", path)
    if len(set(names)) < len(names):
        raise damaged("a feature is listed twice", path)

    if "\r\n" not in whole and unicodedata.is_normalized("NFC", whole):
        features = Names(texts)
        if len(features) == len(texts):
            return features, np.arange(len(texts))
    return _merged_spellings(texts)


def _merged_spellings(texts: list[str]) -> tuple[Names, Offsets]:
    """Number the normalised names. Where several become one, all but one get row −1.

    A name that was normal already is the one that stays.
    """
    normal = [_normalised(text) for text in texts]
    features = Names()
    rows = np.full(len(texts), -1)
    for i in sorted(range(len(texts)), key=lambda i: normal[i] != texts[i]):
        if features.get(normal[i]) < 0:
            rows[i] = features.add(normal[i])
    return features, rows


def _normalised(text: str) -> str:
    # The peers keep the carriage return of a Windows file, and our readers do not.
    return unicodedata.normalize("NFC", text.rstrip("\r"))


def _decoded(names: Sequence[bytes], what: str, path: str) -> list[str]:
    try:
        return [_normalised(name.decode()) for name in names]
    except UnicodeDecodeError:
        raise DataError(f"its {what} are not UTF-8; {_RECODING}", path) from None
