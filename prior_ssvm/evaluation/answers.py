"""Reads a classifier's answers where one may be missing, or be a set of labels."""

import csv
import json
import re
from collections.abc import Sequence

import numpy as np

from ..data.dataset import Dataset
from ..data.label_sets import SetNumbering, separator_in, split_labels
from ..data.sources import Lines, Records
from ..data.sources.records import Fields
from ..data.tools.label_studio import LabelStudio
from ..system.errors import DataError
from .metrics import SetTags, Tags

LEFT_OUT = "_"
_CSV_HEADER = r'.*,"?(predicted_)*label"?,"?(predicted_)*confidence"?'


def _answers(record: Fields) -> list[str] | None:
    """The classes in a record, as ssvm-classify writes it for itself or for a tool."""
    match record:
        case {"label": found} | {"options": _, "accept": found}:
            pass
        case {"data": dict(), "predictions": _} as task if "annotations" not in task:
            found = next(iter(LabelStudio([task]).read(task).answers.values()), None)
        case _:
            return None
    return [str(x) for x in (found if isinstance(found, list) else [found]) if x is not None]


def is_written_table(text: Lines | Records) -> bool:
    """Whether it is JSON or CSV as ssvm-classify writes them for classes."""
    if isinstance(text, Records):
        return any(_answers(x) is not None and "entities" not in x for x in text.head[:1])
    return bool(re.fullmatch(_CSV_HEADER, next(filter(None, text.head), "")))


def _json_cell(record: Fields, path: str, number: int, gold: Dataset) -> str:
    if (found := _answers(record)) is None:
        raise DataError('expected a JSON object with a "label"', path, number)
    return json.dumps(found) if gold.gold.ndim == 2 or len(found) > 1 else "".join(found)


def _cells(text: Lines | Records, path: str, gold: Dataset) -> list[str]:
    """An answer for each example. A blank line is one too."""
    if isinstance(text, Records):
        records = (pair for batch in text.batches() for pair in batch)
        cells = [_json_cell(x, path, number, gold) for number, x in records if x is not None]
    else:
        cells = [line for block in text.batches() for line in block.lines()]
        if is_written_table(text):
            rows = list(csv.reader(f"{line}\n" for line in cells))[1:]
            cells = [re.sub("^'(?=[-=+@])", "", row[-2]) for row in rows if len(row) > 1]
    if len(cells) != len(gold):
        raise DataError(f"{len(cells)} predictions, but {gold.path} has {len(gold)} examples", path)
    return cells


def read_classes(text: Lines | Records, path: str, gold: Dataset) -> Tags:
    places: dict[str, int] = {}
    ids = [places.setdefault(cell or LEFT_OUT, len(places)) for cell in _cells(text, path, gold)]
    return Tags.of(gold.labels, gold.gold, list(places), np.array(ids, np.int32), gold.bounds)


def read_sets(files: Sequence[tuple[Lines | Records, str]], gold: Dataset) -> list[Tags]:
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
