"""Argilla, whose records hold its annotators' responses beside a machine's suggestions.

{"text": "Cold", "mood.responses": ["bad"], "mood.responses.status": ["submitted"]}  2.x, flat
{"fields": {"text": "Cold"}, "responses": {"mood": [{"value": "bad"}]}}              2.x, nested
{"text": "Cold", "mood": [{"value": "bad"}], "mood-suggestion": "good"}              1.x, feedback
{"text": "Cold", "annotation": "bad", "annotation_agent": "me"}                      1.x
"""

import re
from itertools import zip_longest
from typing import Any

from .tool import Answered, Fields, Tool, commonest, objects_in

_OF_A_QUESTION = re.compile(r"[.-](responses|suggestion)([.-]\w+)?$")
_UNFINISHED = ("draft", "discarded", "pending", "Discarded", "Edited")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _responses(record: Fields) -> dict[str, list[Fields]]:
    """By question. Where a response has no status of its own, it has the record's."""
    status = {"status": record.get("status")}
    if isinstance(nested := record.get("responses"), dict):
        return {name: [status | x for x in objects_in(each)] for name, each in nested.items()}
    if "annotation_agent" in record:
        match value := record.get("annotation"):
            case [[str(), int(), int(), *_], *_]:  # its spans have the label first
                value = [[*x[1:3], *x[:1]] for x in map(_listed, value)]
        return {"annotation": [status | {"value": value}]}
    found = {}
    for key, value in record.items():
        if key.endswith(".responses"):
            pairs = zip_longest(_listed(value), _listed(record.get(f"{key}.status")))
            found[key.removesuffix(".responses")] = [{"value": v, "status": s} for v, s in pairs]
        elif f"{key}-suggestion" in record:
            found[key] = objects_in(value)
    return found


class Argilla(Tool):
    NAME = "Argilla"
    OWN_FIELDS = frozenset({"status", "prediction", "prediction_agent", "annotation_agent"})

    @staticmethod
    def recognises(record: Fields) -> bool:
        return (
            "annotation_agent" in record
            or {"fields", "responses"} <= record.keys()
            or any(key.endswith((".responses", ".suggestion", "-suggestion")) for key in record)
        )

    def read(self, record: Fields) -> Answered:
        responses, answers = _responses(record), {}
        for name, each in responses.items():
            values = [x.get("value") for x in each if x.get("status") not in _UNFINISHED]
            if values := [value for value in values if value is not None]:
                answers[name] = commonest(values)
        fields = {
            key: value
            for key, value in record.items()
            if value is not None
            and not (key in responses or key in self.OWN_FIELDS or _OF_A_QUESTION.search(key))
        }
        for key in ("fields", "inputs"):
            if isinstance(fields.get(key), dict):
                fields |= fields.pop(key)
        return Answered(fields, answers, None if answers else "nobody has submitted a response")
