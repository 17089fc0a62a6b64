"""What is in a data file, and how much of it a model knows."""

import numpy as np

from ..data.dataset import Dataset
from ..data.schemes import Tagset, scheme_of
from ..models.base import BaseModel
from .models import Facts


def describe_data(data: Dataset, format: str, model: BaseModel | None) -> Facts:
    scheme = scheme_of(data)
    settings = {
        "format": format,
        "structure": data.schema.structure,
        "columns": data.schema.n_columns or None,
        "examples": len(data),
        "tokens": data.n_tokens,
        "longest example": int(np.diff(data.bounds).max()),
        "features": len(data.features),
        "features a token": round(len(data.ids) / data.n_tokens, 1),
        "labels": len(data.labels),
        "scheme": scheme,
        "entities": scheme and len(Tagset(data.labels).entities(data.gold, data.bounds).firsts),
    }
    if model:
        known = model.features.ids_of(data.features) >= 0
        settings |= {
            "features known to the model": f"{known.sum() / max(1, len(known)):.1%}",
            "feature occurrences known": f"{known[data.ids].sum() / max(1, len(data.ids)):.1%}",
            "labels new to the model": " ".join(x for x in data.labels if x not in model.labels)
            or "none",
        }
    counts = [] if data.targets is None else np.bincount(data.targets).tolist()
    return {
        "settings": {key: value for key, value in settings.items() if value is not None},
        "counts": dict(zip(data.labels, counts, strict=True)),
    }
