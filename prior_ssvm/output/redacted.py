"""Writes each text with [TYPE] in the place of each entity, and nothing that would give one away.

Raw text comes back as plain lines, and records or a table's rows as JSON lines.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ..data.dataset import Ids, offsets_of
from ..data.examples import Examples, Fields
from ..data.tokeniser import Passages
from ..inference.options import TaggingOptions
from ..inference.predictions import Decisions, Predictions, Wanted
from ..models.base import BaseModel
from ..system.discretion import discreet
from ..system.errors import DataError, OptionError, warn
from .json_lines import json_line
from .placing import extents
from .redacted_fields import RedactedText, fields_with_prose, redacted_record
from .writer import Job, Writer

SPANS_ONLY = Wanted(confidences=False)


def check_can_redact(model: BaseModel, options: TaggingOptions) -> None:
    if model.scheme is None or model.schema.input != "columns":
        raise OptionError("--output-format redacted needs a model that marks entities in text")
    if options.explain or options.margins or options.least_sure or options.reject or options.pin:
        raise OptionError(
            "--output-format redacted does not go with --explain, --margins, --least-sure, "
            "--reject or --pin"
        )


class Redaction:
    """A batch's texts without their entities. Of nested ones, the outermost is named."""

    def __init__(self, passages: Passages, spans: Decisions) -> None:
        self._passages = passages
        spans = spans.only_kept()
        is_outermost = spans.firsts > np.append(-1, np.maximum.accumulate(spans.lasts))[:-1]
        self._spans = spans.take(np.flatnonzero(is_outermost))
        self._places: Ids = extents(self._spans, passages.byte_spans)

        marks = [f"[{name}]".encode() for name in spans.names]
        self._marks = [marks[k] for k in self._spans.types.tolist()]

    def lines(self) -> bytes:
        """Return the texts, with a line feed after each."""
        text = self._passages.text
        edges = [0, *self._places.ravel().tolist(), len(text)]
        pieces = [b""] * (2 * len(self._marks) + 1)
        pieces[::2] = map(text.__getitem__, map(slice, edges[::2], edges[1::2]))
        pieces[1::2] = self._marks
        return b"".join(pieces)

    def texts(self) -> list[str]:
        sizes = np.fromiter(map(len, self._marks), np.int64, len(self._marks))
        growth = offsets_of(sizes - (self._places[:, 1] - self._places[:, 0]))
        starts = self._passages.text_starts + growth[self._spans.offsets_by(self._passages.firsts)]

        lines = self.lines()
        return [_decoded(lines[start : end - 1]) for start, end in pairwise(starts.tolist())]

    def records(self, records: list[Fields]) -> list[Fields]:
        """Return the texts' records, as they may be passed on."""
        text = self._passages.text
        removed = [_decoded(text[start:end]) for start, end in self._places.tolist()]
        marks = list(map(_decoded, self._marks))
        edges = pairwise(self._spans.offsets_by(self._passages.firsts).tolist())

        rows = zip(records, self._passages.texts(), self.texts(), edges, strict=True)
        return [
            redacted_record(record, RedactedText(old, new, removed[first:end], marks[first:end]))
            for record, old, new, (first, end) in rows
        ]


def _decoded(text: bytes) -> str:
    return text.decode(errors="surrogatepass")


class RedactedWriter(Writer):
    def __init__(self, job: Job, send: Callable[[bytes], object]) -> None:
        super().__init__(job, send)
        check_can_redact(job.model, job.options)
        if job.input_format not in ("text", "jsonl"):
            cause = f"it is read as {job.input_format}, which holds no running text to redact"
            remedy = "raw text needs --format text, and a table a header and --word-column"
            raise DataError(cause, job.path, remedy=remedy)

    @property
    def wanted(self) -> Wanted:
        return SPANS_ONLY

    def text(self, examples: Examples, predictions: Predictions) -> bytes:
        assert examples.passages is not None and predictions.spans is not None
        redaction = Redaction(examples.passages, predictions.spans)
        if examples.records is None:
            return redaction.lines()

        records = redaction.records(list(examples.records))
        if keys := set(fields_with_prose(examples.records, records, examples.passages)):
            cause = "the words of other fields are passed on, less only the entities of the text"
            remedy = "to redact such a field, run again with --word-column"
            warn(cause, self._job.path, names=[f'"{key}"' for key in sorted(keys)], remedy=remedy)
        return b"".join(map(json_line, records))

    def fault(self, error: DataError) -> bytes:
        error = discreet(error)
        if self._job.input_format == "text":
            return super().fault(error)
        return json_line({"line": error.line, "error": error.cause})
