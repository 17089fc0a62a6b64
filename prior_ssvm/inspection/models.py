"""What is in a model, and what differs between two models."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._native.names import Names
from ..data.dataset import Flags, Reals, label_order
from ..models.base import BaseModel
from ..models.kernel import KernelModel
from ..models.linear import LinearModel
from ..models.links import Links
from ..models.weights import Mixture, Weights
from ..system.errors import DataError

Facts = dict[str, Any]


def _linear(model: BaseModel) -> LinearModel:
    if not isinstance(model, LinearModel):
        raise DataError(f"a {model.KIND} model has no table of weights", model.path)
    return model


def _is_dense(model: LinearModel) -> Flags:
    """Flag the features that are a dimension of an encoder or of word vectors."""
    projections = (p for each in model.schema.extractors for p in getattr(each, "projections", ()))
    ids = model.features.ids_of(Names(name for each in projections for name in each.names()))
    return np.isin(np.arange(len(model.features)), ids)


def _has_weights(weights: Weights) -> Flags:
    return np.diff(weights.starts) > 0


def _strongest(model: LinearModel, top: int, strength: Reals) -> dict[str, list[tuple[str, float]]]:
    """Return each label's strongest features, less digests and dimensions, which say nothing."""
    weights = model.weights
    owners = weights.features
    is_nameless = _is_dense(model) | model.features.is_digest()
    strength = np.where(is_nameless[owners], 0, strength)

    order = np.lexsort((-strength, weights.labels))
    order = order[strength[order] > 0]
    edges = np.searchsorted(weights.labels[order], np.arange(len(model.labels) + 1))
    return {
        label: [
            (model.features[owners[j]], float(weights.values[j])) for j in order[start:end][:top]
        ]
        for label, start, end in zip(model.labels, edges, edges[1:], strict=False)
    }


def _transitions(model: LinearModel, top: int) -> list[tuple[str, str, float]]:
    """Return the most favoured transitions, and then the most penalised."""
    if model.weights.transitions is None:
        return []
    flat = model.weights.transitions.ravel()
    order = np.argsort(-flat, kind="stable")
    favoured = order[flat[order] > 0][:top]
    penalised = order[flat[order] < 0][::-1][:top][::-1]

    k = len(model.labels)
    return [
        (model.labels[j // k], model.labels[j % k], float(flat[j])) for j in (*favoured, *penalised)
    ]


def _common_settings(model: BaseModel) -> Facts:
    schema = model.schema
    settings: Facts = {
        "kind": model.KIND,
        "structure": schema.structure.name,
        "input": schema.input,
        "columns": schema.n_columns or None,
        "kmer": schema.kmer or None,
        "scheme": model.scheme,
        "labels": " ".join(model.labels),
        "rules": " ".join(rule.type for rule in model.rules) or None,
        "most recall": None if model.recall is None else model.recall.most,
    }
    for n, extractor in enumerate(schema.extractors, 1):
        describe = getattr(extractor, "describe", None)
        settings[f"added {n}"] = extractor.KIND + (f": {describe()}" if describe else "")
    return settings


def _kernel_settings(model: KernelModel) -> Facts:
    settings: Facts = {}
    for n, part in enumerate(model.parts, 1):
        parameters = "".join(f", {name} {x:g}" for name, x in part.kernel.parameters().items())
        settings[f"part {n}"] = (
            f"{part.kernel.kind}{parameters}; {len(part.vectors)} support vectors"
        )
    if model.source is not None:
        settings["linear prior"] = f"{len(model.source.weights.values)} weights"
    return settings


def _linear_settings(model: LinearModel) -> Facts:
    weights = model.weights
    is_used = _has_weights(weights)
    settings: Facts = {
        "loss scale": model.loss_scale,
        "features": int(is_used.sum()),
        "known by digest": int((is_used & model.features.is_digest()).sum()) or None,
        "weights": len(weights.values),
        "norm": round(weights.square_norm() ** 0.5, 5),
        "constrained": "yes" if model.limits else None,
    }

    history = weights.history
    if isinstance(history, Links) and history.pairs:
        settings["link weights"] = len(history.pairs.values)
    elif history:
        settings["order"] = history.order
        settings["pair weights"] = len(history.pairs.values) if history.pairs else None

    dense = _is_dense(model)[weights.features]
    if dense.any():
        settings["dense weights"] = int(dense.sum())
        settings["dense norm"] = round(float(np.linalg.norm(weights.values[dense])), 5)
    return settings


def describe_model(model: BaseModel, top: int) -> Facts:
    settings = _common_settings(model)
    tables: Facts = {}
    if isinstance(model, KernelModel):
        settings |= _kernel_settings(model)
    elif isinstance(model, LinearModel):
        settings |= _linear_settings(model)
        tables["features"] = _strongest(model, top, model.weights.values)
        tables["transitions"] = _transitions(model, top)

    known = {key: value for key, value in settings.items() if value is not None}
    return {"settings": known | model.record, **tables}


def describe_change(new: BaseModel, old: BaseModel, top: int) -> Facts:
    """Describe new − old, by name, at the new model's loss scale."""
    after = _linear(new)
    before = _linear(old)
    labels = label_order(list({*after.labels, *before.labels}))
    features = after.features.copy()
    features.ids_of(before.features, True)
    features.reveal(before.features)

    added, removed = (
        m.numbered_by(features).weights.mixed(Mixture.by_name(m.labels, labels))
        for m in (after, before)
    )
    change = added.plus(removed.scaled(-after.loss_scale / before.loss_scale))
    difference = replace(after, features=features, labels=labels, weights=change)

    settings = {
        "new labels": " ".join(label for label in labels if label not in before.labels) or "none",
        "lost labels": " ".join(label for label in labels if label not in after.labels) or "none",
        "new features": int((_has_weights(added) & ~_has_weights(removed)).sum()),
        "changed weights": len(change.values),
        "distance": round(change.square_norm() ** 0.5, 5),
    }
    return {
        "settings": settings,
        "features": _strongest(difference, top, np.abs(change.values)),
        "transitions": _transitions(difference, top),
    }


def pruned(model: BaseModel, threshold: float) -> LinearModel:
    """Drop the feature weights that are smaller than threshold, and with them the certificate.

    Dense features keep theirs, which are all small and count together. A seeded model stays in
    its short form, whose table and change are pruned apart.
    """
    linear = _linear(model)
    is_dense = _is_dense(linear)

    def cut(weights: Weights) -> Weights:
        stays = (np.abs(weights.values) >= threshold) | is_dense[weights.features]
        return weights.with_values(np.where(stays, weights.values, 0))

    if seeded := linear.short_form():
        seeded = replace(seeded, table=cut(seeded.table), change=cut(seeded.change))
        kept = seeded.weights
    else:
        history = linear.weights.history
        if history is not None:
            history = history.with_pairs(cut)
        kept = replace(cut(linear.weights), history=history)

    statistics = linear.statistics
    if statistics is not None:
        is_used = _has_weights(kept)[statistics.features]
        statistics = statistics.with_values(np.where(is_used, statistics.values, 0))

    record = {key: value for key, value in model.record.items() if key not in ("primal", "dual")}
    record["pruned-below"] = repr(threshold)
    return replace(
        linear,
        weights=kept,
        seeded=seeded,
        statistics=statistics,
        recall=None,
        record=record,
        origin={},
    )
