"""A set of typed spans, of which any two are apart or one lies inside the other.

The labels are the columns of the weights. Beside O, each type has one for each role that a token
plays in a span, and the same again for a span inside another. Targets are a layer of tags for each
depth, [token, depth]: a type's `first` or `inside` label, or −1 outside all spans of that depth.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .spans import OUTSIDE, SpanRows, SpanStructure

_OUTER_ROLES = ("first", "inside", "last", "only")
ROLES = (*_OUTER_ROLES, *(f"inner-{role}" for role in _OUTER_ROLES))
LONGEST_SPAN = 128  # tokens
DEEPEST = 8  # spans around one token
MOST_TYPES = 500


def labels_of(types: Iterable[str]) -> tuple[str, ...]:
    """Return the labels of some types, in their usual order."""
    return tuple(sorted({OUTSIDE, *(f"{role}:{name}" for name in types for role in ROLES)}))


def type_of(label: str) -> str:
    return label.partition(":")[2]


def types_of(labels: Sequence[str]) -> list[str]:
    """Return the types of some labels. Spans number their types in this order."""
    return sorted({type_of(label) for label in labels if label != OUTSIDE})


def columns_of(labels: Sequence[str]) -> NDArray[np.int32]:
    """Return the place in labels of each [type, role]."""
    place = {label: k for k, label in enumerate(labels)}
    rows = [[place[f"{role}:{name}"] for role in ROLES] for name in types_of(labels)]
    return np.array(rows, np.int32).reshape(-1, len(ROLES))


def with_depths(firsts: NDArray, lasts: NDArray, types: NDArray) -> SpanRows:
    """Put spans in reading order, outer before inner. No two may cross or be alike."""
    order = np.lexsort((-lasts, firsts))
    ended = np.searchsorted(np.sort(lasts), firsts[order])
    depths = np.arange(len(order)) - ended
    return np.column_stack([firsts[order], lasts[order], types[order], depths]).astype(np.int32)


def layers_of(spans: SpanRows, labels: Sequence[str], n_tokens: int) -> NDArray[np.int32]:
    """Return the targets that mark some spans, less any that lie too deep."""
    firsts, lasts, types, depths = spans[spans[:, -1] < DEEPEST].T
    columns = columns_of(labels)

    # Within a layer the spans are apart, so a running sum of their edges fills them.
    edges = np.zeros((n_tokens + 1, DEEPEST), np.int32)
    edges[firsts, depths] += columns[types, ROLES.index("inside")] + 1
    edges[lasts + 1, depths] -= columns[types, ROLES.index("inside")] + 1
    layers = np.cumsum(edges[:-1], axis=0, dtype=np.int32) - 1
    layers[firsts, depths] = columns[types, ROLES.index("first")]
    return layers


def spans_of(layers: NDArray, labels: Sequence[str]) -> SpanRows:
    """Return the spans that some targets mark, in reading order."""
    columns = columns_of(labels)
    opened_type = np.full(len(labels) + 1, -1, np.int32)
    opened_type[columns[:, ROLES.index("first")]] = np.arange(len(columns))

    is_marked = layers.T >= 0
    opens = opened_type[layers.T] >= 0
    goes_on = np.zeros_like(opens)
    goes_on[:, :-1] = (is_marked & ~opens)[:, 1:]
    depths, firsts = opens.nonzero()
    lasts = (is_marked & ~goes_on).nonzero()[1]
    return with_depths(firsts, lasts, opened_type[layers[firsts, depths]])


class Nested(SpanStructure):
    name = "nested"
    width = DEEPEST
    has_transitions = False
    most_labels = 1 + MOST_TYPES * len(ROLES)
    loss = 1.0  # of a false span
    miss_factor = 2.0  # few of a text's spans are entities, so equal costs would miss most
    c_factor = 2.5
    tolerated_errors = 0.0125

    def counts(self, targets: NDArray, n_labels: int) -> NDArray:
        return np.bincount(targets[targets >= 0], minlength=n_labels)

    def members(self, targets: NDArray) -> tuple[NDArray, NDArray]:
        return (targets >= 0).nonzero()[0], targets[targets >= 0]

    def renumbered(self, targets: NDArray, places: NDArray, n_labels: int) -> NDArray:
        return np.append(places, np.int32(-1))[targets]

    def needed_labels(self, used: Sequence[str]) -> Sequence[str]:
        return labels_of(types_of(used))

    def labels_of_types(self, types: Sequence[str]) -> tuple[str, ...]:
        return labels_of(types)

    def has_labels(self, labels: Sequence[str]) -> bool:
        return len(labels) > 1 and set(labels) == set(labels_of(types_of(labels)))

    def flat(self, targets: NDArray, labels: Sequence[str]) -> tuple[NDArray, Sequence[str]]:
        """Return the IOB2 tags of the outer spans."""
        names = [OUTSIDE, *(f"{prefix}-{name}" for name in types_of(labels) for prefix in "BI")]
        places = np.zeros(len(labels) + 1, np.int32)
        places[columns_of(labels)[:, :2].ravel()] = np.arange(1, len(names))
        return places[targets[:, 0]], names

    def named(self, targets: NDArray, labels: Sequence[str]) -> list[Any]:
        """Return each token's IOB2 tags from the outermost span inward, joined by a bar."""
        tags, names = self.flat(targets.reshape(-1, 1), labels)
        rows = tags.reshape(targets.shape).tolist()
        return ["|".join(names[k] for k in row if k) or OUTSIDE for row in rows]

    def emptied(self, targets: NDArray, labels: Sequence[str]) -> NDArray:
        return np.full_like(targets, -1)

    def spans(self, targets: NDArray, labels: Sequence[str]) -> tuple[SpanRows, list[str]]:
        return spans_of(targets, labels), types_of(labels)

    def type_names(self, labels: Sequence[str]) -> list[str | None]:
        return [None if label == OUTSIDE else type_of(label) for label in labels]

    def renamed(self, labels: Sequence[str], new_names: dict[str, str]) -> list[str]:
        parts = (label.partition(":") for label in labels)
        return [role + colon + new_names.get(name, name) for role, colon, name in parts]

    def size(self, n_examples: int, n_tokens: int) -> str:
        return f"{n_examples:,} sequences with nested spans, {n_tokens:,} tokens"


NESTED = Nested()
