"""Reads gold and predicted labels: from conlleval's input, or from a pair of files."""

import re
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from ..data.blocks import display_name
from ..data.conllu_fields import pairs_in
from ..data.dataset import Dataset, Ids, Offsets
from ..data.formats.conllu import conllu_syntax
from ..data.formats.registry import detect_format
from ..data.formats.svmlight import class_number
from ..data.options import ReadOptions
from ..data.reader import Chunk, Reader
from ..data.schema import Schema
from ..data.sources import Lines, Records, Source
from ..data.sources.files import open_source
from ..data.sources.json_files import json_records
from ..data.structures import CHAIN, MULTICLASS, MULTILABEL
from ..data.tags.matching import are_io_tags, match_tags
from ..data.tags.schemes import Nested, possible_schemes
from ..data.tags.spelling import marks_entities, outside_label, spelt_tags
from ..data.tokens import Tokens
from ..system.errors import DataError, warn
from .answers import is_written_table, read_classes, read_sets
from .metrics import Tags
from .tag_columns import Columns, TagFile, open_predictions

_SCORE = r"-?(inf|[0-9]+\.[0-9]{6})"
_LABEL_LAST = ("conll", "csv", "inline", "paired", "jsonl")  # in the predictions for such a file


class Scored(NamedTuple):
    tags: Tags
    path: str
    lines: Offsets
    words: list[str] | None = None  # of each token, if they were asked for and the file has them


class Gold(NamedTuple):
    data: Dataset
    format: str
    words: list[str] | None
    nested: list[Nested]
    are_examples: bytearray  # by record, if it is JSON


def _refuse_scores(columns: Columns, path: str) -> None:
    for i, label in enumerate(columns.labels):
        if re.fullmatch(f"|{_SCORE}", label):
            if not (found := np.any([tags == i for tags in columns.tags], axis=0)).any():
                continue
            line = int(columns.lines[found.argmax()])
            raise DataError(
                f"expected a label, found {label!r}; cut any columns of scores", path, line
            )


def _used(labels: list[str], tags: Ids) -> list[str]:
    return [labels[i] for i in np.flatnonzero(np.bincount(tags))]


def _in_one_spelling(tags: Tags, path: str | None) -> Tags:
    """A model writes its own tags beside gold ones that may be spelt another way."""
    labels = list(tags.labels)
    own, wanted = _used(labels, tags.gold), _used(labels, tags.predicted)
    outsides = {outside_label(own), outside_label(wanted)} - {None}
    is_alike = (
        marks_entities(own) and spelt_tags(own).spelling[:3] == spelt_tags(wanted).spelling[:3]
    )
    is_io = marks_entities(own) and not marks_entities(wanted) and are_io_tags(wanted, own)
    is_alike = len(outsides) < 2 and (is_alike or len(own) == 1)
    if not is_io and (is_alike or not marks_entities(wanted)):
        return tags
    data = Dataset.without_features(Schema("columns", CHAIN), tags.bounds)
    data = replace(data, labels=tuple(labels), targets=tags.gold, path=path).without_unused_labels()
    predicted = Names(wanted).ids_of(Names(labels))[tags.predicted]
    data = match_tags(data, wanted, [*possible_schemes(wanted, predicted, tags.bounds), "io"][0])
    return Tags.of(data.labels, data.gold, wanted, predicted, tags.bounds)


