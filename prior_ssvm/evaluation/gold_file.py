"""Reads predictions beside the data file that has their gold labels."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from ..data.conllu_fields import pairs_in
from ..data.dataset import Dataset, Ids, offsets_of
from ..data.examples import Examples, Fields, Labels
from ..data.formats.conllu import conllu_syntax
from ..data.formats.registry import detect_format
from ..data.formats.svmlight import class_number
from ..data.hidden_sets import hidden_sets
from ..data.options import ReadOptions
from ..data.reader import Chunk, Reader
from ..data.sources import Lines, Records, Source
from ..data.sources.files import open_source
from ..data.sources.json_files import json_records, sample_objects
from ..data.structures import CHAIN, STRUCTURES
from ..data.token_spans import TokenSpans
from ..data.tokens import Tokens
from ..data.tools.tool import objects_in
from ..system.errors import DataError, warn
from .answers import is_written_table, read_classes, read_sets
from .leaks import Leaks
from .metrics import LEFT_OUT, Tags
from .other_tokens import as_records
from .scored_files import Scored, in_one_spelling
from .tag_columns import TagFile, holds_scores, open_predictions, refuse_scores

_LABEL_LAST = ("conll", "csv", "inline", "paired", "jsonl")  # in the predictions for such a file


class _Text(NamedTuple):
    n_tokens: int
    label: str  # its class, which is empty if it has none
    record: Fields


class _Labelled(NamedTuple):
    data: Dataset
    format: str
    words: list[str] | None
    spans: TokenSpans | None
    are_examples: bytearray  # by record, if it is JSON
    texts: list[_Text]  # those that have tokens, if the file has records of sequences
    with_spans: list[Examples]  # its batches, if it has spans


class _Predicted(NamedTuple):
    labels: Sequence[str]
    tags: Ids
    spans: TokenSpans | None = None
    texts: Sequence[_Text] = ()


def read_against_gold(
    gold_path: str, paths: list[str], options: ReadOptions, with_words: bool = False
) -> list[Scored]:
    """Read each file of predictions. The options describe the gold file."""
    if options.structure and STRUCTURES[options.structure].has_own_search:
        options = replace(options, structure=None)  # Every span and class is scored anyway.
    gold_source = open_source(gold_path, options)
    texts = [open_predictions(path, ReadOptions(encoding=options.encoding)) for path in paths]
    if not (options.structure or options.format) and any(map(_holds_entities, texts)):
        options = replace(options, structure=CHAIN.name)  # A table may have a class beside them.
    if isinstance(gold_source, Lines):
        options = _with_conllu_field(options, gold_source, texts)

    gold = _read_labels(gold_source, options, with_words)
    if options.structure is None and (error := hidden_sets(gold.data)):
        raise error

    files = [_of_examples(text, gold) for text in texts]
    if gold.data.schema.structure.has_label_sets:
        sets = read_sets(files, gold.data, gold.are_examples)
        return [Scored(tags, x.path, gold.words) for tags, x in zip(sets, files, strict=True)]
    return [_scored(file, gold, options) for file in files]


def _holds_entities(text: Lines) -> bool:
    records = sample_objects(text.head[:200])
    return any(objects_in(record.get("entities")) for record in records)


def _read_labels(source: Source, options: ReadOptions, with_words: bool) -> _Labelled:
    reader = Reader(source, replace(options, exact_labels=True), features=Names())
    words: list[str] = []
    texts: list[_Text] = []
    with_spans: list[Examples] = []

    def observe(chunk: Chunk) -> None:
        examples = chunk.examples
        if examples.spans is not None:
            with_spans.append(examples)
        if with_words and isinstance(examples.content, Tokens):
            words.extend(examples.content.cells())
        if examples.records and examples.tags is not None:
            classes = examples.classes.spellings() if examples.classes else [""] * len(examples)
            rows = zip(np.diff(examples.firsts).tolist(), classes, examples.records, strict=True)
            texts.extend(_Text(*row) for row in rows if row[0])

    data = reader.read(observe)
    spans = reader.spans
    if spans and set(spans.names) <= set(data.labels):  # Each span is one token with its tag.
        spans = None
    are_examples = reader.are_examples
    return _Labelled(data, reader.format, words or None, spans, are_examples, texts, with_spans)


def _of_examples(text: Lines, gold: _Labelled) -> Lines | Records:
    """Return JSON as records, less the answers to those that the gold file leaves out."""
    source = json_records(text, insists=False)
    if source is None:
        return text
    records = [(n, x) for batch in source.batches() for n, x in batch if x is not None]
    if len(records) == len(gold.are_examples):
        records = list(compress(records, gold.are_examples))
    return Records(source.path, records)


def _with_conllu_field(options: ReadOptions, gold: Lines, texts: list[Lines]) -> ReadOptions:
    """Score the field of CoNLL-U that a tagger filled in, if it left UPOS as it was."""
    if options.label_column or detect_format(gold, None, options.format) != "conllu":
        return options

    for text in texts:
        changed = _changed_fields(gold, text)
        if not changed or "upos" in changed or "form" in changed:
            continue
        if len(changed) > 1:
            cause = f"it differs from the gold file in {', '.join(changed[:6])}, and not in upos"
            raise DataError(cause, text.path, remedy="say which to score with --label-column")
        notice = f"{changed[0]} is scored, as it alone differs from the gold file"
        warn(f"{notice}; see --label-column", text.path)
        return replace(options, label_column=changed[0])
    return options


def _changed_fields(gold: Lines, predicted: Lines) -> list[str]:
    """Return the fields, and the keys of MISC, in which the files' first lines differ."""
    syntax = conllu_syntax(gold.head)
    if conllu_syntax(predicted.head) != syntax:
        return []
    one = syntax.split(gold.opening, predicted.path, lenient=True)
    other = syntax.split(predicted.opening, predicted.path, lenient=True)

    changed = []
    for place, field in enumerate(syntax.headings):
        cells = zip(one.column(place), other.column(place), strict=False)
        pairs = {(a, b) for a, b in cells if a != b}
        if field == "misc":
            keys = {key for a, b in pairs for key, _ in pairs_in(a).items() ^ pairs_in(b).items()}
            changed += [f"misc:{key}" for key in sorted(keys)]
        elif pairs:
            changed.append(field)
    return changed


