"""Tag schemes: finding the entities that tags mark, and marking them in another scheme."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..dataset import Dataset, Flags, Ids, Offsets, label_order
from .spelling import (
    INNER_PREFIXES,
    PREFIXES,
    Spelling,
    marks_entities,
    outside_label,
    spelt_tags,
    split_tag,
)

__all__ = ["marks_entities", "split_tag"]

# The prefixes of an entity's (first, inner, last, only) token. In a tie the earlier is taken.
SCHEMES = {
    "iob2": "BIIB",
    "iob1": "IIII",
    "bioes": "BIES",
    "bilou": "BILU",
    "bmes": "BMES",
    "bmewo": "BMEW",
    "ioe2": "IIEE",
    "ioe1": "IIII",
    "io": "IIII",  # the label is the type alone
}


def has_prefixes(labels: Sequence[str]) -> bool:
    is_bare = "B" in labels and set(labels) <= {*PREFIXES, "O"}
    return is_bare or marks_entities(labels) or any(x.startswith(("B-", "I-")) for x in labels)


class Entities(NamedTuple):
    firsts: Offsets
    lasts: Offsets
    types: Ids


class Tagset:
    """Labels as prefixes and types, for array operations on label ids.

    Labels with no prefixes are taken for IO tags: a run of one label is an entity of that type.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        parts, self.spelling, _ = spelt_tags(labels)
        if labels and not has_prefixes(labels):
            outside = outside_label(labels)
            parts = [("", "") if label == outside else ("I", label) for label in labels]
            self.spelling = Spelling()
        self.types = sorted({kind for prefix, kind in parts if prefix})
        place = {kind: i for i, kind in enumerate(self.types)}
        self.type_of = np.array([place[kind] if p else -1 for p, kind in parts], np.int32)
        self._prefixes = [prefix for prefix, _ in parts]
        # Beside typed tags, a bare I takes the type of the entity that it continues.
        self.inherits = self.has_prefix(INNER_PREFIXES) & (self.type_of == place.get("", -2))
        self.inherits &= len(self.types) > 1

    def has_prefix(self, prefixes: str) -> Flags:
        return np.array([bool(p) and p in prefixes for p in self._prefixes], bool)

    def _token_types(self, tags: Ids, bounds: Offsets) -> Ids:
        types = self.type_of[tags]
        if not self.inherits.any():
            return types
        inherits = np.append(self.inherits[tags], False)
        inherits[1:] &= self.has_prefix("BIM")[tags]
        inherits[bounds] = False
        return types[np.maximum.accumulate(np.where(inherits[:-1], 0, np.arange(len(tags))))]

    def entities(self, tags: Ids, bounds: Offsets, strict: str | None = None) -> Entities:
        """Lenient as conlleval is: a stray I opens an entity. strict keeps only those that are
        well formed in that scheme."""
        types = self._token_types(tags, bounds)
        joins = np.zeros(len(tags) + 1, bool)  # token t continues the entity of token t − 1
        joins[1:-1] = (
            (types[1:] == types[:-1])
            & self.has_prefix(INNER_PREFIXES)[tags[1:]]
            & self.has_prefix("BIM")[tags[:-1]]
        )
        joins[bounds] = False
        firsts = np.flatnonzero((types >= 0) & ~joins[:-1])
        lasts = np.flatnonzero((types >= 0) & ~joins[1:])
        if strict:
            kept = self._well_formed(tags, bounds, firsts, lasts, strict)
            if strict == "iob1":  # as in seqeval, a stray B spoils only itself and a B before it
                is_b = np.append(self.has_prefix("B")[tags], False)
                is_stray = np.zeros(len(tags) + 1, bool)
                is_stray[firsts[~kept]] = True
                is_stray[bounds] = False
                firsts = firsts + (~kept & is_b[firsts])
                kept = (kept | is_b[firsts - 1]) & (firsts <= lasts)
                kept &= ~(is_b[lasts] & is_stray[lasts + 1])
            firsts, lasts = firsts[kept], lasts[kept]
        return Entities(firsts, lasts, types[firsts])

    def _prefix_places(self, entities: Entities, bounds: Offsets, scheme: str, n: int) -> Ids:
        """For each token, the place in PREFIXES of its prefix in that scheme, or −1."""
        first, inner, last, only = (PREFIXES.index(prefix) for prefix in SCHEMES[scheme])
        firsts, lasts, types = entities
        depth = np.zeros(n + 1, np.int32)
        depth[firsts] += 1
        depth[lasts + 1] -= 1
        places = np.where(np.cumsum(depth[:-1]) > 0, inner, -1).astype(np.int32)
        places[lasts] = last
        places[firsts] = np.where(firsts == lasts, only, first)
        if scheme in ("iob1", "ioe1"):  # B or E only parts two touching entities of one type
            touching = firsts[1:][(firsts[1:] == lasts[:-1] + 1) & (types[1:] == types[:-1])]
            parting = touching[~np.isin(touching, bounds)] - (scheme == "ioe1")
            places[parting] = PREFIXES.index(scheme[2].upper())
        return places

    def _well_formed(
        self, tags: Ids, bounds: Offsets, firsts: Offsets, lasts: Offsets, scheme: str
    ) -> Flags:
        entities = Entities(firsts, lasts, self.type_of[tags[firsts]])
        found = np.array([PREFIXES.index(p) if p else -1 for p in self._prefixes], np.int8)[tags]
        wrong = found != self._prefix_places(entities, bounds, scheme, len(tags))
        faults = np.append(0, np.cumsum(wrong))
        return faults[lasts + 1] == faults[firsts]

    def retag(
        self, labels: Sequence[str], tags: Ids, bounds: Offsets, scheme: str, spelling: Spelling
    ) -> tuple[list[str], Ids]:
        """The same entities in another scheme: (labels, tags). Labels may be unused or repeat."""
        places = self._prefix_places(self.entities(tags, bounds), bounds, scheme, len(tags))
        outside = [
            label for label, prefix in zip(labels, self._prefixes, strict=True) if not prefix
        ]
        marked = [
            kind or prefix if scheme == "io" else spelling.spell(prefix, kind)
            for kind in self.types
            for prefix in PREFIXES
        ]
        unmarked = len(marked) + np.cumsum(self.type_of < 0) - 1
        types = self._token_types(tags, bounds)
        moved = np.where(places >= 0, types * len(PREFIXES) + places, unmarked[tags])
        return marked + outside, moved.astype(np.int32)


