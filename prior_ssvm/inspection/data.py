"""What is in a data file, and how much of it a model knows."""

from itertools import pairwise

import numpy as np

from ..data.dataset import Dataset
from ..data.hidden_sets import hidden_sets
from ..data.reader import Chunk, Reader
from ..data.tags.matching import check_has_entities
from ..data.tags.schemes import Tagset, scheme_of
from ..data.tokens import Tokens
from ..inference.structures import span_decoder_of
from ..models.base import BaseModel
from ..system.errors import warn
from .models import Facts

_SAMPLE_TOKENS = 30


def _telling_sentence(data: Dataset) -> tuple[int, int]:
    """Return the bounds of an early sentence with more than one label, or else of the first."""
    spans = list(pairwise(data.bounds[:200].tolist()))
    if data.targets is not None:
        for start, end in spans:
            if len(np.unique(data.targets[start:end])) > 1:
                return start, end
    return spans[0]


def _sample(chunk: Chunk) -> Facts:
    """Return one sentence as a table of its cells and labels."""
    data = chunk.data
    content = chunk.examples.content
    if not isinstance(content, Tokens) or data.schema.input != "columns":
        return {}

    start, end = _telling_sentence(data)
    shown = slice(start, min(end, start + _SAMPLE_TOKENS))
    part = Tokens(content.text, [column[shown] for column in content.columns])
    columns = [["word", *part.cells(0)]]
    columns += [["feature", *part.cells(c)] for c in range(1, len(part.columns))]
    if data.targets is not None:
        columns.append(["label", *(data.labels[i] for i in data.targets[shown])])

    rows = [list(row) for row in zip(*columns, strict=True)]
    return {"sample": {"line": int(chunk.examples.token_lines[start]), "rows": rows}}


def _counts(data: Dataset) -> dict[str, int]:
    """Count the tokens of each label, or the spans and classes of joint or nested data."""
    structure = data.schema.structure
    if data.targets is None:
        return {}
    if not structure.has_own_search:
        return dict(zip(data.labels, data.label_counts().tolist(), strict=True))
    spans, names = span_decoder_of(structure).marked(data.gold, data.labels, data.bounds)
    return dict(zip(names, np.bincount(spans.types, minlength=len(names)).tolist(), strict=True))


def describe_data(reader: Reader, model: BaseModel | None) -> Facts:
    data = reader.read().known(cut=False)
    if error := hidden_sets(data, model.labels if model else ()):
        warn(error.cause, error.path, error.line)
    scheme = scheme_of(data, model.scheme if model else None)
    check_has_entities(data, model.scheme if model else "iob2")

    settings = {
        "format": reader.format,
        "roles": reader.parser.describe(),
        "structure": data.schema.structure.name,
        "columns": data.schema.n_columns or None,
        "examples": len(data),
        "tokens": data.n_tokens,
        "longest example": int(np.diff(data.bounds).max()),
        "features": len(data.features),
        "features a token": round(len(data.ids) / data.n_tokens, 1),
        "labels": len(data.labels),
        "scheme": scheme,
    }
    if scheme and data.targets is not None:
        settings |= _entity_counts(data, reader)
    if model:
        settings |= _known_to(model, data)

    return {
        "settings": {key: value for key, value in settings.items() if value is not None},
        "counts": _counts(data),
        **(_sample(reader.first) if reader.first else {}),
    }


def _entity_counts(data: Dataset, reader: Reader) -> Facts:
    """Count the entities that the tags mark, and the file's spans that they cannot."""
    tags, names = data.schema.structure.flat(data.gold, data.labels)
    n_entities = len(Tagset(names).entities(tags, data.bounds).firsts)
    facts = {"entities": n_entities}
    if reader.spans and len(reader.spans.types) > n_entities:
        facts["more entities, nested"] = len(reader.spans.types) - n_entities
    return facts


def _known_to(model: BaseModel, data: Dataset) -> Facts:
    is_known = model.features.ids_of(data.features) >= 0
    new_labels = [label for label in data.labels if label not in model.labels]
    return {
        "features known to the model": f"{is_known.sum() / max(1, len(is_known)):.1%}",
        "feature occurrences known": f"{is_known[data.ids].sum() / max(1, len(data.ids)):.1%}",
        "labels new to the model": " ".join(new_labels) or "none",
    }
