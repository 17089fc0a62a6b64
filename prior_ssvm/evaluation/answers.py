"""Reads a classifier's answers where one may be missing, or be a set of labels."""

import csv
import json
import re
from collections.abc import Sequence

import numpy as np

from ..data.data_files import Text
from ..data.dataset import Dataset
from ..data.label_sets import SetNumbering, separator_in, split_labels
from ..system.errors import DataError
from .metrics import SetTags, Tags

LEFT_OUT = "_"
_CSV_HEADER = r'.*,"?(predicted_)*label"?,"?(predicted_)*confidence"?'


def is_written_table(text: Text) -> bool:
    """Whether it is JSON lines or CSV as ssvm-classify writes them for classes."""
    first = text.head[0]
    is_json = first.startswith("{") and '"label":' in first and '"entities":' not in first
    return is_json or bool(re.fullmatch(_CSV_HEADER, first))


def _json_label(line: str, path: str, number: int) -> str:
    try:
        label = json.loads(line)["label"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise DataError('expected a JSON object with a "label"', path, number) from None
    return json.dumps(label) if isinstance(label, list) else "" if label is None else str(label)


def _cells(text: Text, path: str, gold: Dataset) -> list[str]:
    """An answer for each example. A blank line is one too."""
    cells = [line for block in text.blocks for line in block.lines()]
    if is_written_table(text) and cells[0].startswith("{"):
        lines = enumerate(cells, text.opening.first_line)
        cells = [_json_label(line, path, number) for number, line in lines if line.strip()]
    elif is_written_table(text):
        rows = list(csv.reader(f"{line}\n" for line in cells))[1:]
        cells = [re.sub("^'(?=[-=+@])", "", row[-2]) for row in rows if len(row) > 1]
    if len(cells) != len(gold):
        raise DataError(f"{len(cells)} predictions, but {gold.path} has {len(gold)} examples", path)
    return cells


def read_classes(text: Text, path: str, gold: Dataset) -> Tags:
    places: dict[str, int] = {}
    ids = [places.setdefault(cell or LEFT_OUT, len(places)) for cell in _cells(text, path, gold)]
    return Tags.of(gold.labels, gold.gold, list(places), np.array(ids, np.int32), gold.bounds)


def read_sets(files: Sequence[tuple[Text, str]], gold: Dataset) -> list[Tags]:
    """All on one list of labels, so that they can be compared."""
    examples, found = np.arange(len(gold)), []
    numbering = SetNumbering(gold.path, is_held=False)
    numbering.labels = {label: k for k, label in enumerate(gold.labels)}
    for text, path in files:
        cells = _cells(text, path, gold)
        separator = separator_in(cells, gold.schema, gold.labels)
        sets = (split_labels(cell, separator) for cell in cells)
        found.append(numbering.flags(([x.strip() for x in each] for each in sets), examples))
    labels = list(numbering.labels)
    truth, *answers = (
        np.pad(x, ((0, 0), (0, len(labels) - x.shape[1]))) for x in (gold.gold, *found)
    )
    return [SetTags.of_flags(labels, truth, each) for each in answers]
