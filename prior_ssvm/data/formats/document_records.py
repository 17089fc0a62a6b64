"""Records with a text and its class, or its list of classes."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from ...system.errors import DataError
from ..examples import Examples, Labels
from ..headings import CLASS_HEADINGS, TEXT_HEADINGS, is_given, is_heading, plain_heading
from ..label_sets import separator_for, split_labels
from ..options import ReadOptions
from ..preview import share
from ..reading import Reading
from ..sources.records import Fields, NumberedRecord, Records
from ..spans import span_fields
from ..tables.flags import FlagColumns, as_flag
from ..tables.sample import Sample
from ..tables.texts import LabelCells, TextSniffer, label_cells
from ..tags.spelling import marks_entities
from ..tools.exports import Export, Record
from ..tools.label_studio import LabelStudioMin
from .record_fields import classes_in, pattern_for_tags
from .text import whole_texts

_TOKEN_KEYS = {"tokens", "words", "spans", "entities", "tags", "ner_tags"}


def are_documents(records: Records, label_field: str | None) -> bool:
    """Tell whether the records have classes, and not tags or spans."""
    chosen = (record.get(label_field or "") for record in records.head)
    if any(isinstance(x, list) and x and span_fields(x[0]) for x in chosen):
        return False

    export = Export(records, ReadOptions(), is_preview=True)
    sample = export.sample
    answers = [record.get(key) for record in sample for key in export.answer_fields]
    answers = [answer for answer in answers if answer not in (None, [])]
    if answers or isinstance(export.tool, LabelStudioMin):
        has_spans = any(isinstance(answer, list) and not classes_in(answer) for answer in answers)
        return not has_spans and not _are_tagged(sample, export.answer_fields)

    if _has_only_classes(records, sample):
        return True
    votes = list(map(_is_document, sample[:200]))
    return votes.count(True) > votes.count(False) and not pattern_for_tags(sample[:200])


def _are_tagged(sample: list[Fields], questions: list[str]) -> bool:
    """Tell whether a tool's records have a tag for each token, or no text but their tokens."""

    def is_tagged(record: Fields) -> bool:
        tokens = record.get("tokens")
        lists = [x for key in questions if key != "cats" and isinstance(x := record.get(key), list)]
        return isinstance(tokens, list) and any(len(tags) == len(tokens) > 1 for tags in lists)

    return any("tokens" in x and "text" not in x for x in sample) or share(sample, is_tagged) > 0.5


def _has_only_classes(records: Records, sample: list[Fields]) -> bool:
    """Tell whether the records have classes, and a list for entities that all leave empty."""

    def is_bare(record: Fields) -> bool:
        return all(record[key] == [] for key in record.keys() & _TOKEN_KEYS)

    first = sample[0] if sample else {}
    has_class = any(is_heading(key, CLASS_HEADINGS) and classes_in(x) for key, x in first.items())
    if not has_class or _TOKEN_KEYS.isdisjoint(first) or records.is_awaited:
        return False
    return all(all(map(is_bare, batch)) for batch in chain([sample], records.look_ahead()))


def _is_document(record: Fields) -> bool | None:
    """Judge one record. It has no vote if its class is empty, as a text's entities may be too."""
    named = [value for key, value in record.items() if is_heading(key, CLASS_HEADINGS)]
    if named and all(value in (None, []) for value in named):
        return None
    if not _TOKEN_KEYS.isdisjoint(record) or not any(isinstance(x, str) for x in record.values()):
        return False

    lists = [value for value in record.values() if isinstance(value, list) and len(value) > 1]
    if any("O" in own and marks_entities(sorted(set(classes_in(own) or ()))) for own in lists):
        return False

    values = [value for key, value in record.items() if not re.fullmatch("(?i)(.*_)?id", key)]
    is_flat = len(values) > 1 and not any(isinstance(value, list | dict) for value in values)
    is_pair = len(record) == len(values) == 2 and all(map(classes_in, values))
    if is_flat or is_pair:
        return True
    return any(map(classes_in, named)) and all(own in named for own in lists)


def _as_cell(value: Any) -> str:
    """Show a value as a table would, to be judged like one. Tools list even a single class."""
    classes = classes_in(value)
    if classes is None:
        return "" if value is None else str(value)
    return classes[0] if len(classes) == 1 else json.dumps(classes, ensure_ascii=False)


def _as_table(records: list[Fields], line: int) -> Sample:
    keys = list({key: None for record in records for key in record}) or ["text"]
    return Sample.of(
        [[_as_cell(record.get(key)) for key in keys] for record in records], keys, line
    )


