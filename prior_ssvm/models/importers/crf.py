"""Builds our models from the weights of conditional random fields, which stay as they are.

With K labels, a pair of labels has the number previous · K + label.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._native.names import Names
from ...data.dataset import Offsets, Reals, label_order
from ...data.schema import Schema
from ...data.structures import CHAIN
from ...data.tags.schemes import SCHEMES, legal_paths, marks_entities, split_tag
from ...features import templates
from ..linear import LinearModel
from ..weights import History, Weights, check_size
from .building import Entries
from .crf_names import damaged, numbered_features

# For a scheme that marks a boundary of every entity: the one that marks it only between two
# entities of one type, and the prefix that does the marking.
_SPARING_SCHEMES = {"iob2": ("iob1", "B"), "ioe2": ("ioe1", "E")}


def check_weights(values: Reals, path: str) -> None:
    if not (np.abs(values) <= 1e38).all():
        raise damaged("a weight is not a number within ±1e38", path)


def crf_model(
    program: str,
    path: str,
    schema: Schema,
    labels: Sequence[str],
    names: Sequence[bytes],
    entries: Entries,
    transitions: Reals | None,
    pair_entries: Entries | None = None,
) -> LinearModel:
    """Return the model for weights that are numbered by `names` and `labels`."""
    may_be_cut = any("%m" in line.lower() for line in schema.template)
    features, rows = numbered_features(names, may_be_cut, path)
    ordered = label_order(labels)
    places = Names(ordered).ids_of(Names(labels)).astype(np.int64)

    def renumbered(given: Entries, columns: Offsets) -> Weights:
        kept = given.where(rows[given.features] >= 0)
        shape = (len(features), len(columns))
        return Weights.from_entries(shape, rows[kept.features], columns[kept.columns], kept.values)

    history = None
    if pair_entries is not None:
        check_size(len(labels), 1, path)
        pair_places = np.add.outer(places * len(labels), places).ravel()
        history = History(pairs=renumbered(pair_entries, pair_places))
    if transitions is not None:
        order = np.argsort(places)
        transitions = transitions[np.ix_(order, order)]
    weights = replace(renumbered(entries, places), transitions=transitions, history=history)

    return LinearModel(
        schema=schema,
        labels=ordered,
        features=features,
        scheme=_guess_scheme(ordered, weights),
        weights=weights,
        loss_scale=CHAIN.loss,
        margin=0.0,
        record={"imported-from": program},
    )


def block_sizes(names: Sequence[bytes], n_labels: int) -> tuple[Offsets, Offsets]:
    """Return how many weights each feature of a template has for labels, and for pairs."""
    kinds = np.array(names, "S1")
    by_label = np.where(np.isin(kinds, [b"U", b"u", b"*"]), n_labels, 0)
    by_pair = np.where(np.isin(kinds, [b"B", b"b", b"*"]), n_labels**2, 0)
    return by_label, by_pair


def template_model(
    program: str,
    path: str,
    schema: Schema,
    labels: Sequence[str],
    names: Sequence[bytes],
    indices: Offsets,
    values: Reals,
) -> LinearModel:
    """Return the model for one vector of weights, which has `values` at `indices`.

    The vector has a block for each name in turn: its weights by label, and then by pair.
    """
    check_weights(values, path)
    singles, pairs = _split_blocks(names, len(labels), indices, values, path)

    # A line without macros gives one feature to every token, whose pairs are the transitions.
    transitions = None
    constant_lines = [line.encode() for line in templates.transition_lines(schema.template)]
    if constant_lines:
        by_name = np.array([constant_lines.count(name.rstrip(b"\r")) for name in names], int)
        repeats = by_name[pairs.features]
        transitions = np.zeros((len(labels), len(labels)))
        np.add.at(transitions.reshape(-1), pairs.columns, pairs.values * repeats)
        pairs = pairs.where(repeats == 0)

    pair_entries = pairs if templates.pair_lines(schema.template) else None
    return crf_model(program, path, schema, labels, names, singles, transitions, pair_entries)


def _split_blocks(
    names: Sequence[bytes], n_labels: int, indices: Offsets, values: Reals, path: str
) -> tuple[Entries, Entries]:
    """Return a vector's weights by feature and label, and those by feature and pair."""
    by_label, by_pair = block_sizes(names, n_labels)
    ends = np.cumsum(by_label + by_pair)
    n_weights = ends[-1] if len(ends) else 0
    if len(indices) and not 0 <= indices.min() <= indices.max() < n_weights:
        raise damaged("a weight belongs to no feature", path)

    features = np.searchsorted(ends, indices, "right")
    columns = indices - (ends - by_label - by_pair)[features]
    is_pair = columns >= by_label[features]
    columns[is_pair] -= by_label[features[is_pair]]

    entries = Entries(features, columns, values)
    return entries.where(~is_pair), entries.where(is_pair)


def _guess_scheme(labels: Sequence[str], weights: Weights) -> str | None:
    """Return the narrowest scheme that has the labels' prefixes and suits the weights.

    IOB1 keeps B for an entity that follows its like, as IOE1 keeps E. The sign of that is that
    few features speak for the prefix, and that the steps which the scheme forbids weigh less.
    """
    if not marks_entities(labels):
        return None
    prefixes = np.array([split_tag(label)[0] for label in labels])
    scheme = _narrowest_scheme(set(prefixes))
    if scheme not in _SPARING_SCHEMES:
        return scheme

    sparing, marker = _SPARING_SCHEMES[scheme]
    support = np.bincount(weights.labels, np.maximum(weights.values, 0), len(labels))
    if support[prefixes == marker].sum() > 0.4 * support[prefixes == "I"].sum():
        return scheme
    if _forbidden_weight(labels, weights, sparing) <= _forbidden_weight(labels, weights, scheme):
        return sparing
    return scheme


def _narrowest_scheme(prefixes: set[str]) -> str:
    def misfit(name: str) -> tuple[int, int]:
        allowed = set(SCHEMES[name])
        return len(used - allowed), len(allowed)

    used = prefixes & set("".join(SCHEMES.values()))
    return min((name for name in SCHEMES if name not in ("iob1", "ioe1", "io")), key=misfit)


def _forbidden_weight(labels: Sequence[str], weights: Weights, scheme: str) -> float:
    """Return the sum of the transitions that the scheme forbids."""
    if weights.transitions is None:
        return 0.0
    _, may_follow, _ = legal_paths(labels, scheme)
    return weights.transitions[~may_follow].sum()
