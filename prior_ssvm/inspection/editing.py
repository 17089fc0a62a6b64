"""Renames and removes a model's labels, with no data.

Renaming is exact, and so is removing a class. A merged label should score as the best of its
parts, which no sum of weights does, so the shares below are those that come nearest on dev files.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..adaptation.relabelling import DROP, LabelMap, rename_model, renamed, with_renamed_types
from ..data.tags.spelling import outside_label
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..system.errors import DataError, listed, warn
from ..training.structures import rules_of

_INTO_OUTSIDE = 0.4  # the share of a dropped tag's weights that O takes on
_MERGING_POWER = -0.25  # each of n merged labels has the share n to this power


def relabelled(model: BaseModel, label_map: LabelMap, drop: Collection[str]) -> LinearModel:
    """Return the model with some labels or entity types renamed, and others removed."""
    if type(model) is not LinearModel:
        raise DataError(f"the labels of a {model.KIND} model cannot be changed", model.path)
    types = rules_of(model.schema.structure).names_of_types(model.labels, model.scheme)
    known = sorted({*filter(None, types), *(rule.type for rule in model.rules if not rule.forbids)})
    if missing := [x for x in (*label_map, *drop) if x not in known and x not in model.labels]:
        raise DataError(f"it has no label {missing[0]!r}, only {listed(known)}", model.path)

    outside = outside_label(model.labels) if model.scheme else None
    dropped = set(drop)
    if outside or DROP not in model.labels:
        dropped |= {old for old, new in label_map.items() if new in (DROP, outside) and old != new}
    label_map = {old: new for old, new in label_map.items() if old not in dropped}
    if outside in dropped:
        raise DataError(f"a tagger of entities needs its label {outside!r}", model.path)

    by_label = rules_of(model.schema.structure).label_map(label_map, model.labels)
    names: list[str | None] = list(renamed(model.labels, by_label))
    is_dropped = np.array(
        [bool({x, y} & dropped) for x, y in zip(model.labels, types, strict=True)]
    )
    sizes = Counter(name for name, gone in zip(names, is_dropped, strict=True) if not gone)
    _check_sizes(model, sizes)

    shares = np.array([sizes[name] or 1 for name in names], float) ** _MERGING_POWER
    shares[is_dropped] = _INTO_OUTSIDE
    into = None if model.schema.structure.has_own_search else outside
    names = [into if gone else name for name, gone in zip(names, is_dropped, strict=True)]
    edited = with_renamed_types(rename_model(model, names, shares), label_map, dropped)

    # Renaming covers the same entities as before, but merging and dropping change the weights.
    recall = model.recall if len(edited.labels) == len(model.labels) else None
    if recall:
        recall = recall._replace(unmeasured=[label_map.get(x, x) for x in recall.unmeasured])

    record = {key: value for key, value in model.record.items() if key not in ("primal", "dual")}
    changes = [f"{old}={new}" for old, new in label_map.items()]
    record["relabelled"] = ",".join([*changes, *(f"{old}=" for old in sorted(dropped))])
    return replace(edited, recall=recall, record=record, origin={})


def _check_sizes(model: LinearModel, sizes: Counter[str | None]) -> None:
    """Refuse too few labels, and any merging that weights alone cannot come near."""
    structure = model.schema.structure
    if len(sizes) < (1 if structure.has_label_sets else 2):
        raise DataError("too few labels would be left to choose among", model.path)
    merged = sorted(str(name) for name, size in sizes.items() if size > 1)
    if not merged:
        return
    remedy = "give --label-map to ssvm-adapt, with some examples"
    if structure.has_label_sets or structure.has_own_search:
        raise DataError(
            f"a {structure} model's labels cannot be merged here", model.path, remedy=remedy
        )
    warn(
        f"without data, {listed(merged)} can only be merged roughly; to refit, {remedy}", model.path
    )
