"""What the tools have in common."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from ..offsets import CODE_POINTS
from ..sources.records import Fields
from .votes import vote


class Answered(NamedTuple):
    """A record, flattened."""

    fields: Fields  # the text, and whatever came with it
    answers: Fields  # by the name of each question: spans, tags, a class or a list of classes
    left_out: str | None = None  # why it is no example


class Annotation(NamedTuple):
    """One of the records that answer a task."""

    given: Fields
    found: Answered


class Tool:
    """By itself, it reads records of no tool, in which any field may hold the labels."""

    NAME: ClassVar[str | None] = None
    ANNOTATES: ClassVar[bool] = False  # people label texts in it, and may not have finished
    UNIT: ClassVar[str] = CODE_POINTS  # of its offsets
    OWN_FIELDS: ClassVar[frozenset[str]] = frozenset()  # which it must not be given as data
    OMITS_EMPTY: ClassVar[bool] = False  # a record without an answer's field has an empty one
    REPEATS_TASKS: ClassVar[bool] = False  # it may write a record for each annotation of a task

    knows_answers = False  # so no other field is taken for the labels unasked

    def __init__(self, sample: list[Fields], model_labels: Sequence[str] = ()) -> None:
        """Settle whatever takes more than one record to tell."""

    @staticmethod
    def recognises(record: Fields) -> bool:
        return True

    def parts(self, record: Fields) -> list[Fields]:
        """Return the examples in a record."""
        return [record]

    def read(self, record: Fields) -> Answered:
        """Flatten a record, or raise ValueError with the cause."""
        return Answered(record, {})

    def task_of(self, record: Fields) -> Hashable | None:
        """Return what the records of one task share, if the record tells."""
        return None

    def combined(self, tasks: Mapping[Hashable, list[Annotation]]) -> dict[Hashable, Answered]:
        """Return one answer for each task that has several annotations."""
        return {task: self._combined(own) for task, own in tasks.items() if len(own) > 1}

    def _combined(self, annotations: list[Annotation]) -> Answered:
        answers = vote([each.found.answers for each in annotations])
        return Answered(annotations[0].found.fields, answers)

    def _data_in(self, record: Fields) -> Fields:
        return {key: value for key, value in record.items() if key not in self.OWN_FIELDS}


def objects_in(value: Any) -> list[Fields]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_rows(value: Any) -> Any:
    """Return a list of objects for one object with a list in each field, as Arrow holds them."""
    if not isinstance(value, dict) or not all(isinstance(x, list) for x in value.values()):
        return value
    if len(set(map(len, value.values()))) != 1:
        return value
    return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]


def negation(label: str) -> str:
    """Return the other class, where a single label is answered with yes or no."""
    return f"NOT_{label}"
