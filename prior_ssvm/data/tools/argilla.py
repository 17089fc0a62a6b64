"""Argilla, whose records hold its annotators' responses beside a machine's suggestions.

{"text": "Cold", "mood.responses": ["bad"], "mood.responses.status": ["submitted"]}  2.x, flat
{"fields": {"text": "Cold"}, "responses": {"mood": [{"value": "bad"}]}}              2.x, nested
{"text": "Cold", "mood": [{"value": "bad"}], "mood-suggestion": "good"}              1.x, feedback
{"text": "Cold", "annotation": "bad", "annotation_agent": "me"}                      1.x
"""

import re
from itertools import zip_longest
from typing import Any

from ..sources.records import Fields
from .tool import Answered, Tool, as_rows, objects_in
from .votes import commonest

_OF_A_QUESTION = re.compile(r"[.-](responses|suggestion)([.-]\w+)?$")
_UNFINISHED = ("draft", "discarded", "pending", "Discarded", "Edited")


class Argilla(Tool):
    NAME = "Argilla"
    ANNOTATES = True
    OWN_FIELDS = frozenset({"status", "prediction", "prediction_agent", "annotation_agent"})

    knows_answers = True

    @staticmethod
    def recognises(record: Fields) -> bool:
        return (
            "annotation_agent" in record
            or {"fields", "responses"} <= record.keys()
            or any(key.endswith((".responses", ".suggestion", "-suggestion")) for key in record)
        )

    def read(self, record: Fields) -> Answered:
        responses = _responses(record)
        answers = {}
        for question, own in responses.items():
            finished = [x.get("value") for x in own if x.get("status") not in _UNFINISHED]
            if values := [as_rows(value) for value in finished if value is not None]:
                answers[question] = commonest(values)

        fields = {
            key: value
            for key, value in self._data_in(record).items()
            if value is not None and key not in responses and not _OF_A_QUESTION.search(key)
        }
        for key in ("fields", "inputs"):
            if isinstance(fields.get(key), dict):
                fields |= fields.pop(key)
        return Answered(fields, answers, None if answers else "nobody has submitted a response")


def _responses(record: Fields) -> dict[str, list[Fields]]:
    """Return each question's responses. One with no status of its own has the record's."""
    status = {"status": record.get("status")}
    nested = record.get("responses")
    if isinstance(nested, dict):
        return {
            name: [status | x for x in objects_in(as_rows(own))] for name, own in nested.items()
        }
    if "annotation_agent" in record:
        return {"annotation": [status | {"value": _with_label_last(record.get("annotation"))}]}

    responses = {}
    for key, value in record.items():
        if key.endswith(".responses"):
            pairs = zip_longest(_listed(value), _listed(record.get(f"{key}.status")))
            question = key.removesuffix(".responses")
            responses[question] = [{"value": answer, "status": state} for answer, state in pairs]
        elif f"{key}-suggestion" in record:
            responses[key] = objects_in(as_rows(value))
    return responses


def _with_label_last(annotation: Any) -> Any:
    match annotation:
        case [[str(), int(), int(), *_], *_]:
            return [[*span[1:3], *span[:1]] for span in map(_listed, annotation)]
    return annotation


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
