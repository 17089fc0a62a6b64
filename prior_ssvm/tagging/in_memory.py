"""Tags texts and data in memory, with the objects that the command writes as JSON lines."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.examples import Examples, Fields, Matches, Sparse
from ..data.formats.text import check_reads_text
from ..data.schema import INPUT_KINDS
from ..data.tokeniser import Passages
from ..inference.options import TaggingOptions
from ..inference.predictions import Predictions
from ..inference.predictor import Predictor
from ..models.base import BaseModel
from ..output.objects import tagged_objects
from ..system.errors import DataError
from .selection import LeastSure

_BATCH = 1000  # texts


def tag_objects(
    model: BaseModel,
    x: Dataset | Iterable[Any],
    options: TaggingOptions,
    threads: int,
    matches: Matches | None = None,
) -> list[Fields]:
    """Return an object for each example of data, each text, or each dict with a text."""
    predictor = Predictor(model, options)

    batches: Iterable[tuple[Examples, Predictions]]
    if isinstance(x, Dataset):
        batches = [(_examples_of(x), predictor.predict_data(x, None, threads, matches))]
    else:
        batches = ((each, predictor.predict(each, threads=threads)) for each in _cut(predictor, x))

    found: list[Fields] = []
    selection = LeastSure[Fields](options.least_sure) if options.least_sure else None
    for examples, predictions in batches:
        objects = tagged_objects(examples, examples.passages, predictions)
        if selection is None:
            found += objects
        else:
            assert predictions.margins is not None
            selection.add(objects, _keys(examples), predictions.margins, examples.firsts)
    return found if selection is None else selection.items


def redact_objects(
    model: BaseModel, items: Sequence[Any], options: TaggingOptions, threads: int
) -> list[str | Fields]:
    """Return each text, or each dict with a text, as --output-format redacted writes it."""
    from ..output.redacted import SPANS_ONLY, Redaction, check_can_redact

    check_can_redact(model, options)
    predictor = Predictor(model, options, SPANS_ONLY)
    redacted: list[Any] = []
    for examples in _cut(predictor, items):
        spans = predictor.predict(examples, threads=threads).spans
        assert examples.passages is not None and spans is not None
        redaction = Redaction(examples.passages, spans)
        if examples.records is None:
            redacted += redaction.texts()
        else:
            redacted += redaction.records(list(examples.records))

    pairs = zip(items, redacted, strict=True)
    return [x["text"] if isinstance(item, str) and isinstance(x, dict) else x for item, x in pairs]


def _keys(examples: Examples) -> Sequence[Hashable]:
    """Return what tells an example from a repeat of it."""
    return range(len(examples)) if examples.passages is None else examples.passages.texts()


def _examples_of(data: Dataset) -> Examples:
    """Return what the objects show of data. Its words make a text, with a space between them."""
    if data.words:
        passages = Passages.of_words(data.words.texts(), data.bounds)
        return Examples.of_texts(passages, count(1))
    opens = np.zeros(data.n_tokens, bool)
    opens[data.bounds[:-1]] = True
    return Examples(Sparse(data.starts, data.ids, data.values), opens, np.cumsum(opens))


def _cut(predictor: Predictor, items: Iterable[Any]) -> Iterator[Examples]:
    model = predictor.model
    if model.schema.input not in ("columns", "documents"):
        raise DataError(f"the model reads {INPUT_KINDS[model.schema.input]}, not text", model.path)
    check_reads_text(model.schema, model.path)

    rest = iter(items)
    n_done = 0
    while batch := list(islice(rest, _BATCH)):
        lines = range(n_done + 1, n_done + len(batch) + 1)
        n_done += len(batch)
        if all(isinstance(item, str) for item in batch):
            yield predictor.cut(batch, lines)
        else:
            records = list(map(_as_record, batch))
            yield predictor.cut([record["text"] for record in records], lines, records)


def _as_record(item: object) -> Fields:
    record = dict(item) if isinstance(item, Mapping) else {"text": item}
    if not isinstance(record.get("text"), str):
        raise DataError(f'expected a text, or a dict with a "text", found {type(item).__name__}')
    return record
