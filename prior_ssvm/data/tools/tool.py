"""What the tools have in common."""

from collections import Counter
from typing import Any, ClassVar, NamedTuple

from ..sources.records import Fields
from .offsets import CODE_POINTS


class Answered(NamedTuple):
    """A record, flattened."""

    fields: Fields  # the text, and whatever came with it
    answers: Fields  # by the name of each question: spans, tags, a class or a list of classes
    left_out: str | None = None  # why it is no example


class Tool:
    """By itself, it reads records of no tool, in which any field may hold the labels."""

    NAME: ClassVar[str | None] = None
    ANNOTATES: ClassVar[bool] = False  # people label texts in it, and may not have finished
    UNIT: ClassVar[str] = CODE_POINTS  # of its offsets
    OWN_FIELDS: ClassVar[frozenset[str]] = frozenset()  # which it must not be given as data
    OMITS_EMPTY: ClassVar[bool] = False  # a record without an answer's field has an empty one

    def __init__(self, sample: list[Fields]) -> None:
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

    def _data_in(self, record: Fields) -> Fields:
        return {key: value for key, value in record.items() if key not in self.OWN_FIELDS}


def objects_in(value: Any) -> list[Fields]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def commonest(answers: list[Any]) -> Any:
    """Return the commonest of several annotators' answers. A tie goes to the later."""
    counts = Counter(map(repr, answers))
    return max(reversed(answers), key=lambda answer: counts[repr(answer)])


def negation(label: str) -> str:
    """Return the other class, where a single label is answered with yes or no."""
    return f"NOT_{label}"