class DocumentRecords:
    """several_classes gives the error for a list where one class is expected."""

    def __init__(
        self, reading: Reading, source: Records, several_classes: Callable[[int], DataError]
    ) -> None:
        self.source = source
        self._reading = reading
        self._several_classes = several_classes
        self._export = Export(source, reading.options, reading.model_labels)
        self._export.check(reading)
        self.is_export = self._export.tool.ANNOTATES

        records, sample, text_keys = self._sampled()
        self._keys = list(sample.headings)

        chosen = self._with_tools_choice(records, text_keys)
        self._flags = FlagColumns.find(chosen, sample, beside_text=True)
        sniffed = self._flags.as_one_column(chosen) if self._flags else chosen
        self.layout = TextSniffer(sniffed, sample).layout()

        label = self.layout.label
        self._text_key = self._keys[self.layout.features[0]]
        self._label_key = None if self._flags or label is None else self._keys[label]
        self.labels = LabelCells(True)
        if not self._flags:
            self.labels = label_cells(reading, sample, label, bool(self._export.tool.NAME))
        self._separator = separator_for(self.labels.separator, reading.model_labels)

    def _sampled(self) -> tuple[list[Fields], Sample, list[str]]:
        """Return the first records, those as a table, and the fields that may hold the text."""
        reading = self._reading
        line = self.source.first_line
        usual = {reading.options.word_column or "text": "", "label": ""}
        records = self._export.sample or [usual]
        sample = _as_table(records, line)
        text_keys = [c.heading for c in sample.columns if c.is_prose or c.is_headed(TEXT_HEADINGS)]
        if text_keys or reading.needs_labels or reading.options.word_column:
            return records, sample, text_keys

        if not self.source.is_awaited:
            raise DataError('the field "text" is missing', reading.path, line)
        return [usual], _as_table([usual], line), ["text"]  # that line alone is at fault

    def _with_tools_choice(self, records: list[Fields], text_keys: list[str]) -> Reading:
        """Return options that name the class's field, if a tool's own fields say which it is."""
        reading = self._reading
        export = self._export
        has_own = export.answer_fields or export.unanswered or export.tool.knows_answers
        if reading.options.label_column or not has_own:
            return reading

        classes = {
            key: {name for record in records for name in classes_in(record.get(key)) or ()}
            for key in export.answer_fields
        }
        keys = [key for key in classes if classes[key]]
        keys = [key for key in keys if key not in text_keys] or keys  # an annotator's remarks
        keys = [key for key in keys if not classes[key].isdisjoint(reading.model_labels)] or keys

        line = self.source.first_line
        if len(keys) > 1:
            listed = " and ".join(f'"{key}"' for key in keys[:4])
            remedy = "say which with --label-column"
            raise DataError(f"{listed} may hold the class", reading.path, line, remedy=remedy)
        if not keys and reading.needs_labels:
            cause = f"no answer in {export.tool.NAME}'s records is a class"
            raise DataError(cause, reading.path, line)
        options = replace(reading.options, label_column=keys[0] if keys else "none")
        return replace(reading, options=options)

    def describe(self) -> str:
        parts = [f'"{self._text_key}" text']
        if self._flags:
            parts.append(self._flags.describe())
        elif self._label_key:
            parts.append(f'"{self._label_key}" class')
        return ", ".join(parts) + self._export.origin

    def examples_in(self, batch: list[NumberedRecord]) -> Iterator[Examples]:
        no_answers: tuple[Any, ...] = (None,) if self.labels.are_sets else (None, [])
        runs = self._export.runs(batch, self._reading, self._label_key, no_answers)
        for records, are_examples in runs:
            texts = list(map(self._text, records))
            lines = [record.line for record in records]
            examples = whole_texts(texts, lines, [x.given for x in records], self._reading.path)

            if are_examples and self._flags:
                examples.label_sets = [self._flagged(self._flags, record) for record in records]
            elif are_examples and self._label_key and self.labels.are_sets:
                examples.label_sets = list(map(self._label_set, records))
            elif are_examples and self._label_key:
                examples.classes = Labels.of(map(self._class, records))
            yield examples

    def _fault(self, cause: str, record: Record) -> DataError:
        return DataError(cause, self._reading.path, record.line)

    def _text(self, record: Record) -> str:
        text = "" if record.is_blank else record.fields.get(self._text_key)
        if not isinstance(text, str):
            raise self._fault(f'the field "{self._text_key}" is missing, or is not text', record)
        return text

    def _classes(self, record: Record) -> list[str]:
        answer = record.fields[str(self._label_key)]
        classes = classes_in(answer)
        if classes is None:
            cause = f"expected a class or a list of classes, found {str(answer)[:60]}"
            raise self._fault(cause, record)
        return classes

    def _class(self, record: Record) -> str:
        if self._label_key not in record.fields:
            return ""
        first, *others = self._classes(record)
        if others:
            raise self._several_classes(record.line)
        return first

    def _label_set(self, record: Record) -> list[str]:
        """Take a list's items as they are, and split anything else as a table's cell would be."""
        if self._label_key not in record.fields:
            raise self._fault(f'the field "{self._label_key}" is missing', record)
        classes = self._classes(record)
        if isinstance(record.fields[self._label_key], list):
            return classes
        return split_labels(classes[0], self._separator)

    def _flagged(self, flags: FlagColumns, record: Record) -> list[str]:
        """Return a record's labels. It may leave out those it lacks, so one may first come late."""
        options = self._reading.options
        if not options.label_column:
            ignored = set(map(plain_heading, options.ignored))
            known = set(self._keys)
            for key, value in record.fields.items():
                if key in known or is_given(key) or plain_heading(key) in ignored:
                    continue
                cell = _as_cell(value)
                if cell and as_flag(cell) is not None:
                    flags.labels[len(self._keys)] = key
                    self._keys.append(key)

        cells = [_as_cell(record.fields.get(key)) for key in self._keys]
        return flags.labels_in(cells, record.line)
