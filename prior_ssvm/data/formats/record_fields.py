"""Works out which fields of some records hold the tokens or the text, and which their labels."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from ...system.errors import DataError, warn
from ..headings import CLASS_HEADINGS, is_heading
from ..preview import share
from ..reading import Reading
from ..sources.records import Fields
from ..spans import span_fields
from ..tags.spelling import marks_entities
from ..thresholds import MOST
from ..tools.exports import Export
from .token_counting import Marked, TokenCounting

_TOKEN_KEYS = ("tokens", "words", "token", "word", "sentence", "text")
_TEXT_KEYS = ("text", "data", "sentence", "content")
_ENTITY_KEYS = ("entities", "spans", "ner_tags", "ner", "label", "labels", "tags", "annotations")


def classes_in(value: Any) -> list[str] | None:
    """Return a class, or a list of them, as a list of texts. Return None for anything else."""
    classes = []
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, str | int | float) or item != item:  # NaN is no class
            return None
        is_whole = isinstance(item, float) and item.is_integer()
        classes.append(str(int(item) if is_whole else item))
    return classes


def _usual_key(records: list[Fields], keys: Sequence[str], kind: type) -> str | None:
    """Return the first of the keys at which half of the records have a value of that kind."""
    for key in keys:
        count = sum(isinstance(record.get(key), kind) for record in records)
        if count and 2 * count >= len(records):
            return key
    return None


def pattern_for_tags(
    records: list[Fields], text_keys: Sequence[str] = _TEXT_KEYS, tag_keys: Sequence[str] = ()
) -> str | None:
    """Return the pattern of a token, if the texts have a tag for each word or each character."""
    text_key = _usual_key(records, text_keys, str) or ""

    def fits(record: Fields, pattern: str) -> bool:
        text = record.get(text_key)
        lists = [x for x in map(record.get, tag_keys or record) if isinstance(x, list) and x]
        if not lists or not isinstance(text, str):
            return False
        n_tokens = len(re.findall(pattern, text))
        return any(len(tags) == n_tokens and type(tags[0]) in (str, int) for tags in lists)

    for pattern in (r"\S+", r"(?s)."):
        if 2 * sum(fits(record, pattern) for record in records) > len(records):
            return pattern
    return None


class RecordFields:
    """The use of each field, in records of sentences or of texts with entities."""

    def __init__(self, reading: Reading, export: Export, line: int) -> None:
        self._reading = reading
        self._export = export
        self._line = line  # of the first record

        records = export.sample
        choice = reading.options.word_column
        self.token_key = _usual_key(records, [choice] if choice else _TOKEN_KEYS, list)
        self.token_pattern = None  # set if the tags go with the words or characters of the text
        if self.token_key:
            self.text_key = _usual_key(records, _TEXT_KEYS, str)
        else:
            self.text_key = choice or _usual_key(records, _TEXT_KEYS, str) or self._longest_field()
            self.token_pattern = pattern_for_tags(records[:200], [self.text_key], _ENTITY_KEYS)

        self.layer_keys: list[str] = []  # of several lists of tags, if the option names those
        self.label_key, self.has_spans = self._find_labels()
        self.class_key = self._find_class()
        self.counting = self._find_counting()
        if self.counting and not self.token_key:
            self.token_pattern = r"\S+"

    def tokens_in(self, record: Fields) -> Any:
        text = record.get(self.text_key or "")
        if self.token_pattern and isinstance(text, str):
            return re.findall(self.token_pattern, text)
        return record.get(self.token_key or "")

    def describe(self) -> str:
        words = f'"{self.token_key}" tokens' if self.token_key else f'"{self.text_key}" text'
        if not self.label_key:
            return words

        labels = '" and "'.join(self.layer_keys or [self.label_key])
        kind = "spans" if self.has_spans else "tags"
        if self.counting:
            kind += " that count tokens"
        return f'{words}, "{labels}" {kind}'

    def _find_counting(self) -> TokenCounting | None:
        if not self.has_spans or not self.label_key or self._export.tool.NAME:
            return None

        sample = []
        for record in self._export.sample:
            text = record.get(self.text_key or "")
            text = text if isinstance(text, str) else None
            words = record.get(self.token_key) if self.token_key else (text or "").split()
            items = record.get(self.label_key)
            if isinstance(words, list) and isinstance(items, list):
                spans = [fields[:2] for fields in map(span_fields, items) if fields]
                sample.append(Marked(words, text, spans))
        return TokenCounting.find(sample)

    def _longest_field(self) -> str:
        """Return the text's field, which a tool's user may call anything."""
        sizes = Counter({"text": 0})
        if self._export.tool.NAME:
            for record in self._export.sample:
                for key, value in record.items():
                    if isinstance(value, str) and key not in self._export.answer_fields:
                        sizes[key] += 10 * value.count(" ") + len(value)
        return sizes.most_common(1)[0][0]

    def _lists(self) -> tuple[dict[str, list[Any]], Counter[str]]:
        """Return the items of each field of lists, and how often it has one for each token."""
        items: dict[str, list[Any]] = {}
        n_paired = Counter[str]()
        for record in self._export.sample:
            tokens = self.tokens_in(record)
            for key, value in record.items():
                if isinstance(value, list) and key != self.token_key:
                    items.setdefault(key, []).extend(value)
                    if isinstance(tokens, list) and len(value) == len(tokens):
                        n_paired[key] += 1
        return items, n_paired

    def _find_labels(self) -> tuple[str | None, bool]:
        """Return the field that holds the labels, and whether they are spans."""
        choice = self._reading.options.label_column
        if choice == "none" or self._export.unanswered:
            return None, False

        items, n_paired = self._lists()
        answer_fields = self._export.answer_fields
        if not choice and (self._export.tool.knows_answers or any(map(items.get, answer_fields))):
            items = {key: items[key] for key in answer_fields if key in items}
        span_keys = [key for key, own in items.items() if any(map(span_fields, own[:9]))]
        tag_keys = [key for key, own in items.items() if self._are_tags(key, own, n_paired[key])]

        if choice and "," in choice and choice not in items:
            self.layer_keys = [key.strip() for key in choice.split(",")]
            for key in self.layer_keys:
                self._check_choice(key, tag_keys, items)
            return self.layer_keys[0], False
        if choice:
            self._check_choice(choice, [*span_keys, *tag_keys], items)
            return choice, choice not in tag_keys

        # Where a file has both, the spans restate the tags.
        found = self._likeliest(tag_keys, items) or span_keys
        if len(found) > 1:
            listed = " and ".join(f'"{key}"' for key in found[:4])
            raise self._error(f"{listed} may hold the labels", "say which with --label-column")
        if not found:
            return self._field_of_no_spans(items), True
        if tag_keys:
            self._tell_of_tags(found[0], tag_keys, items[found[0]])
        return found[0], not tag_keys

    def _are_tags(self, key: str, items: list[Any], n_paired: int) -> bool:
        if not items or not all(type(item) in (str, int) for item in items):
            return False
        is_named = bool(self.token_key) and key in _ENTITY_KEYS
        return is_named or 2 * n_paired > len(self._export.sample)

    def _check_choice(self, choice: str, keys: list[str], items: dict[str, list[Any]]) -> None:
        if self._export.sample and choice not in keys and items.get(choice) != []:
            listed = ", ".join(keys)[:200] or "none"
            cause = f'no list of tags or spans is named "{choice}"; its lists are: {listed}'
            raise self._error(cause, "for a class or labels of each text, add --format documents")

    def _field_of_no_spans(self, items: dict[str, list[Any]]) -> str | None:
        """Return the field that is named for spans, though the first records have none in it."""
        for key in (*self._export.answer_fields, *_ENTITY_KEYS):
            if key in items and not any(isinstance(item, str) for item in items[key][:1]):
                return key

        if self._export.sample and self._reading.needs_labels:
            raise self._error(
                'expected "tokens" with a list of tags, or "text" with a "label" or with a list of '
                'spans such as [0, 5, "PER"]',
                "--word-column and --label-column name other fields, and --format documents "
                "reads a class or a list of labels for each text",
            )
        return None

    def _likeliest(self, keys: list[str], items: dict[str, list[Any]]) -> list[str]:
        known = set(self._reading.model_labels)
        tests: list[Callable[[str], bool]] = [
            lambda key: share(items[key], lambda tag: str(tag) in known) > 0.9,
            lambda key: key in _ENTITY_KEYS,
            lambda key: marks_entities(sorted(set(map(str, items[key])))),
        ]
        for test in tests:
            keys = list(filter(test, keys)) or keys
        return keys

    def _tell_of_tags(self, key: str, tag_keys: list[str], tags: list[Any]) -> None:
        path = self._reading.path
        if len(tag_keys) > 1:
            others = ", ".join(f'"{other}"' for other in tag_keys if other != key)
            warn(f'the labels are "{key}", not {others}; --label-column changes that', path)
        if all(isinstance(tag, int) for tag in tags):
            warn(
                f'"{key}" holds numbers, which mark no entities; for entity scores, export the '
                "names that they stand for, as ClassLabel.int2str gives them",
                path,
            )

    def _find_class(self) -> str | None:
        """Return the other field in which most records have a class, if it is clear which."""
        records = self._export.sample
        if self._reading.options.label_column == "none":
            return None

        keys = {key: None for record in records for key in record}
        named = self._export.answer_fields
        if not named and not self._export.tool.knows_answers:
            named = [key for key in keys if is_heading(key, CLASS_HEADINGS)]

        # An export's texts without a class are left out, so those that have spans must be few.
        least_share = 0.5
        if self._export.tool.ANNOTATES:
            records = [record for record in records if any(map(record.get, named))]
            least_share = MOST
        found = [
            key
            for key in named
            if key not in (self.label_key, self.text_key, self.token_key)
            and share([record.get(key) for record in records], one_class) > least_share
        ]
        # A joint model's own answer is in "label", beside whatever class its record came with.
        is_answer = any(key == "confidence" or key.startswith("given_") for key in keys)
        if (preferred := "label" if is_answer else "intent") in found:
            return preferred
        return found[0] if len(found) == 1 else None

    def _error(self, cause: str, remedy: str) -> DataError:
        return DataError(cause, self._reading.path, self._line, remedy=remedy)


def one_class(value: Any) -> str:
    """Return the class that a field holds, which is empty if it has none or several."""
    classes = classes_in(value) or []
    return classes[0] if len(classes) == 1 else ""