def _scored(file: Lines | Records, gold: _Labelled, options: ReadOptions) -> Scored:
    """Read predictions as ssvm-classify lays them out for that format, or a label a line."""
    data = gold.data
    if not data.schema.structure.is_sequence and is_written_table(file):
        return Scored(read_classes(file, data, gold.are_examples), file.path, gold.words)

    if isinstance(file, Records) or gold.format == "conllu":
        found = _as_data(file, gold, options)
    else:
        found = _in_columns(file, gold)
    if len(found.tags) != data.n_tokens:
        cause = f"{len(found.tags)} predictions, but {data.path} has {data.n_tokens} labels"
        raise DataError(cause, file.path)

    known = data.known(cut=False)
    tags = Tags.of(known.labels, known.gold, found.labels, found.tags[data.is_known], known.bounds)
    tags = in_one_spelling(tags, data.path)
    if data.unknown is None:  # Otherwise the tags lack some of the tokens that spans count.
        tags = _with_classes(tags.with_spans(gold.spans, found.spans), gold.texts, found.texts)
    words = None if gold.words is None else list(compress(gold.words, data.is_known))
    return Scored(tags, file.path, words, leaks=_leaks(tags, gold))


def _leaks(tags: Tags, gold: _Labelled) -> Leaks | None:
    if gold.spans is None or gold.data.unknown is not None:
        return None
    leaks = Leaks()
    found = tags.found_spans()
    n_tokens = 0
    for examples in gold.with_spans:
        leaks.add(examples, found, n_tokens)
        n_tokens += examples.n_tokens
    return leaks


