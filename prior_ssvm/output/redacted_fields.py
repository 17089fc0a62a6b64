"""Passes on the other fields of a redacted record, less whatever would undo the redaction.

Gold answers, spans and tokens are left out. A copy of the text is redacted too, and so is any other
mention of one of its entities.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..data.examples import Fields
from ..data.headings import is_given
from ..data.spans import span_fields
from ..data.tags.spelling import marks_entities
from ..data.tokeniser import Passages

# These hold answers or tokens whenever they are not plain values.
_ANSWER_KEYS = frozenset(
    [
        "entities",
        "spans",
        "ents",
        "ner",
        "ner_tags",
        "annotations",
        "predictions",
        "drafts",
        "near_misses",
        "explanation",
        "tokens",
        "words",
    ]
)
_TEXT_KEYS = ("text", "data", "sentence", "content")
_SHORTEST_WORD = 3  # A shorter one, or a shorter number, is too often in a field by chance.
_SHORTEST_NUMBER = 5
_WORD = re.compile(r"[^\W_]+")
_PROSE_WORDS = 4
_SAMPLED_RECORDS = 20  # of each batch, to look for prose in


@dataclass
class RedactedText:
    original: str
    redacted: str
    entities: list[str]
    marks: list[str]  # what stands for each entity
    was_met: bool = False  # as the value of a field

    @cached_property
    def _mark_of(self) -> dict[str, str]:
        """Map each telling entity to its mark, the longest first."""
        pairs = sorted(zip(self.entities, self.marks, strict=True), key=lambda x: -len(x[0]))
        return {entity.lower(): mark for entity, mark in pairs if _is_telling(entity)}

    @cached_property
    def _mark_of_word(self) -> dict[str, str]:
        """Do the same for the names and numbers within entities, as a file's name may hold them."""
        return {
            word.lower(): mark
            for entity, mark in zip(self.entities, self.marks, strict=True)
            for word in _WORD.findall(entity)
            if _is_telling(word) and not word.islower()
        }

    def scrubbed(self, value: str) -> str:
        """Return a value with marks for the entities in it, or just a mark if it is part of one."""
        if value == self.original:
            self.was_met = True
            return self.redacted
        if not self.entities or not _is_telling(value):
            return value

        parts = value.split(self.original)
        return self.redacted.join(map(self._without_entities, parts))

    def _without_entities(self, value: str) -> str:
        folded = value.lower().strip()
        for entity, mark in self._mark_of.items():
            if entity in folded:
                value = _whole_words(entity).sub(mark.replace("\\", r"\\"), value)
            elif folded in entity and _is_telling(folded) and _whole_words(folded).search(entity):
                return mark
        return _WORD.sub(lambda word: self._mark_of_word.get(word[0].lower(), word[0]), value)


def _is_telling(text: str) -> bool:
    return len(text) >= (_SHORTEST_NUMBER if text.isdigit() else _SHORTEST_WORD)


def _whole_words(phrase: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_]){re.escape(phrase)}(?![^\W_])", re.IGNORECASE)


def redacted_record(record: Fields, text: RedactedText) -> Fields:
    fields = _own_fields(record, text)
    if not text.was_met:  # The text was put together from tokens, so no field's offsets fit it.
        fields = {key: value for key, value in fields.items() if key not in _TEXT_KEYS}
        fields["text"] = text.redacted
    return fields


def _own_fields(record: Fields, text: RedactedText) -> Fields:
    kept = (key for key in record if not _is_answer(str(key), record[key], text.original))
    return {key: _passed_on(record[key], text) for key in kept}


def _passed_on(value: Any, text: RedactedText) -> Any:
    if isinstance(value, str):
        return text.scrubbed(value)
    if isinstance(value, dict):
        return {_passed_on(key, text): item for key, item in _own_fields(value, text).items()}
    if isinstance(value, list | tuple):
        return [_passed_on(item, text) for item in value]

    if isinstance(value, int) and not isinstance(value, bool):
        scrubbed = text.scrubbed(str(value))
        return value if scrubbed == str(value) else scrubbed
    return value


def _is_answer(key: str, value: Any, text: str) -> bool:
    """Tell whether a field holds the text's spans, tags or tokens."""
    if not isinstance(value, list | tuple | dict):
        return is_given(key) and value != text
    if key in _ANSWER_KEYS or is_given(key):
        return True
    if isinstance(value, dict):  # as one span, or as a list for each of their fields
        return span_fields(value) is not None or isinstance(value.get("start"), list)
    if not value:
        return key in ("label", "labels")

    if all(isinstance(item, str) for item in value):
        return _are_tags(value) or _are_tokens(value, text)
    return any(_is_span(item, text) for item in value)


def _is_span(item: Any, text: str) -> bool:
    if isinstance(item, dict) and all(isinstance(item.get(key), int) for key in ("start", "end")):
        return item["end"] <= len(text)
    return span_fields(item) is not None


def _are_tags(items: Sequence[str]) -> bool:
    distinct = sorted(set(items))
    return distinct == ["O"] or marks_entities(distinct)


def _are_tokens(items: Sequence[str], text: str) -> bool:
    """Tell whether these are pieces of the text that make up half of it."""
    return 2 * sum(len(item) for item in items if item in text) >= len("".join(text.split()))


def fields_with_prose(
    records: Sequence[Fields], redacted: Sequence[Fields], passages: Passages
) -> Iterator[str]:
    """Yield the fields with running text of their own, which no model has looked at."""
    for record, fields, text in zip(
        records[:_SAMPLED_RECORDS], redacted, passages.texts(), strict=False
    ):
        for key in fields.keys() & record.keys():
            if any(text not in x and len(x.split()) >= _PROSE_WORDS for x in _strings(record[key])):
                yield key


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
