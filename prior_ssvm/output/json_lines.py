"""Writes an object on a line for each example.

{"text": "Mirra left", "entities": [{"start": 0, "end": 5, "label": "PER", "text": "Mirra"}]}
{"text": "The soup was cold.", "label": "bad", "confidence": 0.874}

Native code writes the usual fields, and the tests hold it to the objects of objects.py.
"""

from collections.abc import Iterable

import numpy as np

from .._native import json_lines as native
from .._native.names import Names
from ..data.dataset import offsets_of
from ..data.examples import Examples, Fields
from ..data.tokeniser import Passages
from ..inference.predictions import NO_LABEL, Decisions, Predictions
from ..system.errors import DataError
from ..system.json_text import json_text
from .objects import answer_fields, given_fields, tagged_objects
from .placing import extents, has_no_class, span_offsets
from .writer import Writer

_NO_CONFIDENCE = -1.0


def json_line(fields: Fields) -> bytes:
    return f"{json_text(fields)}\n".encode()


class JsonLinesWriter(Writer):
    def answers(self, examples: Examples, predictions: Predictions) -> list[bytes]:
        return self.text(examples, predictions).splitlines(keepends=True)

    def text(self, examples: Examples, predictions: Predictions) -> bytes:
        options = self._job.options
        passages = examples.running_text()
        if options.margins or options.explain or predictions.gives_sets:
            return b"".join(map(json_line, _objects(examples, passages, predictions)))

        classes = entities = None
        if predictions.classes is not None:
            classes = _classes(examples, predictions, predictions.classes)
        if predictions.spans is not None:
            entities = _entities(examples, passages, predictions.spans.only_kept())
        return native.json_lines(_given(examples, passages, predictions), classes, entities)

    def fault(self, error: DataError) -> bytes:
        return json_line({"line": error.line, "error": error.cause})


def _objects(
    examples: Examples, passages: Passages | None, predictions: Predictions
) -> list[Fields]:
    if passages is not None:
        return tagged_objects(examples, passages, predictions)
    pairs = zip(examples.lines.tolist(), answer_fields(examples, None, predictions), strict=True)
    return [{"line": line, **answer} for line, answer in pairs]


def _given(
    examples: Examples, passages: Passages | None, predictions: Predictions
) -> native.Fields:
    """Return each example's record, or its text, or with no text its line."""
    if passages is None:
        return _encoded(b'"line": %d' % line for line in examples.lines.tolist())
    if examples.records is None:
        return native.Texts(passages.text, passages.text_starts)
    records = given_fields(examples, passages, predictions)
    return _encoded(json_text(record)[1:-1].encode() for record in records)  # less the braces


def _encoded(fields: Iterable[bytes]) -> native.Encoded:
    items = list(fields)
    sizes = np.fromiter(map(len, items), np.int64, len(items))
    return native.Encoded(b"\n".join([*items, b""]), offsets_of(sizes + 1).astype(np.int32))


def _classes(examples: Examples, predictions: Predictions, classes: Decisions) -> native.Classes:
    is_answered = ~has_no_class(examples, predictions)
    own = classes.offsets_by(examples.firsts[:-1][is_answered])

    labels = np.full(len(examples), NO_LABEL, np.int32)
    labels[is_answered] = np.where(classes.kept[own], classes.types[own], NO_LABEL)
    confidences = np.full(len(examples), _NO_CONFIDENCE)
    if classes.confidences is not None:
        confidences[is_answered] = classes.confidences[own]
    return native.Classes(Names(classes.names), labels, confidences)


def _entities(examples: Examples, passages: Passages | None, spans: Decisions) -> native.Entities:
    return native.Entities(
        spans.offsets_by(examples.firsts),
        span_offsets(spans, examples, passages),
        Names(spans.names),
        spans.types,
        spans.confidences,
        None if passages is None else passages.text,
        None if passages is None else extents(spans, passages.byte_spans),
        None if spans.is_ruled is None else spans.is_ruled.view(np.uint8),
    )
