"""Annotates texts and data in memory, with the objects that the command writes as JSON lines."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..data.dataset import Dataset
from ..data.formats.text import TextCutter, check_lengths, check_reads_text
from ..data.schema import INPUT_KINDS
from ..data.tokeniser import Passages
from ..features.featuriser import Featuriser, completed
from ..models.base import BaseModel
from ..system.errors import DataError, warn
from .annotation import Annotator, own_fields
from .options import TaggingOptions, no_calibration
from .parts import schema_to_read
from .selection import LeastSure

_BATCH = 1000  # texts
# Making these takes longer than tagging a sentence. Each pair serves one thread at a time.
_IDLE: WeakKeyDictionary[BaseModel, list[tuple[TextCutter, Featuriser]]] = WeakKeyDictionary()


def _text_of(item: object) -> str:
    text = item.get("text") if isinstance(item, Mapping) else item
    if not isinstance(text, str):
        raise DataError(f'expected a text, or a dict with a "text", found {item!r:.60}')
    return text


def _batches(
    model: BaseModel, texts: Iterator[str], explains: bool
) -> Iterator[tuple[Dataset, Passages | None]]:
    schema, features = schema_to_read(model.schema, explains), model.features
    if schema.input not in ("columns", "documents"):
        raise DataError(f"the model reads {INPUT_KINDS[schema.input]}, not text", model.path)
    check_reads_text(schema, model.path)
    idle, plain = _IDLE.setdefault(model, []), schema.plain()
    try:
        cutter, featuriser = idle.pop()
    except IndexError:
        cutter, featuriser = TextCutter(schema), Featuriser(plain, features, False)
    while batch := list(islice(texts, _BATCH)):
        check_lengths(batch, None, range(len(batch)))
        passages = cutter.cut(batch)
        opens = passages.opens | (not schema.structure.is_sequence)
        bounds = np.append(np.flatnonzero(opens), len(opens))
        sparse, words = featuriser.apply(passages.tokens(), bounds)
        sparse.ids[sparse.ids < 0] = len(features)
        data = Dataset(plain, features, *sparse, bounds, words=words)
        yield completed(data, schema, False), passages
    idle.append((cutter, featuriser))


def annotate_objects(
    model: BaseModel, x: Dataset | Iterable[Any], options: TaggingOptions, threads: int
) -> list[dict[str, Any]]:
    """x is data, or texts, or dicts with a text, whose other fields are kept."""
    options.check(model)
    if model.calibration is None and not options.least_sure:
        warn(no_calibration(model), model.path)
    items: list[Any] = []
    if isinstance(x, Dataset):
        batches = iter([(x, x.words and Passages.of_words(x.words.texts(), x.bounds))])
    else:
        items = list(x)
        batches = _batches(model, map(_text_of, items), options.explain)
    annotator, selection = Annotator(model, options, threads), LeastSure(options.least_sure or 0)
    lines: list[bytes] = []
    for data, passages in batches:
        annotation = annotator.annotate(data)
        found = annotator.json_lines(annotation, passages)
        lines += found
        if options.least_sure and annotation.margins is not None:
            selection.add(found, annotation.margins, passages.firsts if passages else data.bounds)
    chosen: Iterable[int] = range(len(lines))
    if options.least_sure:
        place = {line: i for i, line in reversed(list(enumerate(lines)))}
        chosen = map(place.__getitem__, selection.items)
    return [_with_fields(json.loads(lines[i]), items[i] if items else None) for i in chosen]


def _with_fields(found: dict[str, Any], item: object) -> dict[str, Any]:
    if not isinstance(item, Mapping):
        return found
    own = own_fields("entities" in found)
    return {key: value for key, value in item.items() if key not in own} | found
