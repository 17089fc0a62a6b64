"""Label Studio: its JSON export of whole tasks, and its flat JSON-MIN and CSV.

{"data": {"text": "Mirra left"}, "annotations": [{"result": [{"from_name": "label",
  "value": {"start": 0, "end": 5, "labels": ["PER"]}}]}]}
{"text": "Mirra left", "id": 1, "label": [{"start": 0, "end": 5, "labels": ["PER"]}],
  "annotator": 1, "annotation_id": 1}
"""

import json
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

from ..headings import ANY_LABEL_HEADINGS, CLASS_HEADINGS, is_heading
from ..sources.records import Fields, plain
from ..tables.column import Column
from .tool import Annotation, Answered, Tool, objects_in
from .votes import vote

_UNANNOTATED = "nobody has annotated it"
# An export always lists its annotations. A file to be imported has only suggestions.
_ANSWER_KEYS = ("annotations", "completions", "predictions")


class LabelStudio(Tool):
    NAME = "Label Studio"
    ANNOTATES = True
    OMITS_EMPTY = True

    knows_answers = True

    def __init__(self, sample: list[Fields], model_labels: Sequence[str] = ()) -> None:
        used = [key for key in _ANSWER_KEYS if any(key in record for record in sample)]
        self._key = used[0] if used else _ANSWER_KEYS[0]

        # A rating or a typed word is only a remark, unless the project asks for nothing else.
        annotations = (x for record in sample for x in objects_in(record.get(self._key)))
        self._takes_remarks = not any(_answers(x, takes_remarks=False) for x in annotations)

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
        done.sort(key=lambda annotation: _serial_number(annotation.get("id")))
        return Answered(fields, vote([_answers(x, self._takes_remarks) for x in done]))


