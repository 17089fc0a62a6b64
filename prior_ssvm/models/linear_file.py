"""The sections of a linear model's file. A prefix marks those of an embedded model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._native.names import Names
from ..data.dataset import Ids, Reals
from ..data.schema import Schema
from ..data.sections import (
    Entries,
    Sections,
    Settings,
    list_section,
    matrix_section,
    number_within,
    one_of,
)
from ..data.structures import MULTILABEL
from ..system.errors import DataError
from .class_means import ClassMeans
from .constraints import Constraints
from .header import header_sections, read_header
from .history_file import history_sections, read_history
from .linear import LinearModel
from .links import Links, link_sections, read_links
from .seeded import SeededWeights
from .statistics import COLUMNS
from .weights import History, Weights

_SOURCE = "source."


def write(model: LinearModel, threads: int, prefix: str = "") -> Iterator[bytes]:
    constraints = model.constraints if model.scheme else None
    settings = {
        "loss-scale": model.loss_scale,
        "constrain": "yes" if constraints else None,
        "margin": model.margin,
        "threshold": model.threshold or None,
        "likeness": " ".join(map(repr, model.likeness)) or None,
    }
    yield from header_sections(model, prefix, settings)
    if constraints and constraints.exceptions:
        yield from constraints.sections(prefix, model.labels)

    yield from _weight_sections(model, prefix, threads)
    if model.precedence:
        yield list_section(f"{prefix}precedence", model.precedence)

    if model.statistics:
        name = f"{prefix}statistics"
        rows = model.statistics.arrays
        yield from matrix_section(name, model.features, Names(COLUMNS), *rows, threads)
    if model.means:
        listed = _in_reading_order(model, np.flatnonzero(np.diff(model.means.table.starts)))
        features = model.features.take(listed)
        yield from model.means.rows(listed).sections(prefix, features, model.labels, threads)


def _in_reading_order(model: LinearModel, rows: np.ndarray) -> Ids:
    """Put last the features with no weights, as a reader numbers them, so that a model which is
    loaded and saved keeps its bytes."""
    is_weightless = np.diff(model.weights.starts)[rows] == 0
    return rows[np.argsort(is_weightless, kind="stable")].astype(np.int32)


def _weight_sections(model: LinearModel, prefix: str, threads: int) -> Iterator[bytes]:
    labels = Names(model.labels)
    if model.weights.transitions is not None:
        edges = Weights.from_dense(model.weights.transitions)
        yield from matrix_section(f"{prefix}transitions", labels, labels, *edges.arrays)

    listed = model.weights
    if seeded := model.short_form():
        yield from seeded.sections(prefix, model.features, labels, threads)
        listed = seeded.change
    yield from matrix_section(f"{prefix}weights", model.features, labels, *listed.arrays, threads)

    history = model.weights.history
    if isinstance(history, Links):
        yield from link_sections(history, prefix, model.features, model.labels, threads)
    elif history:
        yield from history_sections(history, prefix, model.features, model.labels, threads)


def read(sections: Sections, settings: Settings, prefix: str = "") -> LinearModel:
    header = read_header(sections, prefix, settings)
    own_settings = _read_settings(sections, prefix, settings, header)
    structure = header["schema"].structure
    is_sequence = structure.is_sequence
    labels = Names(header["labels"])
    transitions = _read_transitions(sections, prefix, labels, is_sequence)

    # Any of these sections may add features, so they become tables only once all are read.
    features = Names()
    seed_columns = Names()
    history: History | None = None
    seeds = statistics = means = None
    if f"{prefix}seeds" in sections:
        mixture = sections.matrix(f"{prefix}seeds", seed_columns, True, labels)
        seeds = sections.matrix(f"{prefix}seed-weights", features, True, seed_columns, True)
    entries = sections.matrix(f"{prefix}weights", features, True, labels)
    if f"{prefix}statistics" in sections:
        statistics = _read_statistics(sections, prefix, features)
    if f"{prefix}means" in sections:
        means = sections.matrix(f"{prefix}means", features, True, labels)

    if structure.has_own_search:
        _check_span_model(header, transitions, sections.path)
        if transitions is not None and f"{prefix}links" in sections:
            history = read_links(sections, prefix, features, header["labels"])
    elif any(prefix + name in sections for name in ("transitions.2", "emissions.1", "pairs")):
        history = read_history(sections, prefix, features, header)

    n_features = len(features)
    weights = Weights.from_entries((n_features, len(labels)), *entries, transitions)
    model = LinearModel(
        **header,
        **own_settings,
        features=features,
        weights=replace(weights, history=history),
        precedence=() if is_sequence else _read_precedence(sections, prefix, header["labels"]),
    )
    if seeds is not None:
        model = _with_seeds(model, seed_columns, seeds, mixture, sections.path)
    if statistics is not None:
        table = Weights.from_entries((n_features, len(COLUMNS)), *statistics)
        model = replace(model, statistics=table)
    if means is not None:
        class_means = ClassMeans.from_sections(sections, prefix, means, n_features, labels)
        model = replace(model, means=class_means)
    return model


def _read_settings(
    sections: Sections, prefix: str, settings: Settings, header: dict[str, Any]
) -> dict[str, Any]:
    """Return the fields that a linear model takes from [model] and [exceptions]."""
    fields: dict[str, Any] = {
        "loss_scale": settings.required("loss-scale", number_within(float, 1e-30, 1e30)),
        "margin": settings.optional("margin", number_within(float, 0, 1e30)),
        "likeness": settings.optional("likeness", _cosines) or (),
    }
    if header["schema"].structure is MULTILABEL:
        fields["threshold"] = settings.optional("threshold", number_within(float, -1e6, 1e6)) or 0.0
    is_constrained = settings.optional("constrain", one_of("yes", "no")) == "yes"
    settings.finish()

    constraints = Constraints()
    if f"{prefix}exceptions" in sections:
        constraints = Constraints.from_sections(sections, prefix, header["labels"])
    if is_constrained:
        fields["constraints"] = constraints
    return fields


def _check_span_model(header: dict[str, Any], transitions: Reals | None, path: str) -> None:
    structure = header["schema"].structure
    has_parts = (transitions is not None) == structure.has_transitions
    has_input = header["schema"].input == "columns" and header["scheme"] == structure.scheme
    if not (has_parts and has_input and structure.has_labels(header["labels"])):
        cause = f"its labels, settings or sections are not those of a {structure} model"
        raise DataError(cause, path)


def _cosines(text: str) -> tuple[float, ...]:
    return tuple(map(number_within(float, -1, 1), text.split()))


def _read_transitions(
    sections: Sections, prefix: str, labels: Names, is_sequence: bool
) -> Reals | None:
    if f"{prefix}transitions" not in sections:
        return None
    if not is_sequence:
        raise DataError("only a chain model can have [transitions]", sections.path)

    edges = sections.matrix(f"{prefix}transitions", labels, False, labels)
    transitions = np.zeros((len(labels), len(labels)))
    transitions[edges.rows, edges.columns] = edges.values
    return transitions


def _read_statistics(sections: Sections, prefix: str, features: Names) -> Entries:
    entries = sections.matrix(f"{prefix}statistics", features, True, Names(COLUMNS))
    if (entries.values[entries.columns != COLUMNS.index("centre")] < 0).any():
        raise DataError("a count or a scale in [statistics] is negative", sections.path)
    return entries


def _read_precedence(sections: Sections, prefix: str, labels: tuple[str, ...]) -> tuple[str, ...]:
    if f"{prefix}precedence" not in sections:
        return ()
    precedence = tuple(label for _, label in sections.items(f"{prefix}precedence"))
    if sorted(precedence) != sorted(labels):
        raise DataError("[precedence] must list each label once", sections.path)
    return precedence


def _with_seeds(
    model: LinearModel, columns: Names, table: Entries, mixture: Entries, path: str
) -> LinearModel:
    """Return the model whose weights are table × mixture, plus those that it has."""
    seeded = SeededWeights(
        tuple(columns),
        Weights.from_entries((len(model.features), len(columns)), *table),
        Weights.from_entries((len(columns), len(model.labels)), *mixture),
        model.weights,
    )
    if not np.isfinite(seeded.weights.values).all():
        raise DataError("the seeded weights overflow", path)
    return replace(model, weights=seeded.weights, seeded=seeded)


def write_source(source: LinearModel, threads: int) -> Iterator[bytes]:
    """Write the source model that another kind carries along."""
    return write(source, threads, _SOURCE)


def has_source(sections: Sections) -> bool:
    return f"{_SOURCE}model" in sections


def read_source(sections: Sections, outer: Schema) -> LinearModel:
    settings = sections.settings(f"{_SOURCE}model")
    settings.required("kind", one_of(LinearModel.KIND))
    source = read(sections, settings, _SOURCE)
    if (source.schema.input, source.schema.structure) != (outer.input, outer.structure):
        raise DataError("the embedded source model reads another kind of input", sections.path)
    return source
