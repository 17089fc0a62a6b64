"""JSON records with a text and its class, or its list of classes."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...system.errors import DataError
from ..blocks import Block
from ..reading import Reading
from ..tables.flags import FlagColumns, as_flag
from ..tables.headings import CLASS_HEADINGS, TEXT_HEADINGS, is_heading, plain_heading
from ..tables.sample import Sample
from ..tables.texts import TextSniffer, holds_sets
from ..tags.spelling import marks_entities
from ..tools.label_studio import LabelStudioMin
from ..tools.records import Records, Reports
from ..tools.tool import Fields
from .jsonl import pattern_for_tags

_TOKEN_KEYS = {"tokens", "words", "spans", "entities", "tags", "ner_tags"}
Document = tuple[int, str, str, Fields]  # line, text, label or nothing, fields to pass on


def _classes(value: Any) -> list[str] | None:
    """None if it is neither a class nor a list of them. NaN is none."""
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str | int | float) and each == each for each in values):
        return None
    return [str(int(x) if isinstance(x, float) and x.is_integer() else x) for x in values]


def _spelling(value: Any) -> str:
    """Annotation tools write a class as a list of one. Other lists are sets, and stay JSON."""
    classes = _classes(value)
    if classes is None:
        return "" if value is None else str(value)
    return classes[0] if len(classes) == 1 else json.dumps(classes, ensure_ascii=False)


def _is_document(record: Fields) -> bool | None:
    """None if its class is empty, which fits a text without entities too."""
    named = [value for key, value in record.items() if is_heading(key, CLASS_HEADINGS)]
    lists = [value for value in record.values() if isinstance(value, list) and len(value) > 1]
    if named and all(value in (None, []) for value in named):
        return None
    if not _TOKEN_KEYS.isdisjoint(record) or not any(isinstance(x, str) for x in record.values()):
        return False
    if any(marks_entities(sorted(set(_classes(each) or ()))) and "O" in each for each in lists):
        return False
    own = [value for key, value in record.items() if not re.fullmatch("(?i)(.*_)?id", key)]
    is_flat = len(own) > 1 and not any(isinstance(value, list | dict) for value in own)
    if is_flat or (len(record) == len(own) == 2 and all(map(_classes, own))):
        return True
    return any(map(_classes, named)) and all(each in named for each in lists)


def are_documents(head: list[str]) -> bool:
    records = Records(head)
    sample = records.sample
    answers = [
        x[key] for x in sample for key in records.answer_fields if x.get(key) not in (None, [])
    ]
    if answers or isinstance(records.tool, LabelStudioMin):
        has_spans = any(isinstance(each, list) and not _classes(each) for each in answers)
        return not has_spans and not any("tokens" in x and "text" not in x for x in sample)
    votes = list(map(_is_document, sample[:200]))
    return votes.count(True) > votes.count(False) and not pattern_for_tags(sample[:200])


class JsonDocuments:
    def __init__(self, reading: Reading, line: int) -> None:
        """line is that of the first record."""
        self._reading, self._reports = reading, Reports(reading.path)
        self._records = Records(reading.head, reading.model_labels, reading.options.label_column)
        self._records.check(reading)
        objects = self._records.sample or [{"text": "", "label": ""}]
        keys = list({key: None for record in objects for key in record}) or ["text"]
        sample = Sample.of([[_spelling(x.get(key)) for key in keys] for x in objects], keys, line)
        texts = [c.heading for c in sample.columns if c.is_prose or c.is_headed(TEXT_HEADINGS)]
        if not (texts or reading.needs_labels or reading.options.word_column):
            raise DataError('the field "text" is missing', reading.path, line)
        chosen, self._keys = self._with_choice(objects, texts, line), keys
        flags = self._flags = FlagColumns.find(chosen, sample, beside_text=True)
        self.layout = layout = TextSniffer(
            flags.hidden(chosen) if flags else chosen, sample
        ).layout()
        self._text = keys[layout.features[0]]
        self._label = None if flags or layout.label is None else keys[layout.label]
        is_export = bool(self._records.tool.NAME)
        self.has_sets = bool(flags) or holds_sets(reading, sample, layout.label, is_export)
        self._no_labels: tuple[Any, ...] = (None,) if self.has_sets else (None, [])

    def _with_choice(self, objects: list[Fields], texts: list[str], line: int) -> Reading:
        """A tool's own fields say where the class is."""
        reading, records = self._reading, self._records
        values = {
            key: {name for x in objects for name in _classes(x.get(key)) or ()}
            for key in records.answer_fields
        }
        keys = [key for key in values if values[key]]
        if reading.options.label_column or not (values or records.unanswered):
            return reading
        keys = [key for key in keys if key not in texts] or keys  # an annotator's remarks
        keys = [key for key in keys if not values[key].isdisjoint(reading.model_labels)] or keys
        if len(keys) > 1:
            listed = " and ".join(f'"{key}"' for key in keys[:4])
            remedy = "say which with --label-column"
            raise DataError(f"{listed} may hold the class", reading.path, line, remedy=remedy)
        if not keys and reading.needs_labels:
            raise DataError(
                f"no answer in {records.tool.NAME}'s records is a class", reading.path, line
            )
        return replace(reading, options=replace(reading.options, label_column=[*keys, "none"][0]))

    def describe(self) -> str:
        label = f', "{self._label}" class' if self._label else ""
        if self._flags:
            label = f", labels in {', '.join(self._flags.labels.values())}"
        return f'"{self._text}" text{label}{self._records.origin}'

    def _flagged(self, flags: FlagColumns, fields: Fields, line: int) -> str:
        """A record may leave out the labels that it lacks, so one may first come at any line."""
        options, known = self._reading.options, set(self._keys)
        for key in () if options.label_column else (x for x in fields if x not in known):
            cell, ignored = _spelling(fields[key]), map(plain_heading, options.ignored)
            if cell and as_flag(cell) is not None and plain_heading(key) not in ignored:
                flags.labels[len(self._keys)] = key
                self._keys.append(key)
        return flags.spelling([_spelling(fields.get(key)) for key in self._keys], line)

    def batches(self, blocks: Iterator[Block]) -> Iterator[tuple[list[Document], bool]]:
        """With whether their labels count."""
        reading, key = self._reading, self._label
        for block in blocks:
            for run, are_examples in self._records.runs(
                block, reading, self._reports, key, self._no_labels
            ):
                batch = []
                for record in run:
                    line, given, fields, _ = record
                    text = "" if record.is_blank else fields.get(self._text)
                    label = fields.get(key) if key and are_examples else None
                    if not isinstance(text, str):
                        cause = f'the field "{self._text}" is missing, or is not text'
                        raise DataError(cause, reading.path, line)
                    if label is not None and _classes(label) is None:
                        cause = f"expected a class or a list of classes, found {str(label)[:60]}"
                        raise DataError(cause, reading.path, line)
                    if self.has_sets and isinstance(label, list):  # none of its items is split
                        label = json.dumps(_classes(label))
                    elif self.has_sets and key and are_examples and key not in fields:
                        raise DataError(f'the field "{key}" is missing', reading.path, line)
                    if self._flags and are_examples:
                        label = self._flagged(self._flags, fields, line)
                    batch.append((line, text, _spelling(label), given))
                yield batch, are_examples
        self._reports.sum_up()
