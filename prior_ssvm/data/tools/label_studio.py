"""Label Studio: its JSON export of whole tasks, and its flat JSON-MIN.

{"data": {"text": "Mirra left"}, "annotations": [{"result": [{"from_name": "label",
  "value": {"start": 0, "end": 5, "labels": ["PER"]}}]}]}
{"text": "Mirra left", "label": [{"start": 0, "end": 5, "labels": ["PER"]}], "annotation_id": 1}
"""

from typing import Any

from ..sources.records import Fields
from .tool import Answered, Tool, commonest, objects_in

_UNANNOTATED = "nobody has annotated it"
# An export always lists its annotations. A file to be imported has only suggestions.
_ANSWER_KEYS = ("annotations", "completions", "predictions")


class LabelStudio(Tool):
    NAME = "Label Studio"
    ANNOTATES = True
    OMITS_EMPTY = True

    def __init__(self, sample: list[Fields]) -> None:
        used = [key for key in _ANSWER_KEYS if any(key in record for record in sample)]
        self._key = used[0] if used else _ANSWER_KEYS[0]

    @staticmethod
    def recognises(record: Fields) -> bool:
        is_task = "annotations" in record or {"text", "tokens"}.isdisjoint(record)
        return is_task and isinstance(record.get("data"), dict)

    def read(self, record: Fields) -> Answered:
        data = record.get("data")
        if not isinstance(data, dict):
            raise ValueError('expected a task of Label Studio, with its "data"')
        fields = {"id": record["id"]} | data if "id" in record else data

        annotations = objects_in(record.get(self._key))
        done = [x for x in annotations if not (x.get("was_cancelled") or x.get("skipped"))]
        if not done:
            return Answered(fields, {}, "its annotator skipped it" if annotations else _UNANNOTATED)

        done = [annotation for annotation in done if annotation.get("ground_truth")] or done
        return Answered(fields, commonest(list(map(_answers, done))))


class LabelStudioMin(Tool):
    NAME = "Label Studio"
    ANNOTATES = True
    OMITS_EMPTY = True
    OWN_FIELDS = frozenset(
        {"annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
    )

    @staticmethod
    def recognises(record: Fields) -> bool:
        return {"annotator", "annotation_id"} <= record.keys()

    def read(self, record: Fields) -> Answered:
        # Nothing sets a class apart from the task's data, so both are among the fields.
        fields = {
            key: value.get("choices", value) if isinstance(value, dict) else value
            for key, value in self._data_in(record).items()
        }
        if record.get("annotation_id") in (None, ""):
            return Answered(fields, {}, _UNANNOTATED)

        spans = {
            key: value
            for key, value in fields.items()
            if any("labels" in span for span in objects_in(value))
        }
        return Answered(fields, spans)


def _answers(annotation: Fields) -> Fields:
    """Return the spans or classes of each control, and pass over relations, ratings and notes."""
    answers: Fields = {}
    for result in objects_in(annotation.get("result")):
        name = str(result.get("from_name", "label"))
        value: Any = result.get("value")
        match value:
            case {"labels": list(labels)}:
                answers.setdefault(name, []).extend(value | {"labels": [x]} for x in labels)
            case {"choices": list(classes)} if "start" not in value:
                answers.setdefault(name, []).extend(classes)
    return answers
