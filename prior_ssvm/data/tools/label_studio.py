"""Label Studio: its JSON export of whole tasks, and its flat JSON-MIN.

{"data": {"text": "Mirra left"}, "annotations": [{"result": [{"from_name": "label",
  "value": {"start": 0, "end": 5, "labels": ["PER"]}}]}]}
{"text": "Mirra left", "label": [{"start": 0, "end": 5, "labels": ["PER"]}], "annotation_id": 1}
"""

from collections.abc import Sequence
from typing import Any

from .tool import Answered, Fields, Suggestion, Tool, commonest, objects_in

_UNANNOTATED = "nobody has annotated it"


def _answers(annotation: Fields) -> Fields:
    """Relations, ratings and notes are passed over."""
    answers: Fields = {}
    for result in objects_in(annotation.get("result")):
        name = str(result.get("from_name", "label"))
        if not isinstance(value := result.get("value"), dict):
            continue
        if isinstance(labels := value.get("labels"), list):
            answers.setdefault(name, []).extend(value | {"labels": [x]} for x in labels)
        elif isinstance(classes := value.get("choices"), list) and "start" not in value:
            answers.setdefault(name, []).extend(classes)
    return answers


class LabelStudio(Tool):
    NAME, OMITS_EMPTY, WRITES_ARRAY = "Label Studio", True, True

    def __init__(self, sample: list[Fields], model_labels: Sequence[str]) -> None:
        """An export always lists its annotations. A file to be imported has only suggestions."""
        keys = ("annotations", "completions", "predictions")
        self._key = next((key for key in keys if any(key in x for x in sample)), keys[0])

    @staticmethod
    def recognises(record: Fields) -> bool:
        is_task = "annotations" in record or not {"text", "tokens"} & record.keys()
        return is_task and isinstance(record.get("data"), dict)

    def read(self, record: Fields) -> Answered:
        if not isinstance(data := record.get("data"), dict):
            raise ValueError('expected a task of Label Studio, with its "data"')
        fields = {"id": record["id"]} | data if "id" in record else data
        every = objects_in(record.get(self._key))
        done = [x for x in every if not (x.get("was_cancelled") or x.get("skipped"))]
        if not done:
            return Answered(fields, {}, "its annotator skipped it" if every else _UNANNOTATED)
        done = [x for x in done if x.get("ground_truth")] or done
        return Answered(fields, commonest(list(map(_answers, done))))

    @staticmethod
    def write(suggestion: Suggestion) -> Fields:
        """The controls have the names that the tool's own templates give them."""

        def result(name: str, kind: str, value: Fields, score: Any) -> Fields:
            scored = {} if score is None else {"score": score}
            return {"from_name": name, "to_name": "text", "type": kind, "value": value} | scored

        results = []
        for x in suggestion.entities or ():
            value = {key: x[key] for key in ("start", "end", "text")} | {"labels": [x["label"]]}
            results.append(result("label", "labels", value, x.get("confidence")))
        if classes := suggestion.classes:
            results = [result("sentiment", "choices", {"choices": classes}, suggestion.confidence)]
        prediction = {
            "model_version": "prior_ssvm",
            "result": [each | {"id": f"r{n}"} for n, each in enumerate(results)],
        }
        scores = [each["score"] for each in results if "score" in each]
        least = {"score": min(scores)} if scores else {}
        return {"data": suggestion.fields, "predictions": [prediction | least]}


class LabelStudioMin(Tool):
    NAME, OMITS_EMPTY = "Label Studio", True
    OWN_FIELDS = frozenset(
        {"annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
    )

    @staticmethod
    def recognises(record: Fields) -> bool:
        return {"annotator", "annotation_id"} <= record.keys()

    def read(self, record: Fields) -> Answered:
        """Nothing sets a class apart from the task's data, so both are among the fields."""
        fields = {
            key: value.get("choices", value) if isinstance(value, dict) else value
            for key, value in record.items()
            if key not in self.OWN_FIELDS
        }
        if record.get("annotation_id") in (None, ""):
            return Answered(fields, {}, _UNANNOTATED)
        spans = {k: v for k, v in fields.items() if any("labels" in x for x in objects_in(v))}
        return Answered(fields, spans)