def _with_classes(tags: Tags, gold: Sequence[_Text], found: Sequence[_Text]) -> Tags:
    """Score whole texts with their classes, if these are a joint model's answers."""
    if not gold or len(found) != len(gold) or not all(text.label for text in gold):
        return tags
    if not _answers_class(found[0].record, gold[0].record):
        return tags

    truth = Labels.of(" ".join(text.label.split()) for text in gold)
    answers = Labels.of(str(text.record.get("label") or LEFT_OUT) for text in found)
    tags = tags._replace(bounds=offsets_of(np.array([text.n_tokens for text in gold])))
    return tags.with_classes((truth.ids, list(truth.names)), (answers.ids, list(answers.names)))


def _answers_class(answer: Fields, gold: Fields) -> bool:
    """Tell whether an answer's "label" is its own, and not the gold one passed on by a tagger."""
    if "label" not in answer or isinstance(answer["label"], list):
        return False
    if "label" not in gold or "given_label" in answer:
        return True
    passed_on = ("given_entities" if key == "entities" else key for key in gold)
    return not all(key in answer for key in passed_on)


def _as_data(file: Lines | Records, gold: _Labelled, options: ReadOptions) -> _Predicted:
    field = options.label_column if gold.format == "conllu" else None
    if isinstance(file, Records) and file.head:  # It may have passed gold fields on too.
        own = "label" if gold.data.schema.input == "documents" else "entities"
        field = own if own in file.head[0] else None
    found = _read_labels(file, ReadOptions(encoding=options.encoding, label_column=field), False)
    return _Predicted(found.data.labels, found.data.gold, found.spans, found.texts)


def _in_columns(text: Lines, gold: _Labelled) -> _Predicted:
    data = gold.data
    has_spaces = gold.format not in _LABEL_LAST and any(" " in label for label in data.labels)
    file = TagFile(text, ReadOptions(), tabs=has_spaces)
    columns = file.read((_predicted_column(file, gold),), with_words=gold.spans is not None)
    if records := as_records(columns, gold.with_spans):
        return _as_data(Records(text.path, list(enumerate(records, 1))), gold, ReadOptions())

    tags = columns.tags[0]
    if not data.schema.structure.is_sequence and len(tags) == len(gold.are_examples):
        tags = tags[np.array(gold.are_examples, bool)]

    if data.schema.input == "indices":
        classes = Names()
        places = [classes.add(x) for x in _as_classes(columns.labels, data, text.path)]
        return _Predicted(list(classes), np.array(places, np.int32)[tags])
    refuse_scores(columns, text.path)
    labels = [x if x in data.labels else x.removeprefix("__label__") for x in columns.labels]
    return _Predicted(labels, tags)


def _predicted_column(file: TagFile, gold: _Labelled) -> int:
    columns = file.columns
    data = gold.data
    shares = [column.share_in(data.labels) for column in columns]

    if gold.format in _LABEL_LAST:
        last = columns[-1]
        if shares[-1] > 0.5 or max(shares) <= 0.5 or last.entity_types or last.holds_reals:
            return len(columns) - 1
        return shares.index(max(shares))

    # crfsuite tag -r writes the gold label before its own.
    if gold.format == "crfsuite" and len(columns) == 2 and not holds_scores(columns[1]):
        cells = columns[0].cells
        repeats_gold = cells == [data.labels[i] for i in data.gold[: len(cells)].tolist()]
        if repeats_gold or shares[1] > 0.5:
            return 1
    return 0


def _as_classes(spellings: list[str], gold: Dataset, path: str) -> list[str]:
    """Spell numbers in one way. If they are not all classes, they are svm_classify's decisions."""
    try:
        return [class_number(text) or text for text in spellings]
    except ValueError as error:
        are_reals = all(re.fullmatch(r"-?[0-9.]+(e[-+]?[0-9]+)?", text) for text in spellings)
        if are_reals and set(gold.labels) <= {"-1", "1"}:
            return ["1" if float(text) > 0 else "-1" for text in spellings]
        raise DataError(str(error), path) from None
