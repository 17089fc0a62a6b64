"""fastText's lines, in which any word with the prefix is a class.

__label__bad __label__food Slow and cold
"""

import csv
import re
from collections.abc import Sequence
from functools import partial

from .lines import Lines
from .records import Fields, LineRecords, Records

_PREFIX = "__label__"
_LABEL = re.compile(rf"(?<!\S){_PREFIX}(\S+?),?(?!\S)\s*")
# A cell of a CSV file may have the prefix too.
_LINE = re.compile(rf'\s*"?{_PREFIX}[^\s,;"]+(,{_PREFIX}[^\s,;"]+)*,?\s|.*\s{_PREFIX}\S+\s*$')


def fasttext_records(lines: Lines, model_labels: Sequence[str]) -> Records | None:
    """Return the file's records, or None if it is in another format."""
    filled = [line for line in lines.head[:50] if line.strip()]
    n_labelled = sum(1 for line in filled if _PREFIX in line and _LINE.match(line))
    if 2 * n_labelled <= len(filled):
        return None

    # The classes lose their prefix, unless the model's have it.
    keeps_prefix = any(label.startswith(_PREFIX) for label in model_labels)
    return LineRecords(lines, partial(_record, prefix=_PREFIX if keeps_prefix else ""))


def _record(line: str, prefix: str) -> Fields:
    if line.startswith(f'"{_PREFIX}'):  # doccano writes these lines as CSV, with its comments last
        try:
            line = ",".join(next(csv.reader([line])))
        except csv.Error as error:
            raise ValueError(f"the quoting of this line is broken ({error})") from None

    line = line.partition(" __comment__")[0]
    # Classes may be glued together, with no space before the next prefix.
    parts = [part.rstrip(",") for word in _LABEL.findall(line) for part in word.split(_PREFIX)]
    labels = [prefix + part for part in parts if part]
    return {"text": _LABEL.sub("", line).strip(), "label": labels or None}