def read_conlleval_input(
    path: str, options: ReadOptions, count_markers: bool, with_words: bool = False
) -> Scored:
    """The last column is the predicted label, and an earlier one the gold."""
    text, name = open_predictions(path, options), display_name(path)
    is_json = json_records(text, insists=False) is not None
    if is_json or detect_format(text, "columns") == "conllu":
        holder = "JSON" if is_json else "CoNLL-U"
        cause = f"{holder} holds one label; name the gold file with --gold"
        raise DataError(cause, name, text.opening.first_line)
    if is_written_table(text):
        cause = "its last column holds confidences; name the gold file with --gold"
        raise DataError(cause, name, text.opening.first_line)
    file = TagFile(path, text, options, count_markers)
    if sum(not re.fullmatch(_SCORE, "".join(x.cells[:1])) for x in file.columns) < 2:
        cause = "expected the gold and the predicted label as the last columns; or use --gold FILE"
        raise DataError(cause, name, text.opening.first_line)
    columns = file.read((file.gold_column(), len(file.columns) - 1), with_words)
    if "" in columns.labels and (outside := outside_label(columns.labels)):
        blank = columns.tags[0] == columns.labels.index("")
        if columns.labels.index(outside) not in columns.tags[0]:  # an empty cell is outside
            columns.tags[0][blank] = columns.labels.index(outside)
    _refuse_scores(columns, name)
    gold, predicted = columns.tags
    n_gold, n_predicted = (len(np.unique(tags)) for tags in columns.tags)
    if len(columns.labels) > MULTICLASS.most_labels or (
        n_gold > 3 * n_predicted + 10 and np.mean(gold == predicted) < 0.3
    ):
        raise DataError(
            "the last column but one holds no gold labels; name their file with --gold",
            name,
            int(columns.lines[0]),
        )
    tags = _in_one_spelling(Tags(columns.labels, gold, predicted, columns.bounds), name)
    return Scored(tags, name, columns.lines, columns.words)


def _read_labels(source: Source, options: ReadOptions, with_words: bool) -> Gold:
    reader = Reader(source, options, features=Names())
    words: list[str] = []

    def keep_words(chunk: Chunk) -> None:
        if isinstance(chunk.examples.content, Tokens):
            words.extend(chunk.examples.content.cells())

    data = reader.read(keep_words if with_words else None)
    return Gold(data, reader.format, words or None, reader.nested, reader.are_examples)


def _of_examples(text: Lines, gold: Gold) -> Lines | Records:
    """JSON output, which may be one array, answers even the records that the gold leaves out."""
    source = json_records(text, insists=False)
    if source is None:
        return text
    records = [(n, x) for batch in source.batches() for n, x in batch if x is not None]
    if len(records) == len(gold.are_examples):
        records = list(compress(records, gold.are_examples))
    return Records(source.path, records)


def _changed_field(gold: Lines, predicted: Lines, path: str) -> str | None:
    """The CoNLL-U field that a tagger filled in, if it left UPOS as it was."""
    syntax = conllu_syntax(gold.head)
    if conllu_syntax(predicted.head) != syntax:
        return None
    one, other = (syntax.split(text.opening, path, lenient=True) for text in (gold, predicted))
    changed = []
    for place, field in enumerate(syntax.headings):
        pairs = {
            (a, b) for a, b in zip(one.column(place), other.column(place), strict=False) if a != b
        }
        if field == "misc":
            items = ((pairs_in(a).items() ^ pairs_in(b).items()) for a, b in pairs)
            changed += sorted({f"misc:{key}" for each in items for key, _ in each})
        elif pairs:
            changed.append(field)
    if not changed or "upos" in changed or "form" in changed:
        return None
    if len(changed) > 1:
        raise DataError(
            f"it differs from the gold file in {', '.join(changed[:6])}, and not in upos; "
            "say which to score with --label-column",
            path,
        )
    warn(
        f"{changed[0]} is scored, as it alone differs from the gold file; see --label-column",
        path,
    )
    return changed[0]


def read_against_gold(
    gold_path: str, paths: list[str], options: ReadOptions, with_words: bool = False
) -> list[Scored]:
    gold_text, plain = open_source(gold_path, options), ReadOptions(encoding=options.encoding)
    texts = [open_predictions(path, plain) for path in paths]
    is_conllu = (
        isinstance(gold_text, Lines) and detect_format(gold_text, None, options.format) == "conllu"
    )
    if isinstance(gold_text, Lines) and is_conllu and not options.label_column:
        fields = (
            _changed_field(gold_text, x, display_name(p)) for x, p in zip(texts, paths, strict=True)
        )
        options = replace(options, label_column=next(filter(None, fields), None))
    gold = _read_labels(gold_text, options, with_words)
    answers = [_of_examples(text, gold) for text in texts]
    if gold.data.schema.structure is MULTILABEL:
        names = list(map(display_name, paths))
        sets = zip(read_sets(list(zip(answers, names, strict=True)), gold.data), names, strict=True)
        return [Scored(tags, name, np.zeros(0, np.int64), gold.words) for tags, name in sets]
    return [_read_predictions(*pair, gold, options) for pair in zip(paths, answers, strict=True)]


