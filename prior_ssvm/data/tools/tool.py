"""What the tools have in common."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from .offsets import CODE_POINTS

Fields = dict[str, Any]


class Answered(NamedTuple):
    """A record, flattened."""

    fields: Fields  # the text, and whatever came with it
    answers: Fields  # by the name of each question: spans, tags, a class or a list of classes
    left_out: str | None = None  # why it is no example


class Suggestion(NamedTuple):
    """A model's output for one text."""

    fields: Fields  # the "text", and whatever came with it
    tokens: list[list[int]]  # (start, end) of each
    entities: list[Fields] | None  # as in our JSON lines; None from a classifier
    classes: list[str]
    confidence: float | None  # of the classes
    options: Sequence[str]  # all of the model's classes


class Tool:
    """By itself, it reads records of no tool, in which any field may hold the labels."""

    NAME: ClassVar[str | None] = None
    UNIT: ClassVar[str] = CODE_POINTS  # of its offsets
    OWN_FIELDS: ClassVar[frozenset[str]] = frozenset()  # which it must not be given as data
    OMITS_EMPTY: ClassVar[bool] = False  # a record without an answer's field has an empty one
    WRITES_ARRAY: ClassVar[bool] = False  # it imports one JSON array, not lines

    def __init__(self, sample: list[Fields], model_labels: Sequence[str]) -> None:
        """Settle whatever takes more than one record to tell."""

    @staticmethod
    def recognises(record: Fields) -> bool:
        return True

    def parts(self, record: Fields) -> list[Fields]:
        """The examples in a record."""
        return [record]

    def read(self, record: Fields) -> Answered:
        """Raises ValueError with the cause."""
        verdict = record.get("answer")  # Prodigy's, in a file that is only partly its own
        is_refused = verdict in ("reject", "ignore")
        return Answered(record, {}, f'its "answer" is {verdict}' if is_refused else None)

    @staticmethod
    def write(suggestion: Suggestion) -> Fields:
        raise NotImplementedError


def objects_in(value: Any) -> list[Fields]:
    return [x for x in value if isinstance(x, dict)] if isinstance(value, list) else []


def commonest(answers: list[Any]) -> Any:
    """Of several annotators' answers. A tie goes to the later."""
    counts = Counter(map(repr, answers))
    return max(reversed(answers), key=lambda answer: counts[repr(answer)])


def negation(label: str) -> str:
    """The other class, where a single label is answered with yes or no."""
    return f"NOT_{label}"
