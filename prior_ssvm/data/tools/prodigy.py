"""Prodigy, whose db-out exports what its annotator turned down too.

{"text": "Mirra left", "spans": [{"start": 0, "end": 5, "label": "PER"}], "answer": "accept"}
{"text": "Slow and cold", "options": [{"id": "bad"}], "accept": ["bad"], "answer": "accept"}
{"text": "Slow and cold", "label": "COMPLAINT", "answer": "reject"}
"""

from collections.abc import Sequence

from .tool import Answered, Fields, Suggestion, Tool, negation, objects_in

_VERDICTS = ("accept", "reject", "ignore")


class Prodigy(Tool):
    NAME, OMITS_EMPTY = "Prodigy", True
    OWN_FIELDS = frozenset({"answer", "spans", "tokens", "accept", "options", "label"})

    def __init__(self, sample: list[Fields], model_labels: Sequence[str]) -> None:
        """Where every task asks about one label, to reject it is to give the other class."""
        labels = [record.get("label") for record in sample]
        self._asked = None
        if isinstance(label := labels[0], str) and labels.count(label) == len(labels):
            says_no = any(record.get("answer") == "reject" for record in sample)
            if negation(label) in model_labels or (says_no and label not in model_labels):
                self._asked = label

    @staticmethod
    def recognises(record: Fields) -> bool:
        return record.get("answer") in _VERDICTS or {"options", "accept"} <= record.keys()

    def read(self, record: Fields) -> Answered:
        verdict, view = record.get("answer"), record.get("_view_id")
        fields = {key: value for key, value in record.items() if key not in ("answer", "options")}
        if self._asked and verdict in ("accept", "reject"):
            if record.get("label") != self._asked:
                raise ValueError(
                    f"the tasks before this one all ask about {self._asked!r}, so accept and "
                    "reject are read as two classes; for tasks of many labels, shuffle the lines"
                )
            label = self._asked if verdict == "accept" else negation(self._asked)
            return Answered(fields, {"label": label})
        if left_out := super().read(record).left_out:
            return Answered(fields, {}, left_out)
        keys: list[str] = [key for key in ("spans", "accept", "label") if key in record]
        if view in ("choice", "classification") or "accept" in keys:
            keys = [key for key in keys if key != "spans"][:1]
        elif view == "ner" or (record.get("_is_binary") is True and "spans" in keys):
            return Answered(fields, {}, "it says yes to a span, and nothing of the other words")
        answers = {key: record[key] for key in keys} or {"spans": []}
        if rejected := [x for x in objects_in(answers.get("spans")) if x.get("answer") == "reject"]:
            answers["spans"] = [span for span in answers["spans"] if span not in rejected]
        return Answered(fields, answers)

    @staticmethod
    def write(suggestion: Suggestion) -> Fields:
        """With our tokens, since Prodigy refuses a span that cuts one of spaCy's."""
        fields, text = suggestion.fields, suggestion.fields["text"]
        if suggestion.entities is None:
            options = [{"id": name, "text": name} for name in suggestion.options]
            return fields | {"options": options, "accept": suggestion.classes}
        tokens = [
            {"text": text[a:b], "start": a, "end": b, "id": n, "ws": text[b : b + 1].isspace()}
            for n, (a, b) in enumerate(suggestion.tokens)
        ]
        firsts, lasts = ({x[side]: x["id"] for x in tokens} for side in ("start", "end"))
        spans = [
            {key: x[key] for key in ("start", "end", "label")}
            | {"token_start": firsts[x["start"]], "token_end": lasts[x["end"]]}
            for x in suggestion.entities
        ]
        return fields | {"tokens": tokens, "spans": spans}
