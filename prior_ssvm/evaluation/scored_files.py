"""Reads a file whose columns have both the gold and the predicted labels, as conlleval does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Ids, Offsets
from ..data.formats.registry import detect_format
from ..data.options import ReadOptions
from ..data.schema import Schema
from ..data.sources import Lines
from ..data.sources.json_files import json_records
from ..data.structures import CHAIN, MULTICLASS
from ..data.tags.matching import are_io_tags, match_tags
from ..data.tags.schemes import possible_schemes
from ..data.tags.spelling import marks_entities, outside_label, spelt_tags
from ..data.tags.twins import respelt, tag_twins_in, tell_of_twins
from ..system.errors import DataError
from .answers import is_written_table
from .leaks import Leaks
from .metrics import Tags
from .tag_columns import Columns, TagFile, holds_scores, open_predictions, refuse_scores


class Scored(NamedTuple):
    """One system's predictions, beside the gold labels."""

    tags: Tags
    path: str
    words: list[str] | None = None  # of each token, if they were asked for and the file has them
    gold_lines: Offsets | None = None  # of each token, if the gold labels are in this file
    leaks: Leaks | None = None  # if the gold entities are spans of text


def read_conlleval_input(
    path: str, options: ReadOptions, count_markers: bool, with_words: bool = False
) -> Scored:
    """Take the last column for the predicted label, and an earlier one for the gold."""
    text = open_predictions(path, options)
    _refuse_other_formats(text)
    file = TagFile(text, options, count_markers)
    if sum(not holds_scores(column) for column in file.columns) < 2:
        cause = "expected the gold and the predicted label as the last columns; or use --gold FILE"
        raise DataError(cause, text.path, text.first_line)

    columns = file.read((file.gold_column(), len(file.columns) - 1), with_words)
    _fill_empty_gold_cells(columns)
    refuse_scores(columns, text.path)
    if _gold_is_words(columns):
        cause = "the last column but one holds no gold labels; name their file with --gold"
        raise DataError(cause, text.path, int(columns.lines[0]))

    gold, predicted = columns.tags
    tags = in_one_spelling(Tags(columns.labels, gold, predicted, columns.bounds), text.path)
    return Scored(tags, text.path, columns.words, columns.lines)


def _refuse_other_formats(text: Lines) -> None:
    if json_records(text, insists=False) is not None:
        cause = "JSON holds one label"
    elif detect_format(text, "columns") == "conllu":
        cause = "CoNLL-U holds one label"
    elif is_written_table(text):
        cause = "its last column holds confidences"
    else:
        return
    raise DataError(f"{cause}; name the gold file with --gold", text.path, text.first_line)


def _fill_empty_gold_cells(columns: Columns) -> None:
    """Take an empty cell for the outside label, in a column that never spells that out."""
    outside = outside_label(columns.labels)
    if outside is None or "" not in columns.labels:
        return
    gold = columns.tags[0]
    if columns.labels.index(outside) not in gold:
        gold[gold == columns.labels.index("")] = columns.labels.index(outside)


def _gold_is_words(columns: Columns) -> bool:
    if len(columns.labels) > MULTICLASS.most_labels:
        return True
    gold, predicted = columns.tags
    has_many_more = len(np.unique(gold)) > 3 * len(np.unique(predicted)) + 10
    return has_many_more and bool(np.mean(gold == predicted) < 0.3)


def in_one_spelling(tags: Tags, path: str | None) -> Tags:
    """Respell the gold tags, if the model wrote its own in another way."""
    tags = _without_twins(tags, path)
    wanted = _used(tags.labels, tags.predicted)
    if not _are_spelt_apart(_used(tags.labels, tags.gold), wanted):
        return tags

    predicted = Names(wanted).ids_of(Names(tags.labels))[tags.predicted]
    schemes = possible_schemes(wanted, predicted, tags.bounds)
    gold = Dataset.without_features(Schema("columns", CHAIN), tags.bounds)
    gold = replace(gold, labels=tuple(tags.labels), targets=tags.gold, path=path)
    gold = match_tags(gold.without_unused_labels(), wanted, schemes[0] if schemes else "io")
    return Tags.of(gold.labels, gold.gold, wanted, predicted, tags.bounds)


def _without_twins(tags: Tags, path: str | None) -> Tags:
    counts = np.bincount(tags.gold, minlength=len(tags.labels)).tolist()
    gold = {label: count for label, count in zip(tags.labels, counts, strict=True) if count}
    predicted = _used(tags.labels, tags.predicted)
    twins = tag_twins_in(gold, predicted)
    if not twins:
        return tags

    tell_of_twins(twins, path)
    labels = Names()
    places = np.array([labels.add(name) for name in respelt(tags.labels, twins)], np.int32)
    return Tags(list(labels), places[tags.gold], places[tags.predicted], tags.bounds)


def _used(labels: Sequence[str], tags: Ids) -> list[str]:
    return [labels[i] for i in np.flatnonzero(np.bincount(tags)).tolist()]


def _are_spelt_apart(gold: list[str], predicted: list[str]) -> bool:
    if not marks_entities(predicted):
        return marks_entities(gold) and are_io_tags(predicted, gold)
    if len({outside_label(gold), outside_label(predicted)} - {None}) > 1:
        return True
    if len(gold) == 1:
        return False
    if not marks_entities(gold):
        return True
    return spelt_tags(gold).spelling[:3] != spelt_tags(predicted).spelling[:3]


def check_paired(first: Scored, second: Scored) -> None:
    """Refuse two systems' files unless they have the same sentences and gold labels."""
    one = first.tags
    other = second.tags
    if not np.array_equal(one.bounds, other.bounds):
        raise DataError(f"its sentences are not those of {first.path}", second.path)

    differs = Names(one.labels).ids_of(Names(other.labels))[other.gold] != one.gold
    if differs.any():
        line = None if second.gold_lines is None else int(second.gold_lines[differs.argmax()])
        raise DataError(f"the gold label differs from that in {first.path}", second.path, line)
