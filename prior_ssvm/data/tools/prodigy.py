"""Prodigy, whose db-out exports what its annotator turned down too.

{"text": "Mirra left", "spans": [{"start": 0, "end": 5, "label": "PER"}], "answer": "accept"}
{"text": "Slow and cold", "options": [{"id": "bad"}], "accept": ["bad"], "answer": "accept"}
{"text": "Slow and cold", "label": "COMPLAINT", "answer": "reject"}
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from ..headings import LABEL_HEADINGS, is_heading
from ..sources.records import Fields
from ..spans import span_fields
from .tool import Annotation, Answered, Tool, negation, objects_in
from .votes import commonest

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
    REPEATS_TASKS = True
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

    def task_of(self, record: Fields) -> Hashable | None:
        if "_input_hash" not in record:
            return None
        options = sorted(repr(option.get("id")) for option in objects_in(record.get("options")))
        return repr([record["_input_hash"], record.get("text"), record.get("label"), options])

    def combined(self, tasks: Mapping[Hashable, list[Annotation]]) -> dict[Hashable, Answered]:
        """Join the passes over a text. Each type is put to the sessions that ever mark it."""
        marked_types: dict[str, set[object]] = {}
        for annotations in tasks.values():
            for each in annotations:
                marked_types.setdefault(_session(each), set()).update(_spans_by_type(each))

        found = super().combined(tasks)
        for task, (_, answers, _) in found.items():
            if "spans" in answers:
                answers["spans"] = _joined_spans(tasks[task], marked_types)
        return found


def _session(annotation: Annotation) -> str:
    return repr(annotation.given.get("_session_id") or annotation.given.get("_annotator_id"))


def _spans_by_type(annotation: Annotation) -> dict[object, list[Fields]]:
    by_type: dict[object, list[Fields]] = {}
    for span in objects_in(annotation.found.answers.get("spans")):
        by_type.setdefault(repr(span.get("label")), []).append(span)
    return by_type


def _joined_spans(
    annotations: list[Annotation], marked_types: dict[str, set[object]]
) -> list[Fields]:
    by_type = list(map(_spans_by_type, annotations))
    sessions = list(map(_session, annotations))

    spans = []
    for kind in dict.fromkeys(kind for own in by_type for kind in own):
        votes = [own[kind] for own in by_type if kind in own]
        agreeing = {x for x, own in zip(sessions, by_type, strict=True) if kind in own}
        against = {x for x in sessions if kind in marked_types[x]} - agreeing
        spans += commonest([*([] for _ in against), *votes])

    # Of two types for the same words, the commoner stays, and then the later, as a correction.
    given = [_extent_and_type(x) for own in by_type for group in own.values() for x in group]
    counts = Counter(given)
    places = {key: place for place, key in enumerate(given)}
    spans.sort(key=lambda span: (counts[_extent_and_type(span)], places[_extent_and_type(span)]))
    return list({_extent_and_type(span)[0]: span for span in spans}.values())


def _extent_and_type(span: Fields) -> tuple[object, object]:
    fields = span_fields(span)
    return (fields[:2], fields[2]) if fields else (repr(span), None)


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
