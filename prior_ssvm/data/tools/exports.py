"""A source's records, flattened by the tool that wrote them, less those that are no examples."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

from ...system.errors import DataError
from .. import limits
from ..headings import is_given
from ..options import ReadOptions
from ..reading import Reading
from ..sources.records import Fields, NumberedRecord, Records
from .argilla import Argilla
from .brat import Brat
from .doccano import Doccano
from .gliner import Gliner
from .label_studio import LabelStudio, LabelStudioMin
from .prodigy import Prodigy, WithVerdicts, holds_verdicts
from .spacy import Spacy
from .span_columns import SpanColumns
from .tool import Annotation, Answered, Tool

# A tool exports the fields that it was given, so those with the plainest marks come last.
TOOLS = (LabelStudio, LabelStudioMin, Argilla, Doccano, Prodigy, Spacy, Gliner, SpanColumns)
_MOST_BATCHES_AHEAD = 128  # of about half a megabyte
_REPEATED = "an earlier record has its task"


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
    """The options may name any of a record's own fields for its labels.

    Unless it is only a preview, the annotations of one task become one example, at the first.
    """

    def __init__(
        self,
        source: Records,
        options: ReadOptions,
        model_labels: Sequence[str] = (),
        is_preview: bool = False,
    ) -> None:
        self._source = source
        self._choice = options.label_column
        self._named = {options.word_column, *(options.label_column or "").split(",")}
        self._combined: dict[Hashable, Answered] = {}
        self._tasks_met: set[Hashable] = set()

        records = source.head
        self._settle(records, model_labels)
        if self.unanswered and (later := self._later_answered()):
            records = records + later
            self._settle(records, model_labels)

        reads_labels = not (is_preview or self.unanswered or self._choice == "none")
        if self.tool.REPEATS_TASKS and reads_labels and not source.is_awaited:
            self._combine_tasks()
            self._take_sample(records)

    def _settle(self, records: list[Fields], model_labels: Sequence[str]) -> None:
        kind = Tool
        if self._source.files:
            kind = Brat
        elif self._source.may_be_export:
            kind = tool_of(records, self._choice)
        self.tool = kind(records, model_labels)
        if isinstance(self.tool, Prodigy) and not self._choice:  # a chosen field holds the class
            self.tool.find_question(records, model_labels)
        self._take_sample(records)

    def _take_sample(self, records: list[Fields]) -> None:
        found = [self._outcome(*each) for each in self._annotations(records)]
        examples = [each for each in found if not each.left_out]
        # This is the reason why no record is an example, if none is.
        self.unanswered = found[0].left_out if found and not examples else None
        self.sample = [self._unless_given(each.fields | each.answers) for each in examples or found]
        # The tool keeps its answers in these fields. If there are none, any field may hold them.
        self.answer_fields = list({key: None for each in examples for key in each.answers})

    def _combine_tasks(self) -> None:
        tasks: dict[Hashable, list[Annotation]] = {}
        for batch in chain([self._source.head], self._source.look_ahead()):
            for annotation in self._annotations(batch):
                task = self.tool.task_of(annotation.given)
                if task is not None and not annotation.found.left_out:
                    tasks.setdefault(task, []).append(annotation)

        self._combined = self.tool.combined(tasks)

    def _outcome(self, record: Fields, found: Answered) -> Answered:
        """Return what all the annotations of the record's task come to."""
        if not self._combined or found.left_out:
            return found
        return self._combined.get(self.tool.task_of(record), found)

    def _is_repeat(self, record: Fields) -> bool:
        task = self.tool.task_of(record)
        if task not in self._combined:
            return False
        is_repeat = task in self._tasks_met
        self._tasks_met.add(task)
        return is_repeat

    def _unless_given(self, fields: Fields) -> Fields:
        return {key: x for key, x in fields.items() if key in self._named or not is_given(key)}

    def _later_answered(self) -> list[Fields]:
        """Look beyond first records that are all tasks which nobody has reached."""
        for batch in islice(self._source.look_ahead(), _MOST_BATCHES_AHEAD):
            found = [x for x in batch if any(not a.found.left_out for a in self._annotations([x]))]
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

    def _annotations(self, records: list[Fields]) -> list[Annotation]:
        """Flatten records, and pass over faults: they are reported when their lines are read."""
        found: list[Annotation] = []
        for record in records:
            try:
                found += (Annotation(part, self._read(part)) for part in self.tool.parts(record))
            except ValueError:
                continue
        return found

    def check(self, reading: Reading) -> None:
        """Refuse a source whose first records are of no use."""
        source = self._source
        is_lone = len(source.head) == 1 and not source.is_awaited
        is_plain = self.tool.NAME is None or bool(self.unanswered)
        if is_lone and is_plain and not self._named - {None, "", "none"}:
            from .wrapped import refuse_wrapped

            refuse_wrapped(source.head[0], reading.path, source.first_line)
        if self.unanswered and reading.needs_labels and source.files:
            cause = "its texts have no labels"
            remedy = "give each a .ann file from brat, or make a folder for each class"
            raise DataError(cause, reading.path, remedy=remedy)
        if self.unanswered and reading.needs_labels:
            cause = f"this record is left out, since {self.unanswered}, and so are those after it"
            raise DataError(cause, reading.path, source.first_line)

        has_no_answers = self.tool.knows_answers and not self.answer_fields
        if has_no_answers and reading.needs_labels and not self._choice:
            cause = f"no answer in {self.tool.NAME}'s records is a class or a span of the text"
            remedy = "--label-column names a field of the tasks' own"
            raise DataError(cause, reading.path, source.first_line, remedy=remedy)

    def runs(
        self,
        batch: list[NumberedRecord],
        reading: Reading,
        label_key: str | None,
        no_answers: Sequence[Any] = (None,),
        class_key: str | None = None,
    ) -> Iterator[tuple[list[Record], bool]]:
        """Yield runs of records, each with whether they are examples.

        A record is none if the tool says so, or if one of no_answers is in its label's field. Nor
        is it if it needs a class beside its spans, in class_key, and has none.
        """
        kept = []
        for record in self._records(batch, reading, label_key):
            if record.left_out is None:
                if label_key in record.fields and record.fields[str(label_key)] in no_answers:
                    record = record._replace(left_out=f'its "{label_key}" is empty')
                elif class_key and record.fields.get(class_key) in (None, "", []):
                    record = record._replace(left_out=f'its "{class_key}" is empty')

            reading.are_examples.append(record.left_out is None)
            if record.left_out and record.left_out != _REPEATED:
                outcome = "not scored" if reading.keeps_left_out else "left out"
                reading.warn(f"{record.left_out}, so it is {outcome}", record.line)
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
                if self._combined and not found.left_out:
                    found = self._outcome(part, found)
                    left_out = _REPEATED if self._is_repeat(part) else None
                yield Record(line, part, self._flat(found, label_key), left_out)

    def _flat(self, found: Answered, label_key: str | None) -> Fields:
        if self.tool.NAME is None and not found.answers:
            return found.fields

        fields = found.fields | found.answers
        if label_key and label_key not in fields:
            fields[label_key] = None
        if label_key in self.answer_fields and label_key not in found.answers:
            fields[label_key] = None  # the task's own field of that name is no answer
        if label_key and self.tool.OMITS_EMPTY and fields.get(label_key) in (None, ""):
            fields[label_key] = []
        return fields
