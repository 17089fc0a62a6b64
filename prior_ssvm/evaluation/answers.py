"""Reads a classifier's answers where one may be missing, or be a set of labels.

`are_examples` flags the gold file's records that have labels. An answer to another is passed over.
"""

import re
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..data import limits
from ..data.dataset import Dataset, Flags
from ..data.headings import is_heading
from ..data.label_sets import SetNumbering, separator_in, split_labels
from ..data.sources import Lines, Records
from ..data.sources.dialect import Dialect
from ..data.sources.records import Fields
from ..data.tags.twins import merge_twins
from ..data.tools.label_studio import LabelStudio
from ..system.errors import DataError
from .metrics import LEFT_OUT, SetTags, Tags

_LABEL_HEADING = "(predicted[_ ])*label"
_CONFIDENCE_HEADING = "(predicted[_ ])*confidence"
_BEFORE_FORMULA = r"(?:^|(?<=[;\t]))'(?=[-=+@＝＋－＠])"  # the apostrophe that CSV output adds

_Answer = str | list[str]  # a cell or a line as it stands, or the classes in a record


class _Header(NamedTuple):
    """That of CSV output, which a spreadsheet may have saved again in its own way."""

    line: int
    dialect: Dialect
    label_column: int


def is_written_table(text: Lines | Records) -> bool:
    """Tell whether it is JSON or CSV as ssvm-classify writes them for classes."""
    if isinstance(text, Records):
        return any(_classes_in(x) is not None and "entities" not in x for x in text.head[:1])
    return _find_header(text) is not None


def read_classes(text: Lines | Records, gold: Dataset, are_examples: bytearray) -> Tags:
    """Read one class for each example. Where there is none, it is LEFT_OUT."""
    places: dict[str, int] = {}
    ids = []
    for answer in _answers(text, gold, are_examples):
        label = answer if isinstance(answer, str) else ", ".join(answer)
        ids.append(places.setdefault(label or LEFT_OUT, len(places)))
    gold = merge_twins(gold, list(places))
    return Tags.of(gold.labels, gold.gold, list(places), np.array(ids, np.int32), gold.bounds)


def read_sets(
    files: Sequence[Lines | Records], gold: Dataset, are_examples: bytearray
) -> list[Tags]:
    """Read each file's sets, all on one list of labels so that they can be compared."""
    by_file = []
    for text in files:
        answers = _answers(text, gold, are_examples)
        cells = [answer for answer in answers if isinstance(answer, str)]
        separator = separator_in(cells, gold.schema, gold.labels)
        sets = [split_labels(x, separator) if isinstance(x, str) else x for x in answers]
        by_file.append([[label.strip() for label in each if label.strip()] for each in sets])

    gold = merge_twins(gold, sorted({label for sets in by_file for own in sets for label in own}))
    numbering = SetNumbering(gold.path, is_held=False)
    numbering.labels = {label: k for k, label in enumerate(gold.labels)}
    found = [numbering.flags(sets, np.arange(len(gold))) for sets in by_file]

    labels = list(numbering.labels)
    truth = _widened(gold.gold, len(labels))
    return [SetTags.of_flags(labels, truth, _widened(flags, len(labels))) for flags in found]


def _widened(flags: Flags, n_labels: int) -> Flags:
    return np.pad(flags, ((0, 0), (0, n_labels - flags.shape[1])))


def _answers(text: Lines | Records, gold: Dataset, are_examples: bytearray) -> Sequence[_Answer]:
    """Return an answer for each example."""
    answers: Sequence[_Answer] = _in_records(text) if isinstance(text, Records) else _in_lines(text)
    if len(answers) == len(are_examples):
        answers = list(compress(answers, are_examples))
    if len(answers) != len(gold):
        cause = f"{len(answers)} predictions, but {gold.path} has {len(gold)} examples"
        raise DataError(cause, text.path)
    return answers


def _in_lines(text: Lines) -> list[str]:
    """Return each line, even a blank one, or each row's cell of labels."""
    header = _find_header(text)
    if header is None:
        return [line for block in text.batches() for line in block.lines()]

    labels = []
    for rows in header.dialect.rows(text.batches(), text.path):
        for line, cells in rows:
            if cells and line > header.line:
                label = header.dialect.fitted((line, cells), text.path)[header.label_column]
                labels.append(re.sub(_BEFORE_FORMULA, "", label.strip()))
    return labels


def _find_header(text: Lines) -> _Header | None:
    for separator in ",;\t":
        for line, cells in Dialect(separator).sample(
            text.head[: limits.TITLE_LINES], text.first_line
        ):
            column = _label_column(cells)
            if column is not None:
                return _Header(line, Dialect(separator, width=len(cells)), column)
    return None


def _label_column(headings: list[str]) -> int | None:
    """Return the column of predicted labels, if these are the headings of CSV output."""
    labels = [n for n, x in enumerate(headings) if is_heading(x, _LABEL_HEADING)]
    confidences = [n for n, x in enumerate(headings) if is_heading(x, _CONFIDENCE_HEADING)]
    if len(headings) < 3 or not (labels and confidences) or "prediction" in headings:
        return None  # "prediction" is the heading that the format of columns adds.

    as_written = confidences[-1] - 1
    if as_written == labels[-1] == len(headings) - 2:
        return as_written
    return max(labels, key=lambda n: len(headings[n].strip()))


def _in_records(records: Records) -> list[list[str]]:
    answers = []
    for batch in records.batches():
        for number, record in batch:
            if record is None:
                continue
            classes = _classes_in(record)
            if classes is None:
                raise DataError('expected a JSON object with a "label"', records.path, number)
            answers.append(classes)
    return answers


def _classes_in(record: Fields) -> list[str] | None:
    """Return the classes in a record, as ssvm-classify writes it for itself or for a tool."""
    match record:
        case {"label": found} | {"options": _, "accept": found}:
            pass
        case {"data": dict(), "predictions": _} as task if "annotations" not in task:
            found = next(iter(LabelStudio([task]).read(task).answers.values()), None)
        case _:
            return None
    classes = found if isinstance(found, list) else [found]
    return [str(each) for each in classes if each is not None]
