"""Reads a classifier's answers where one may be missing, or be a set of labels."""

import csv
import json
import re
from collections.abc import Sequence

import numpy as np

from ..data.data_files import Text
from ..data.dataset import Dataset
from ..data.label_sets import SetNumbering, separator_in, split_labels
from ..data.tools.label_studio import LabelStudio
from ..data.tools.lines import sample_objects
from ..system.errors import DataError
from .metrics import SetTags, Tags

LEFT_OUT = "_"
_CSV_HEADER = r'.*,"?(predicted_)*label"?,"?(predicted_)*confidence"?'


def _answers(line: str) -> list[str] | None:
    """The classes in a line of JSON, as ssvm-classify writes it for itself or for a tool."""
    match sample_objects([line]):
        case [{"label": found}] | [{"options": _, "accept": found}]:
            pass
        case [{"data": dict(), "predictions": _} as task] if "annotations" not in task:
            found = next(iter(LabelStudio([task], ()).read(task).answers.values()), None)
        case _:
            return None
    return [str(x) for x in (found if isinstance(found, list) else [found]) if x is not None]


def is_written_table(text: Text) -> bool:
    """Whether it is JSON or CSV as ssvm-classify writes them for classes."""
    first = next(filter(None, text.head), "")
    is_json = _answers(first) is not None and '"entities":' not in first
    return is_json or bool(re.fullmatch(_CSV_HEADER, first))


def _json_cell(line: str, path: str, number: int, gold: Dataset) -> str:
    if (found := _answers(line)) is None:
        raise DataError('expected a JSON object with a "label"', path, number)
    return json.dumps(found) if gold.gold.ndim == 2 or len(found) > 1 else "".join(found)


def _cells(text: Text, path: str, gold: Dataset) -> list[str]:
    """An answer for each example. A blank line is one too."""
    cells = [line for block in text.blocks for line in block.lines()]
    if sample_objects(text.head[:2]):
        lines = enumerate(cells, text.opening.first_line)
        cells = [_json_cell(line, path, number, gold) for number, line in lines if line.strip()]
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
