"""Prodigy, whose db-out exports what its annotator turned down too.

{"text": "Mirra left", "spans": [{"start": 0, "end": 5, "label": "PER"}], "answer": "accept"}
{"text": "Slow and cold", "options": [{"id": "bad"}], "accept": ["bad"], "answer": "accept"}
{"text": "Slow and cold", "label": "COMPLAINT", "answer": "reject"}
"""

from collections.abc import Sequence

from ..headings import LABEL_HEADINGS, is_heading
from ..sources.records import Fields
from .tool import Answered, Tool, negation, objects_in

_VERDICTS = ("accept", "reject", "ignore")
_OWN_MARKS = ("_input_hash", "_task_hash", "_view_id")


def holds_verdicts(records: list[Fields]) -> bool:
    """Tell whether "answer" judges the records' labels, and is not itself their class."""
    if any(key in record for record in records for key in _OWN_MARKS):
        return True
    if any(record.get("answer") not in (None, *_VERDICTS) for record in records):
        return False
    return any(
        isinstance(value, list) or is_heading(key, LABEL_HEADINGS)
        for record in records
        for key, value in record.items()
    )


class WithVerdicts(Tool):
    """Records of no tool, of which some may have been through Prodigy."""

    def read(self, record: Fields) -> Answered:
        return Answered(record, {}, _refusal(record))


class Prodigy(Tool):
    NAME = "Prodigy"
    ANNOTATES = True
    OMITS_EMPTY = True
    OWN_FIELDS = frozenset({"answer", "spans", "tokens", "accept", "options", "label"})

    _asked: str | None = None  # the label that every task asks about, if they share one

    @staticmethod
    def recognises(record: Fields) -> bool:
        return record.get("answer") in _VERDICTS or {"options", "accept"} <= record.keys()

    def find_question(self, sample: list[Fields], model_labels: Sequence[str]) -> None:
        """Where every task asks about one label, take a rejection for the other class."""
        label = sample[0].get("label")
        if not isinstance(label, str) or any(record.get("label") != label for record in sample):
            return
        says_no = any(record.get("answer") == "reject" for record in sample)
        if negation(label) in model_labels or (says_no and label not in model_labels):
            self._asked = label

    def read(self, record: Fields) -> Answered:
        fields = {key: value for key, value in record.items() if key not in ("answer", "options")}
        if self._asked and record.get("answer") in ("accept", "reject"):
            return Answered(fields, {"label": _yes_or_no(record, self._asked)})
        if refusal := _refusal(record):
            return Answered(fields, {}, refusal)

        view = record.get("_view_id")
        keys: list[str] = [key for key in ("spans", "accept", "label") if key in record]
        if view in ("choice", "classification") or "accept" in keys:
            keys = [key for key in keys if key != "spans"][:1]
        elif view == "ner" or (record.get("_is_binary") is True and "spans" in keys):
            return Answered(fields, {}, "it says yes to a span, and nothing of the other words")

        answers = {key: record[key] for key in keys} or {"spans": []}
        rejected = [x for x in objects_in(answers.get("spans")) if x.get("answer") == "reject"]
        if rejected:
            answers["spans"] = [span for span in answers["spans"] if span not in rejected]
        return Answered(fields, answers)


def _refusal(record: Fields) -> str | None:
    verdict = record.get("answer")
    return f'its "answer" is {verdict}' if verdict in ("reject", "ignore") else None


def _yes_or_no(record: Fields, asked: str) -> str:
    if record.get("label") != asked:
        raise ValueError(
            f"the tasks before this one all ask about {asked!r}, so accept and reject are read as "
            "two classes; for tasks of many labels, shuffle the lines"
        )
    return asked if record["answer"] == "accept" else negation(asked)