class LabelStudioMin(Tool):
    """A record has a task's data and one annotation's answers, with no mark of which is which."""

    NAME = "Label Studio"
    ANNOTATES = True
    OMITS_EMPTY = True
    REPEATS_TASKS = True
    OWN_FIELDS = frozenset(
        {"annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
    )

    def __init__(self, sample: list[Fields], model_labels: Sequence[str] = ()) -> None:
        sizes = Counter({"text": 0})
        for record in sample:
            for key, value in self._data_in(record).items():
                if isinstance(value, str) and not _results_in(value):
                    sizes[key] += 10 * value.count(" ") + len(value)
        self._text_key = sizes.most_common(1)[0][0]

        ordered = {key for record in sample for key in self._answers_by_order(record)}
        self.knows_answers = bool(ordered)
        self._questions = ordered or self._likely_questions(sample)

        values = (x.get(key) for x in sample for key in self._questions)
        if any(_items_in(value, takes_remarks=False) for value in values):
            self._questions -= {x for x in self._questions if _holds_remarks(sample, x)}

    @staticmethod
    def recognises(record: Fields) -> bool:
        return {"annotator", "annotation_id"} <= record.keys()

    def _answers_by_order(self, record: Fields) -> list[str]:
        """Return the fields between the id and the annotator, where JSON-MIN puts its answers."""
        keys = list(record)
        if not {self._text_key, "id", "annotator"} <= record.keys():
            return []

        # The order says nothing if the task had an id of its own, or if the columns were moved.
        before = keys[: keys.index("annotator")]
        if keys.index(self._text_key) > keys.index("id") or self.OWN_FIELDS.intersection(before):
            return []
        return before[keys.index("id") + 1 :]

    def _likely_questions(self, sample: list[Fields]) -> set[str]:
        """Return the fields that only an answer could fill so, or else all that may be answers."""
        keys = {key for record in sample for key in self._data_in(record)} - {"id", self._text_key}
        for record in sample:
            if _is_unannotated(record):
                keys -= {key for key, value in record.items() if value not in (None, "")}

        results = {key for key in keys if any(_results_in(x.get(key)) for x in sample)}
        spans = {key for key in results if any(_holds_spans(x.get(key)) for x in sample)}
        chosen = {key for key in results - spans if not _holds_remarks(sample, key)}
        possible = {key for key in keys - results if _may_hold_classes(sample, key)}
        if certain := chosen | {key for key in possible if self._varies_in_a_task(sample, key)}:
            return spans | certain

        # An imported column is often called label, but seldom by the name of a template's control.
        named = {key for key in possible if is_heading(key, f"{CLASS_HEADINGS}|choices?")}
        if spans:
            return spans | {key for key in named if not is_heading(key, ANY_LABEL_HEADINGS)}
        if len(named) == 1 and not any(is_heading(key, ANY_LABEL_HEADINGS) for key in named):
            return named
        return possible | results

    def _varies_in_a_task(self, sample: list[Fields], key: str) -> bool:
        answered = [(self.task_of(x), repr(x.get(key))) for x in sample if self.task_of(x)]
        return len(set(answered)) > len(dict(answered))

    def read(self, record: Fields) -> Answered:
        fields = self._data_in(record)
        for key, value in fields.items():
            if _results_in(value):
                fields[key] = _items_in(value, takes_remarks=True)
            elif value == "[]":
                fields[key] = []

        if _is_unannotated(record):
            return Answered(fields, {}, _UNANNOTATED)
        return Answered(fields, {key: x for key, x in fields.items() if key in self._questions})

    def task_of(self, record: Fields) -> Hashable | None:
        if record.get("id") in (None, ""):
            return None
        return str(record["id"]), *str(record.get(self._text_key)).split()

    def _combined(self, annotations: list[Annotation]) -> Answered:
        annotations = sorted(
            annotations, key=lambda x: _serial_number(x.given.get("annotation_id"))
        )
        fields = vote([each.found.fields for each in annotations])  # An option may name any.
        return Answered(fields, vote([each.found.answers for each in annotations]))


def _is_unannotated(record: Fields) -> bool:
    return record.get("annotation_id") in (None, "")


def _serial_number(value: Any) -> tuple[int, str]:
    """Return a key that sorts ids by their value, whether they are numbers or a table's cells."""
    return len(str(value)), str(value)


def _answers(annotation: Fields, takes_remarks: bool) -> Fields:
    """Return the spans or classes of each control."""
    answers: Fields = {}
    for result in objects_in(annotation.get("result")):
        if items := _items_of(result.get("value"), takes_remarks):
            answers.setdefault(str(result.get("from_name", "label")), []).extend(items)
    return answers


def _items_of(value: Any, takes_remarks: bool) -> list[Any]:
    """Return the spans or classes in one result. Relations and a span's attributes are neither."""
    match value:
        case {"labels": list(labels)}:
            return [value | {"labels": [label]} for label in labels]
        case {"start": _}:
            return []
        case {"choices": list(paths)} | {"taxonomy": list(paths)}:
            return [" > ".join(map(str, x)) if isinstance(x, list) else x for x in paths]
        case {"rating": number} | {"number": number} if takes_remarks:
            return [number]
        case {"text": list(texts)} if takes_remarks:
            return texts
    return []


def _results_in(value: Any) -> list[Fields]:
    """Return the results that a flat record's field lists. CSV has them as JSON."""
    if isinstance(value, str) and value.startswith(('{"', '[{"')):
        with suppress(ValueError, RecursionError):
            value = plain(json.loads(value))
    results = objects_in(value if isinstance(value, list) else [value])
    return [result for result in results if _items_of(result, takes_remarks=True)]


def _items_in(value: Any, takes_remarks: bool) -> list[Any]:
    if results := _results_in(value):
        return [item for result in results for item in _items_of(result, takes_remarks)]
    return [value] if isinstance(value, str) and value else []


def _holds_spans(value: Any) -> bool:
    return any("labels" in result for result in _results_in(value))


def _holds_remarks(sample: list[Fields], key: str) -> bool:
    results = [result for record in sample for result in _results_in(record.get(key))]
    return bool(results) and not any(_items_of(x, takes_remarks=False) for x in results)


def _may_hold_classes(sample: list[Fields], key: str) -> bool:
    values = [record.get(key) for record in sample]
    cells = [str(x) for x in values if isinstance(x, str | int | float) and x != ""]
    column = Column(0, cells, heading=key)
    if column.is_headed(CLASS_HEADINGS):
        return bool(column.cells)
    return 1 < len(column.counts) < len(column.cells) and not column.holds_dates
