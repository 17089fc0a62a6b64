"""spaCy: its examples' annotations, Doc.to_json, and the training files of version 2.

["Slow and cold", {"cats": {"good": 0.0, "bad": 1.0}}]
{"text": "Mirra", "ents": [{"start": 0, "end": 5, "label": "PER"}], "tokens": [{"start": 0, ...}]}
{"paragraphs": [{"sentences": [{"tokens": [{"orth": "Mirra", "ner": "U-PER"}]}]}]}
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..sources.records import Fields
from .tool import Answered, Tool, negation, objects_in

_ENTITY_KEYS = ("ents", "entities", "ner")
_TOKEN_KEYS = ("tag", "pos", "morph", "dep")
_MISSING_TAGS = ("-", "", None)


class Spacy(Tool):
    """A doc has layers of annotation. One that it lacks was never annotated, and is not empty."""

    NAME = "spaCy"
    OWN_FIELDS = frozenset({"cats", "ents", "sents"})

    def __init__(self, sample: list[Fields], model_labels: Sequence[str] = ()) -> None:
        items: dict[str, list[Any]] = {}
        for record in sample:
            with suppress(ValueError):
                for part in self.parts(record):
                    for key, layer in _layers(part).items():
                        items.setdefault(key, []).extend(layer)

        # The layers that are learnt unasked are those of the model, or else the first kind here.
        known = set(model_labels)
        tags = [key for key in _TOKEN_KEYS if key in items]
        by_preference = (
            [key for key in tags if not known.isdisjoint(map(str, items[key]))],
            [key for key in _ENTITY_KEYS if items.get(key)],
            [key for key in items if key not in (*_ENTITY_KEYS, *tags, "cats") and items[key]],
            [key for key in _ENTITY_KEYS if key in items and not tags],
            [] if "cats" in items else tags[:1],
        )
        self._questions = {*next(filter(None, by_preference), ()), "cats"}

    @staticmethod
    def recognises(record: Fields) -> bool:
        return (
            isinstance(record.get("cats"), dict)
            or bool(_span_groups(record))
            or any("sentences" in x for x in objects_in(record.get("paragraphs")))
            or any("start" in x and "text" not in x for x in objects_in(record.get("tokens"))[:1])
        )

    def parts(self, record: Fields) -> list[Fields]:
        if "paragraphs" not in record:
            return [record]

        parts = []
        for paragraph in objects_in(record["paragraphs"]):
            for sentence in objects_in(paragraph.get("sentences")):
                if tokens := objects_in(sentence.get("tokens")):
                    parts.append(_sentence(tokens))
        return parts

    def read(self, record: Fields) -> Answered:
        layers = _layers(record)
        fields = self._data_in(record) | layers
        match fields:
            case {"text": str(text), "tokens": [{"start": int(), "end": int()}, *_] as tokens}:
                fields["tokens"] = [_word(token, text) for token in objects_in(tokens)]

        answers = {key: layer for key, layer in layers.items() if key in self._questions}
        if any(tag in _MISSING_TAGS for x in answers.keys() & _ENTITY_KEYS for tag in answers[x]):
            return Answered(fields, {}, "some of its tags are missing")
        if not layers and self._questions != {"cats"}:
            return Answered(fields, {}, "nobody has annotated it")
        return Answered(fields, answers)


def _layers(record: Fields) -> dict[str, list[Any]]:
    """Return the entities, span groups, tags and classes that a doc has, by their names."""
    keys = (*_ENTITY_KEYS, *_TOKEN_KEYS)
    layers = _span_groups(record) | {x: record[x] for x in keys if isinstance(record.get(x), list)}

    tokens = objects_in(record.get("tokens"))
    for key in _TOKEN_KEYS:
        if tokens and all(key in token for token in tokens):
            tags = [token[key] or ("_" if key == "morph" else None) for token in tokens]
            if None not in tags:
                layers[key] = tags

    scores = record.get("cats")
    if isinstance(scores, dict) and scores:
        layers["cats"] = _classes(scores)
    return layers


def _span_groups(record: Fields) -> dict[str, list[Any]]:
    groups = record.get("spans")
    if not isinstance(groups, dict) or not all(isinstance(x, list) for x in groups.values()):
        return {}
    are_spans = all(isinstance(x, list | dict) for group in groups.values() for x in group)
    return groups if are_spans and "start" not in groups else {}


def _sentence(tokens: list[Fields]) -> Fields:
    sentence = {"tokens": [token.get("orth") for token in tokens]}
    for key in ("ner", "tag"):
        if key in tokens[0]:
            sentence[key] = [token.get(key) for token in tokens]
    return sentence


def _word(token: Fields, text: str) -> str | None:
    match token:
        case {"start": int(start), "end": int(end)}:
            return text[start:end]
    return None


def _classes(scores: Fields) -> list[str]:
    if not all(isinstance(score, int | float | None) for score in scores.values()):
        raise ValueError('expected a number for each class in "cats"')
    chosen = [name for name, score in scores.items() if (score or 0) >= 0.5]
    if not chosen and len(scores) == 1:
        return [negation(name) for name in scores]
    return chosen
