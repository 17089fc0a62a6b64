"""Writes suggestions for an annotation tool to import."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from ..data.dataset import Ids
from ..data.examples import Examples, Fields
from ..data.offsets import UTF_16, offsets_in
from ..data.tools.exports import TOOLS
from ..inference.predictions import Predictions
from ..system.errors import DataError, OptionError
from .json_lines import json_line
from .objects import answer_fields
from .writer import Job, Writer

# An export would hand these back beside the corrections, where they could pass for answers.
_STALE = {"confidence", "margin", "explanation", "labels"}.union(*(x.OWN_FIELDS for x in TOOLS))
_STALE_NAME = re.compile("^_|[.-](sugg|resp)")


class Suggestion(NamedTuple):
    """A model's answer for one text."""

    fields: Fields  # the "text", and whatever came with it
    tokens: Ids  # [token, (start, end)]
    entities: list[Fields] | None  # as in our JSON lines; None from a classifier
    classes: list[str] | None  # None from a tagger
    confidence: float | None  # of the least sure of the classes


class SuggestionWriter(Writer):
    def __init__(self, job: Job, send: Callable[[bytes], object]) -> None:
        super().__init__(job, send)
        tool = job.options.output_format
        if job.options.explain or job.options.margins:
            raise OptionError(f"{tool} has no place for --explain or --margins")
        if job.model.schema.input not in ("columns", "documents"):
            raise OptionError(f"{tool} shows text, and the model reads none")

    def answers(self, examples: Examples, predictions: Predictions) -> list[bytes]:
        """Return a line for each text. A blank text has nothing to correct, and gets none."""
        passages = examples.running_text()
        assert passages is not None
        records = examples.records or [{} for _ in range(len(examples))]
        answers = answer_fields(examples, passages, predictions)
        edges = pairwise(passages.firsts.tolist())

        lines = []
        for text, record, answer, (first, end) in zip(
            passages.texts(), records, answers, edges, strict=True
        ):
            fields = _passed_on({**record, "text": text})
            suggestion = _suggestion(fields, passages.spans[first:end], answer)
            lines.append(self._line(suggestion, predictions) if text.strip() else b"")
        return lines

    def fault(self, error: DataError) -> bytes:
        return json_line({"line": error.line, "error": error.cause})

    def _line(self, suggestion: Suggestion, predictions: Predictions) -> bytes:
        raise NotImplementedError


def _passed_on(record: Fields) -> Fields:
    """Return the plain values, such as an id, and Prodigy's "meta"."""
    return {
        key: value
        for key, value in record.items()
        if key not in _STALE and not _STALE_NAME.search(key)
        if key == "meta" or not isinstance(value, list | dict)
    }


def _suggestion(fields: Fields, tokens: Ids, answer: Fields) -> Suggestion:
    label = answer.get("label")
    confidence = answer.get("confidence")
    if "label" not in answer:
        classes = None
    elif isinstance(label, list):
        classes = label
        confidence = min(confidence or (), default=None)
    else:
        classes = [] if label is None else [label]
    return Suggestion(fields, tokens, answer.get("entities"), classes, confidence)


class DoccanoWriter(SuggestionWriter):
    def _line(self, suggestion: Suggestion, predictions: Predictions) -> bytes:
        """Count UTF-16 units, as its editor does. "Comments" marks an export, which tells that."""
        answer: Fields = {"label": suggestion.classes}
        if suggestion.entities is not None:
            units = offsets_in(suggestion.fields["text"], UTF_16)
            spans = [[units[x["start"]], units[x["end"]], x["label"]] for x in suggestion.entities]
            answer = {"label": spans}
            if suggestion.classes is not None:  # as its projects of intents and slots name them
                answer = {"cats": suggestion.classes, "entities": spans}
        return json_line({**suggestion.fields, **answer, "Comments": []})


class ProdigyWriter(SuggestionWriter):
    def _line(self, suggestion: Suggestion, predictions: Predictions) -> bytes:
        task = dict(suggestion.fields)
        if predictions.classes is not None:
            task["options"] = [{"id": name, "text": name} for name in predictions.classes.names]
            task["accept"] = suggestion.classes
        if suggestion.entities is not None:
            task.update(self._spans(task["text"], suggestion.tokens, suggestion.entities))
        return json_line(task)

    @staticmethod
    def _spans(text: str, offsets: Ids, entities: list[Fields]) -> Fields:
        """Give our tokens with the spans, since Prodigy refuses one that cuts one of spaCy's."""
        tokens = [
            {"text": text[a:b], "start": a, "end": b, "id": n, "ws": text[b : b + 1].isspace()}
            for n, (a, b) in enumerate(offsets.tolist())
        ]
        starting_at = {token["start"]: token["id"] for token in tokens}
        ending_at = {token["end"]: token["id"] for token in tokens}
        spans = [
            {
                "start": entity["start"],
                "end": entity["end"],
                "label": entity["label"],
                "token_start": starting_at[entity["start"]],
                "token_end": ending_at[entity["end"]],
            }
            for entity in entities
        ]
        return {"tokens": tokens, "spans": spans}


class LabelStudioWriter(SuggestionWriter):
    """It imports one JSON array. The controls have the names that its own templates give them."""

    _opened = False

    def write(self, text: bytes) -> None:
        for line in text.splitlines():
            self._send((b",\n" if self._opened else b"[\n") + line)
            self._opened = True

    def finish(self) -> None:
        self._send(b"\n]\n" if self._opened else b"[\n\n]\n")

    def _line(self, suggestion: Suggestion, predictions: Predictions) -> bytes:
        results = []
        for entity in suggestion.entities or ():
            value = {key: entity[key] for key in ("start", "end", "text")}
            value["labels"] = [entity["label"]]
            results.append(_result("label", "labels", value, entity.get("confidence")))
        if suggestion.classes:
            value = {"choices": suggestion.classes}
            results.append(_result("sentiment", "choices", value, suggestion.confidence))
        for n, result in enumerate(results):
            result["id"] = f"r{n}"

        prediction: Fields = {"model_version": "prior_ssvm", "result": results}
        if scores := [result["score"] for result in results if "score" in result]:
            prediction["score"] = min(scores)
        return json_line({"data": suggestion.fields, "predictions": [prediction]})


def _result(control: str, kind: str, value: Fields, score: float | None) -> Fields:
    result: Fields = {"from_name": control, "to_name": "text", "type": kind, "value": value}
    if score is not None:
        result["score"] = score
    return result
