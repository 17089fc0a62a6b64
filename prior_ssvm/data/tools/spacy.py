"""spaCy: its examples' annotations, Doc.to_json, and the training files of version 2.

["Slow and cold", {"cats": {"good": 0.0, "bad": 1.0}}]
{"text": "Mirra", "ents": [{"start": 0, "end": 5, "label": "PER"}], "tokens": [{"start": 0, ...}]}
{"paragraphs": [{"sentences": [{"tokens": [{"orth": "Mirra", "ner": "U-PER"}]}]}]}
"""

from .tool import Answered, Fields, Tool, negation, objects_in

_ANSWERS: tuple[str, ...] = ("ents", "entities", "ner", "tag")


def _classes(scores: Fields) -> list[str]:
    if not all(isinstance(score, int | float | None) for score in scores.values()):
        raise ValueError('expected a number for each class in "cats"')
    chosen = [name for name, score in scores.items() if (score or 0) >= 0.5]
    return chosen or [negation(name) for name in scores if len(scores) == 1]


class Spacy(Tool):
    NAME, OMITS_EMPTY = "spaCy", True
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
        sentences = (
            x for p in objects_in(record["paragraphs"]) for x in objects_in(p.get("sentences"))
        )
        return [
            {"tokens": [x.get("orth") for x in tokens]}
            | {key: [x.get(key) for x in tokens] for key in ("ner", "tag") if key in tokens[0]}
            for sentence in sentences
            if (tokens := objects_in(sentence.get("tokens")))
        ]

    def read(self, record: Fields) -> Answered:
        fields = {key: value for key, value in record.items() if key not in self.OWN_FIELDS}
        answers = {key: record[key] for key in _ANSWERS if key in record}
        if isinstance(tags := answers.get("ner"), list) and ("-" in tags or "" in tags):
            return Answered(fields, {}, "some of its tags are missing")
        if isinstance(scores := record.get("cats"), dict) and scores:
            answers["cats"] = _classes(scores)
        match fields:
            case {"text": str(text), "tokens": [{"start": int(), "end": int()}, *_] as tokens}:
                edges = [(x.get("start"), x.get("end")) for x in objects_in(tokens)]
                fields["tokens"] = [
                    text[a:b] if type(a) is type(b) is int else None for a, b in edges
                ]
        return Answered(fields, answers)
