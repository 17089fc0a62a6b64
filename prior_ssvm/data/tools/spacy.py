"""spaCy: its examples' annotations, Doc.to_json, and the training files of version 2.

["Slow and cold", {"cats": {"good": 0.0, "bad": 1.0}}]
{"text": "Mirra", "ents": [{"start": 0, "end": 5, "label": "PER"}], "tokens": [{"start": 0, ...}]}
{"paragraphs": [{"sentences": [{"tokens": [{"orth": "Mirra", "ner": "U-PER"}]}]}]}
"""

from ..sources.records import Fields
from .tool import Answered, Tool, negation, objects_in

_ANSWER_KEYS: tuple[str, ...] = ("ents", "entities", "ner", "tag")


class Spacy(Tool):
    NAME = "spaCy"
    OMITS_EMPTY = True
    OWN_FIELDS = frozenset({"cats", "ents", "sents"})

    @staticmethod
    def recognises(record: Fields) -> bool:
        return (
            isinstance(record.get("cats"), dict)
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
        fields = self._data_in(record)
        answers = {key: record[key] for key in _ANSWER_KEYS if key in record}
        tags = answers.get("ner")
        if isinstance(tags, list) and ("-" in tags or "" in tags):
            return Answered(fields, {}, "some of its tags are missing")

        scores = record.get("cats")
        if isinstance(scores, dict) and scores:
            answers["cats"] = _classes(scores)
        match fields:
            case {"text": str(text), "tokens": [{"start": int(), "end": int()}, *_] as tokens}:
                fields["tokens"] = [_word(token, text) for token in objects_in(tokens)]
        return Answered(fields, answers)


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
