"""A JSON file's records, flattened by the tool that wrote them, less those that are no examples."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from ...system.errors import DataError, warn
from ..blocks import Block
from ..reading import Reading
from .argilla import Argilla
from .doccano import Doccano
from .gliner import Gliner
from .label_studio import LabelStudio, LabelStudioMin
from .lines import json_records, sample_objects
from .prodigy import Prodigy
from .spacy import Spacy
from .tool import Answered, Fields, Tool

# A tool exports the fields that it was given, so those with the plainest marks come last.
TOOLS = (LabelStudio, LabelStudioMin, Argilla, Doccano, Prodigy, Spacy, Gliner)
WRITERS = {"doccano": Doccano, "prodigy": Prodigy, "label-studio": LabelStudio}
_MOST_REPORTS = 10


class Record(NamedTuple):
    line: int
    given: Fields  # as in the file, to be passed on
    fields: Fields  # flat, with the answers among them
    left_out: str | None = None  # why it is no example; empty for a blank line

    @property
    def is_blank(self) -> bool:
        return self.left_out == ""


class Reports:
    """Warnings by line, of which only the first few are given in full."""

    def __init__(self, path: str) -> None:
        self._path, self._count, self._untold = path, 0, list[int]()

    def add(self, cause: str, line: int) -> None:
        self._count += 1
        if self._count <= _MOST_REPORTS:
            warn(cause, self._path, line)
        else:
            self._untold.append(line)

    def sum_up(self) -> None:
        if lines := self._untold:
            listed = ", ".join(map(str, list(dict.fromkeys(lines))[:200]))
            warn(
                f"{len(lines):,} more spans or answers like those, from lines {listed}", self._path
            )
        self._untold = []


def tool_of(objects: list[Fields]) -> type[Tool]:
    some = objects[:50]
    return next((x for x in TOOLS if 2 * sum(map(x.recognises, some)) > len(some)), Tool)


class Records:
    """choice is the user's name for the labels' field, which may be any of a record's own."""

    def __init__(
        self, head: Sequence[str], model_labels: Sequence[str] = (), choice: str | None = None
    ) -> None:
        objects, self._choice = sample_objects(head), choice
        self.tool = tool_of(objects)(objects, model_labels)
        if choice and isinstance(self.tool, Prodigy):
            self.tool = Prodigy([{}], ())  # the chosen field holds the class, and not yes or no
        found = self.answered(objects)
        kept = [each for each in found if not each.left_out]
        self.unanswered = found[0].left_out if found and not kept else None  # why, if all are
        self.sample = [each.fields | each.answers for each in kept or found]
        # The fields that the tool keeps its answers in. If there are none, any field may be one.
        self.answer_fields = list({key: None for each in kept for key in each.answers})

    @property
    def origin(self) -> str:
        return f", as {self.tool.NAME} writes them" if self.tool.NAME else ""

    def _read(self, part: Fields) -> Answered:
        """Our own output adds its "entities" to a record, beside the tool's answers."""
        found, key = self.tool.read(part), self._choice or ""
        if key not in part or not self.tool.NAME or isinstance(part[key], dict):
            return found
        if (key == "entities" and f"{key}-suggestion" not in part) or key not in found.answers:
            return found._replace(answers=found.answers | {key: part[key]})
        return found

    def answered(self, objects: list[Fields]) -> list[Answered]:
        """Faults are passed over here, and reported when their lines are read."""
        found: list[Answered] = []
        for record in objects:
            with suppress(ValueError):
                found += map(self._read, self.tool.parts(record))
        return found

    def check(self, reading: Reading) -> None:
        """Refuses a file whose first records are of no use."""
        only = self.sample[0] if len(self.sample) == 1 and not self.tool.NAME else {}
        for key, value in only.items() if {"text", "tokens", "sentence"}.isdisjoint(only) else ():
            match value:
                case [{"text": str()} | {"tokens": list()} | [str(), dict()], _, *_]:
                    cause = f"this is one JSON object, with its records in {key!r:.60}"
                    remedy = f"take them out, as jq '.{json.dumps(key):.60}' does"
                    raise DataError(cause, reading.path, reading.first_line, remedy=remedy)
        if self.unanswered and reading.needs_labels:
            cause = f"this record is left out, since {self.unanswered}, and so are those after it"
            raise DataError(cause, reading.path, reading.first_line)

    def _records(self, block: Block, reading: Reading, label_key: str | None) -> Iterator[Record]:
        for line, record in json_records(block, reading.path):
            if record is None:
                yield from [Record(line, {}, {}, "")] * reading.keeps_blank_lines
                continue
            for part in self.tool.parts(record):
                try:
                    fields, answers, left_out = self._read(part)
                except ValueError as error:
                    raise DataError(str(error), reading.path, line) from None
                fields = fields | answers if answers else fields
                if label_key in self.answer_fields and label_key not in answers:
                    fields = fields | {label_key: None}
                if label_key and self.tool.OMITS_EMPTY and fields.get(label_key) in (None, ""):
                    fields = fields | {label_key: []}
                yield Record(line, part, fields, left_out if label_key else None)

    def runs(
        self,
        block: Block,
        reading: Reading,
        reports: Reports,
        label_key: str | None,
        no_labels: Sequence[Any] = (None,),
    ) -> Iterator[tuple[list[Record], bool]]:
        """Records in order, and whether they are examples. no_labels are values that say not."""
        kept = []
        for record in self._records(block, reading, label_key):
            if (
                record.left_out is None
                and label_key
                and record.fields.get(label_key, 0) in no_labels
            ):
                record = record._replace(left_out=f'its "{label_key}" is empty')
            reading.are_examples.append(record.left_out is None)
            if record.left_out:
                outcome = "not scored" if reading.keeps_left_out else "left out"
                reports.add(f"{record.left_out}, so it is {outcome}", record.line)
            if not record.left_out or reading.keeps_left_out:
                kept.append(record)
        for are_examples, run in groupby(kept, lambda record: record.left_out is None):
            yield list(run), are_examples