def _as_classes(spellings: list[str], gold: Dataset, path: str) -> list[str]:
    """Numbers in one spelling. If they are not all classes, they are svm_classify's decisions."""
    try:
        return [class_number(text) or text for text in spellings]
    except ValueError as error:
        if set(gold.labels) <= {"-1", "1"} and all(
            re.fullmatch(r"-?[0-9.]+(e[-+]?[0-9]+)?", text) for text in spellings
        ):
            return ["1" if float(text) > 0 else "-1" for text in spellings]
        raise DataError(str(error), path) from None


def _predicted_column(file: TagFile, gold: Gold) -> int:
    columns, data = file.columns, gold.data
    shares = [column.share_in(data.labels) for column in columns]
    if gold.format in _LABEL_LAST:
        is_last = (
            shares[-1] > 0.5
            or max(shares) <= 0.5
            or columns[-1].entity_types
            or columns[-1].holds_reals
        )
        return len(columns) - 1 if is_last else shares.index(max(shares))
    # crfsuite tag -r writes the gold label before its own.
    cells = columns[0].cells
    repeats_gold = cells == [data.labels[i] for i in data.gold[: len(cells)].tolist()]
    is_pair = len(columns) == 2 and not re.fullmatch(_SCORE, "".join(columns[1].cells[:1]))
    return int(gold.format == "crfsuite" and is_pair and (repeats_gold or shares[1] > 0.5))


def _read_predictions(path: str, text: Lines | Records, gold: Gold, options: ReadOptions) -> Scored:
    """Laid out as ssvm-classify writes them for that format, or a label a line."""
    name, data, plain = display_name(path), gold.data, ReadOptions(encoding=options.encoding)
    if data.schema.structure is MULTICLASS and is_written_table(text):
        return Scored(read_classes(text, name, data), name, np.zeros(0, np.int64), gold.words)
    if gold.format == "conllu" or isinstance(text, Records):
        field = options.label_column if gold.format == "conllu" else None
        for record in text.head[:1] if isinstance(text, Records) else ():
            # It may have passed gold fields on too.
            own = "label" if data.schema.input == "documents" else "entities"
            field = own if own in record else None
        found = _read_labels(text, replace(plain, label_column=field), False).data
        labels, predicted, lines = list(found.labels), found.gold, np.zeros(0, np.int64)
    else:
        is_spaced = gold.format not in _LABEL_LAST and any(" " in label for label in data.labels)
        file = TagFile(path, text, plain, tabs=is_spaced)
        columns = file.read((_predicted_column(file, gold),))
        labels, predicted, lines = columns.labels, columns.tags[0], columns.lines
        if data.schema.input == "indices":
            classes = Names()
            places = np.array([classes.add(x) for x in _as_classes(labels, data, name)], np.int32)
            labels, predicted = list(classes), places[predicted]
        else:
            _refuse_scores(columns, name)
            labels = [x if x in data.labels else x.removeprefix("__label__") for x in labels]
    if len(predicted) != data.n_tokens:
        raise DataError(
            f"{len(predicted)} predictions, but {data.path} has {data.n_tokens} labels", name
        )
    known, words = data.known(cut=False), gold.words and list(compress(gold.words, data.is_known))
    tags = Tags.of(known.labels, known.gold, labels, predicted[data.is_known], known.bounds)
    return Scored(_in_one_spelling(tags, data.path).with_nested(gold.nested), name, lines, words)


def check_paired(first: Scored, second: Scored) -> None:
    a, b = first.tags, second.tags
    if not np.array_equal(a.bounds, b.bounds):
        raise DataError(f"its sentences are not those of {first.path}", second.path)
    differs = Names(a.labels).ids_of(Names(b.labels))[b.gold] != a.gold
    if differs.any():
        raise DataError(
            f"the gold label differs from that in {first.path}",
            second.path,
            int(second.lines[differs.argmax()]),
        )
