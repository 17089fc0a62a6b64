"""Predictions as the objects that Model.tag returns and that JSON lines hold."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from ..data.examples import Examples, Fields
from ..data.tokeniser import Passages
from ..inference.predictions import Decisions, Predictions
from .placing import has_no_class, span_offsets

# They describe an earlier model's class, and would pass for this one's.
_STALE_DETAILS = ("confidence", "margin", "explanation")


def tagged_objects(
    examples: Examples, passages: Passages | None, predictions: Predictions
) -> list[Fields]:
    """Return an object for each example: what it came with, and then its answer."""
    given = given_fields(examples, passages, predictions)
    answers = answer_fields(examples, passages, predictions)
    for fields, answer in zip(given, answers, strict=True):
        fields.update(answer)
    return given


def given_fields(
    examples: Examples, passages: Passages | None, predictions: Predictions
) -> list[Fields]:
    """Return each example's text and other fields, with its own answer under another name."""
    if passages is None:
        return [{} for _ in range(len(examples))]
    if examples.records is None:
        return [{"text": text} for text in passages.texts()]

    given = [_passed_on(record, predictions) for record in examples.records]
    for fields, text in zip(given, passages.texts(), strict=True):
        fields["text"] = text
    if examples.table and examples.classes:  # A table's records lack the column of classes.
        for fields, label in zip(given, examples.classes.spellings(), strict=True):
            if label:
                fields[_free_name("label", fields)] = label
    return given


def _passed_on(record: Mapping[str, Any], predictions: Predictions) -> Fields:
    replaced = []
    stale: tuple[str, ...] = ()
    if predictions.classes is not None:
        replaced.append("label")
        stale = _STALE_DETAILS
    if predictions.spans is not None:
        replaced.append("entities")
        stale += ("near_misses",)

    fields = {}
    for key, value in record.items():
        if key in replaced:
            if value is not None:
                fields[_free_name(key, record)] = value
        elif key not in stale:
            fields[key] = value
    return fields


def _free_name(key: str, taken: Mapping[str, Any]) -> str:
    name = f"given_{key}"
    while name in taken:
        name = f"given_{name}"
    return name


def answer_fields(
    examples: Examples, passages: Passages | None, predictions: Predictions
) -> list[Fields]:
    """Return each example's "label", its "entities", or both, with their details."""
    answers: list[Fields]
    if predictions.classes is None:
        answers = [{} for _ in range(len(examples))]
    else:
        answers = _class_fields(examples, predictions, predictions.classes)

    if predictions.spans is not None:
        lists = _entity_lists(examples, passages, predictions.spans.only_kept())
        for answer, entities in zip(answers, lists, strict=True):
            answer["entities"] = entities

    if predictions.near_misses is not None:
        # They have no "label", so that a reader never takes them for gold spans.
        lists = _entity_lists(examples, passages, predictions.near_misses, "not_found_as")
        for answer, misses in zip(answers, lists, strict=True):
            if misses:
                answer["near_misses"] = misses
    return answers


def _details(decisions: Decisions) -> dict[str, list[Any]]:
    """Return each field that goes with a label, with its value for each decision."""
    details: dict[str, list[Any]] = {}
    if decisions.confidences is not None:
        details["confidence"] = decisions.confidences.tolist()
    if decisions.margins is not None:
        margins = decisions.margins.tolist()
        details["margin"] = [round(x, 6) if x < np.inf else None for x in margins]
    if decisions.explanations is not None:
        details["explanation"] = list(decisions.explanations)
    return details


def _labels(decisions: Decisions) -> list[str]:
    return [decisions.names[k] for k in decisions.types.tolist()]


def _entity_lists(
    examples: Examples, passages: Passages | None, spans: Decisions, label_key: str = "label"
) -> list[list[Fields]]:
    offsets = span_offsets(spans, examples, passages).tolist()
    entities: list[Fields] = [
        {"start": start, "end": end, label_key: label}
        for (start, end), label in zip(offsets, _labels(spans), strict=True)
    ]
    edges = spans.offsets_by(examples.firsts).tolist()
    lists = [entities[first:end] for first, end in pairwise(edges)]

    if passages is not None:
        for text, own in zip(passages.texts(), lists, strict=True):
            for entity in own:
                entity["text"] = text[entity["start"] : entity["end"]]
    for key, values in _details(spans).items():
        for entity, value in zip(entities, values, strict=True):
            entity[key] = value
    if spans.is_ruled is not None:
        for i in np.flatnonzero(spans.is_ruled).tolist():
            entities[i]["rule"] = True
    return lists


def _class_fields(examples: Examples, predictions: Predictions, classes: Decisions) -> list[Fields]:
    if predictions.gives_sets:
        classes = classes.only_kept()
    columns = {"label": _labels(classes), **_details(classes)}
    edges = classes.offsets_by(examples.firsts).tolist()
    unanswered = has_no_class(examples, predictions).tolist()
    kept = classes.kept.tolist()

    answers: list[Fields] = []
    for (first, end), has_none in zip(pairwise(edges), unanswered, strict=True):
        if has_none:
            answers.append({"label": None})
        elif predictions.gives_sets:
            answers.append({key: values[first:end] for key, values in columns.items()})
        elif kept[first]:
            answers.append({key: values[first] for key, values in columns.items()})
        else:  # The confidence shows why there is no class.
            answers.append({"label": None, "confidence": columns["confidence"][first]})
    return answers
