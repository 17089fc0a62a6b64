"""Tag schemes: finding the entities that tags mark, and marking them in another scheme."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .dataset import Dataset, Flags, Ids, Offsets

# The prefixes of an entity's (first, inner, last, only) token.
SCHEMES = {"iob1": "IIII", "iob2": "BIIB", "bioes": "BIES", "bilou": "BILU", "bmes": "BMES"}
_PREFIXES = "BIESLUM"


def split_tag(label: str) -> tuple[str, str]:
    """(prefix, type); the prefix is empty for a label that marks no entity."""
    if label and label[0] in _PREFIXES and label[1:2] in ("", "-"):
        return label[0], label[2:]
    return "", ""


def marks_entities(labels: Sequence[str]) -> bool:
    """A few other labels, such as a mistyped O, lie outside every entity."""
    parts = [split_tag(label) for label in labels if label != "O"]
    n_typed = sum(bool(kind) for _, kind in parts)
    untyped = {"B", "I"} <= set(labels) and all(prefix for prefix, _ in parts)
    return untyped or (n_typed > 0 and 3 * n_typed >= 2 * len(parts))


class Entities(NamedTuple):
    firsts: Offsets
    lasts: Offsets
    types: Ids


class Tagset:
    """Labels as prefixes and types, for array operations on label ids."""

    def __init__(self, labels: Sequence[str]) -> None:
        parts = [split_tag(label) for label in labels]
        self.types = sorted({kind for prefix, kind in parts if prefix})
        place = {kind: i for i, kind in enumerate(self.types)}
        self.type_of = np.array([place[kind] if p else -1 for p, kind in parts], np.int32)
        self._prefixes = [prefix for prefix, _ in parts]

    def has_prefix(self, prefixes: str) -> Flags:
        return np.array([bool(p) and p in prefixes for p in self._prefixes], bool)

    def entities(self, tags: Ids, bounds: Offsets, strict: str | None = None) -> Entities:
        """Lenient as conlleval is: a stray I opens an entity. strict keeps only those that are
        well formed in that scheme."""
        types = self.type_of[tags]
        joins = np.zeros(len(tags) + 1, bool)  # token t continues the entity of token t − 1
        joins[1:-1] = (
            (types[1:] == types[:-1])
            & self.has_prefix("IMEL")[tags[1:]]
            & self.has_prefix("BIM")[tags[:-1]]
        )
        joins[bounds] = False
        firsts = np.flatnonzero((types >= 0) & ~joins[:-1])
        lasts = np.flatnonzero((types >= 0) & ~joins[1:])
        if strict:
            kept = self._well_formed(tags, bounds, firsts, lasts, strict)
            firsts, lasts = firsts[kept], lasts[kept]
        return Entities(firsts, lasts, types[firsts])

    def _prefix_places(self, entities: Entities, bounds: Offsets, scheme: str, n: int) -> Ids:
        """For each token, the place in _PREFIXES of its prefix in that scheme, or −1."""
        first, inner, last, only = (_PREFIXES.index(prefix) for prefix in SCHEMES[scheme])
        firsts, lasts, types = entities
        depth = np.zeros(n + 1, np.int32)
        depth[firsts] += 1
        depth[lasts + 1] -= 1
        places = np.where(np.cumsum(depth[:-1]) > 0, inner, -1).astype(np.int32)
        places[lasts] = last
        places[firsts] = np.where(firsts == lasts, only, first)
        if scheme == "iob1":  # B only parts two touching entities of one type
            touching = firsts[1:][(firsts[1:] == lasts[:-1] + 1) & (types[1:] == types[:-1])]
            places[touching[~np.isin(touching, bounds)]] = _PREFIXES.index("B")
        return places

    def _well_formed(
        self, tags: Ids, bounds: Offsets, firsts: Offsets, lasts: Offsets, scheme: str
    ) -> Flags:
        entities = Entities(firsts, lasts, self.type_of[tags[firsts]])
        found = np.array([_PREFIXES.index(p) if p else -1 for p in self._prefixes])[tags]
        wrong = found != self._prefix_places(entities, bounds, scheme, len(tags))
        faults = np.append(0, np.cumsum(wrong))
        return faults[lasts + 1] == faults[firsts]

    def retag(
        self, labels: Sequence[str], tags: Ids, bounds: Offsets, scheme: str
    ) -> tuple[list[str], Ids]:
        """The same entities in another scheme: (labels, tags). Some labels may be unused."""
        places = self._prefix_places(self.entities(tags, bounds), bounds, scheme, len(tags))
        outside = [
            label for label, prefix in zip(labels, self._prefixes, strict=True) if not prefix
        ]
        marked = [f"{p}-{kind}" if kind else p for kind in self.types for p in _PREFIXES]
        unmarked = len(marked) + np.cumsum(self.type_of < 0) - 1
        moved = np.where(places >= 0, self.type_of[tags] * len(_PREFIXES) + places, unmarked[tags])
        return marked + outside, moved.astype(np.int32)


def possible_schemes(labels: Sequence[str], tags: Ids, bounds: Offsets) -> list[str]:
    """The schemes that these tags fit best. A small sample may fit several, or mark no entities."""
    if not marks_entities(labels):
        return []
    tagset = Tagset(labels)
    counts = {name: len(tagset.entities(tags, bounds, name).firsts) for name in SCHEMES}
    return [
        name
        for name in ("iob2", "iob1", "bioes", "bilou", "bmes")
        if counts[name] == max(counts.values())
    ]


def scheme_of(data: Dataset, preferred: str | None = None) -> str | None:
    if data.schema.structure != "chain" or data.targets is None:
        return None
    schemes = possible_schemes(data.labels, data.targets, data.bounds)
    return preferred if preferred in schemes else next(iter(schemes), None)


def in_scheme(data: Dataset, scheme: str) -> Dataset:
    labels, targets = Tagset(data.labels).retag(data.labels, data.gold, data.bounds, scheme)
    return replace(data, labels=tuple(labels), targets=targets).without_unused_labels()


def legal_paths(labels: Sequence[str], scheme: str) -> tuple[Flags, Flags, Flags]:
    """Which labels may (start a sequence, follow each other as [from, to], end a sequence)."""
    tagset = Tagset(labels)
    same_type = tagset.type_of[:, None] == tagset.type_of
    continues = tagset.has_prefix({"iob1": "B", "iob2": "I"}.get(scheme, "IMEL"))
    unfinished = tagset.has_prefix("BIM")
    must_go_on = unfinished & (scheme not in ("iob1", "iob2"))
    follows = np.where(continues, unfinished[:, None] & same_type, ~must_go_on[:, None])
    return ~continues, follows, ~must_go_on
