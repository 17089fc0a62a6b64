"""A source's records, flattened by the tool that wrote them, less those that are no examples."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
from typing import Any, NamedTuple

from ...system.errors import DataError
from .. import limits
from ..headings import is_given
from ..options import ReadOptions
from ..reading import Reading
from ..sources.records import Fields, NumberedRecord, Records
from .argilla import Argilla
from .doccano import Doccano
from .gliner import Gliner
from .label_studio import LabelStudio, LabelStudioMin
from .prodigy import Prodigy, WithVerdicts, holds_verdicts
from .spacy import Spacy
from .tool import Answered, Tool

# A tool exports the fields that it was given, so those with the plainest marks come last.
TOOLS = (LabelStudio, LabelStudioMin, Argilla, Doccano, Prodigy, Spacy, Gliner)
_MOST_BATCHES_AHEAD = 128  # of about half a megabyte


class Record(NamedTuple):
    line: int
    given: Fields  # as in the source, to be passed on
    fields: Fields  # flat, with the answers among them
    left_out: str | None = None  # why it is no example; empty for a blank line

    @property
    def is_blank(self) -> bool:
        return self.left_out == ""


def tool_of(records: list[Fields], label_field: str | None = None) -> type[Tool]:
    """Return the tool that wrote most of these records. label_field is the user's choice."""
    has_verdicts = label_field != "answer" and holds_verdicts(records)
    first = records[:50]
    for tool in TOOLS:
        if tool is Prodigy and not has_verdicts:
            continue
        if 2 * sum(map(tool.recognises, first)) > len(first):
            return tool
    return WithVerdicts if has_verdicts else Tool


class Export:
    """The options may name any of a record's own fields for its labels."""

    def __init__(
        self, source: Records, options: ReadOptions, model_labels: Sequence[str] = ()
    ) -> None:
        self._source = source
        self._choice = options.label_column
        self._named = {options.word_column, *(options.label_column or "").split(",")}
        self._settle(source.head, model_labels)
        if self.unanswered and (later := self._later_answered()):
            self._settle(source.head + later, model_labels)

    def _settle(self, records: list[Fields], model_labels: Sequence[str]) -> None:
        kind = tool_of(records, self._choice) if self._source.may_be_export else Tool
        self.tool = kind(records)
        if isinstance(self.tool, Prodigy) and not self._choice:  # a chosen field holds the class
            self.tool.find_question(records, model_labels)

        found = self._answered(records)
        examples = [each for each in found if not each.left_out]
        # This is the reason why no record is an example, if none is.
        self.unanswered = found[0].left_out if found and not examples else None
        self.sample = [self._unless_given(each.fields | each.answers) for each in examples or found]
        # The tool keeps its answers in these fields. If there are none, any field may hold them.
        self.answer_fields = list({key: None for each in examples for key in each.answers})

    def _unless_given(self, fields: Fields) -> Fields:
        return {key: x for key, x in fields.items() if key in self._named or not is_given(key)}

    def _later_answered(self) -> list[Fields]:
        """Look beyond first records that are all tasks which nobody has reached."""
        for batch in islice(self._source.look_ahead(), _MOST_BATCHES_AHEAD):
            found = [x for x in batch if any(not each.left_out for each in self._answered([x]))]
            if found:
                return found[: limits.HEAD_LINES]
        return []

    @property
    def origin(self) -> str:
        return f", as {self.tool.NAME} writes them" if self.tool.NAME else ""

    def _read(self, record: Fields) -> Answered:
        """Flatten a record, and count the field that the user chose among its answers."""
        found = self.tool.read(record)
        key = self._choice
        if not key or key not in record or not self.tool.NAME or isinstance(record[key], dict):
            return found

        # Our own output adds its "entities" to a record, beside the tool's answers.
        is_ours = key == "entities" and f"{key}-suggestion" not in record
        if is_ours or key not in found.answers:
            return found._replace(answers=found.answers | {key: record[key]})
        return found

    def _answered(self, records: list[Fields]) -> list[Answered]:
        """Flatten records, and pass over faults: they are reported when their lines are read."""
        found: list[Answered] = []
        for record in records:
            with suppress(ValueError):
                found += map(self._read, self.tool.parts(record))
        return found

    def check(self, reading: Reading) -> None:
        """Refuse a source whose first records are of no use."""
        line = self._source.first_line
        if len(self.sample) == 1 and not self.tool.NAME and (key := _wrapping_key(self.sample[0])):
            cause = f"this is one JSON object, with its records in {key!r:.60}"
            remedy = f"take them out, as jq '.{json.dumps(key):.60}' does"
            raise DataError(cause, reading.path, line, remedy=remedy)
        if self.unanswered and reading.needs_labels:
            cause = f"this record is left out, since {self.unanswered}, and so are those after it"
            raise DataError(cause, reading.path, line)

    def runs(
        self,
        batch: list[NumberedRecord],
        reading: Reading,
        label_key: str | None,
        no_answers: Sequence[Any] = (None,),
    ) -> Iterator[tuple[list[Record], bool]]:
        """Yield runs of records, each with whether they are examples.

        A record is none if the tool says so, or if one of no_answers is in its label's field.
        """
        kept = []
        for record in self._records(batch, reading, label_key):
            is_empty = label_key in record.fields and record.fields[str(label_key)] in no_answers
            if record.left_out is None and is_empty:
                record = record._replace(left_out=f'its "{label_key}" is empty')

            reading.are_examples.append(record.left_out is None)
            if record.left_out:
                outcome = "not scored" if reading.keeps_left_out else "left out"
                reading.reports.add(f"{record.left_out}, so it is {outcome}", record.line)
            if not record.left_out or reading.keeps_left_out:
                kept.append(record)

        for are_examples, run in groupby(kept, lambda record: record.left_out is None):
            yield list(run), are_examples

    def _records(
        self, batch: list[NumberedRecord], reading: Reading, label_key: str | None
    ) -> Iterator[Record]:
        for line, record in batch:
            if record is None:
                if reading.keeps_blank_lines:
                    yield Record(line, {}, {}, left_out="")
                continue

            for part in self.tool.parts(record):
                try:
                    found = self._read(part)
                except ValueError as error:
                    raise DataError(str(error), reading.path, line) from None
                left_out = found.left_out if label_key else None
                yield Record(line, part, self._flat(found, label_key), left_out)

    def _flat(self, found: Answered, label_key: str | None) -> Fields:
        fields = found.fields | found.answers
        if label_key in self.answer_fields and label_key not in found.answers:
            fields[label_key] = None  # the task's own field of that name is no answer
        if label_key and self.tool.OMITS_EMPTY and fields.get(label_key) in (None, ""):
            fields[label_key] = []
        return fields


def _wrapping_key(record: Fields) -> str | None:
    """Return the field in which an object that is no example itself lists several."""
    if not {"text", "tokens", "sentence"}.isdisjoint(record):
        return None
    for key, value in record.items():
        match value:
            case [{"text": str()} | {"tokens": list()} | [str(), dict()], _, *_]:
                return key
    return None