def possible_schemes(labels: Sequence[str], tags: Ids, bounds: Offsets) -> list[str]:
    """The schemes that these tags fit best. A small sample may fit several, or mark no entities."""
    if not marks_entities(labels):
        return []
    tagset = Tagset(labels)
    firsts, lasts, _ = tagset.entities(tags, bounds)
    used = {tagset._prefixes[i] for i in np.flatnonzero(np.bincount(tags))}
    counts = {
        name: int(tagset._well_formed(tags, bounds, firsts, lasts, name).sum())
        if used & {*prefixes, name[2].upper()}
        else 0
        for name, prefixes in SCHEMES.items()
        if name != "io"
    }
    return [name for name, count in counts.items() if count == max(counts.values())]


def scheme_of(data: Dataset, preferred: str | None = None) -> str | None:
    """Tags without prefixes have a scheme only if the user or a model says that it is IO."""
    if data.schema.structure.scheme:
        return data.schema.structure.scheme
    if not data.schema.structure.is_sequence or data.targets is None:
        return None
    declared = data.schema.scheme
    if not marks_entities(data.labels):
        return "io" if "io" in (declared, preferred) else None
    if declared not in (None, "io"):
        return declared
    schemes = possible_schemes(data.labels, data.targets, data.bounds)
    return preferred if preferred in schemes else schemes[0]


def relabelled(data: Dataset, names: Sequence[str]) -> Dataset:
    """With a new name for each label. Those that get one name merge."""
    return data.labelled_by(label_order(list(set(names))), names).without_unused_labels()


def in_scheme(data: Dataset, scheme: str, spelling: Spelling | None = None) -> Dataset:
    """The labels keep their own spelling unless another is given."""
    tagset = Tagset(data.labels)
    spelling = spelling or tagset.spelling
    labels, targets = tagset.retag(data.labels, data.gold, data.bounds, scheme, spelling)
    schema = replace(data.schema, scheme=scheme if data.schema.scheme or scheme == "io" else None)
    return relabelled(replace(data, schema=schema, targets=targets), labels)


def legal_paths(labels: Sequence[str], scheme: str) -> tuple[Flags, Flags, Flags]:
    """Which labels may (start a sequence, follow each other as [from, to], end a sequence)."""
    tagset = Tagset(labels)
    same_type = (tagset.type_of[:, None] == tagset.type_of) | tagset.inherits
    # Prefixes that need an entity of their type before them, and those that need one after.
    after, before = {
        "iob2": ("I", ""),
        "iob1": ("B", ""),
        "ioe2": ("", "I"),
        "ioe1": ("", "E"),
        "io": ("", ""),
    }.get(scheme, (INNER_PREFIXES, "BIM"))
    continues, goes_on = tagset.has_prefix(after), tagset.has_prefix(before)
    joined = tagset.has_prefix("BIM" + before)[:, None] & same_type
    joined &= tagset.has_prefix(INNER_PREFIXES + after)
    return ~continues, joined | ~(goes_on[:, None] | continues), ~goes_on
