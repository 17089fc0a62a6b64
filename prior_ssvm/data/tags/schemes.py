"""Tag schemes: finding the entities that tags mark, and marking them in another scheme."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._native.decisions import CONTINUES, INHERITS, STAYS_OPEN, find_entities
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
_PARTING_PREFIXES = {"iob1": "B", "ioe1": "E"}  # only where two entities of one type touch
_OPEN_PREFIXES = "BIM"  # an entity may go on after these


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
        self.type_of = np.array([place[kind] if prefix else -1 for prefix, kind in parts], np.int32)
        self._prefixes = [prefix for prefix, _ in parts]

        # Beside typed tags, a bare I takes the type of the entity that it continues.
        self.inherits = np.zeros(len(labels), bool)
        if "" in place and len(self.types) > 1:
            self.inherits = self.has_prefix(INNER_PREFIXES) & (self.type_of == place[""])

    def has_prefix(self, prefixes: str) -> Flags:
        """Flag each label that has one of these prefixes."""
        return np.array([prefix != "" and prefix in prefixes for prefix in self._prefixes], bool)

    @cached_property
    def _roles(self) -> Ids:
        roles = np.zeros(len(self.type_of), np.int32)
        roles[self.has_prefix(INNER_PREFIXES)] |= CONTINUES
        roles[self.has_prefix(_OPEN_PREFIXES)] |= STAYS_OPEN
        roles[self.inherits] |= INHERITS
        return roles

    def entities(self, tags: Ids, bounds: Offsets, strict: str | None = None) -> Entities:
        """Return the entities, as leniently as conlleval does: a stray I opens one.

        strict keeps only those that are well formed in that scheme.
        """
        tags = tags.astype(np.int32, copy=False)
        found = Entities(*find_entities(tags, bounds, self.type_of, self._roles))
        if not strict:
            return found

        firsts, lasts, types = found
        kept = self._well_formed(tags, bounds, firsts, lasts, strict)
        if strict == "iob1":
            firsts, kept = self._around_stray_bs(tags, bounds, firsts, lasts, kept)
        return Entities(firsts[kept], lasts[kept], types[kept])

    def _around_stray_bs(
        self, tags: Ids, bounds: Offsets, firsts: Offsets, lasts: Offsets, is_sound: Flags
    ) -> tuple[Offsets, Flags]:
        """Return IOB1 entities' first tokens, and which of them count.

        As in seqeval, a stray B spoils only itself and a B before it.
        """
        is_b = np.append(self.has_prefix("B")[tags], False)
        is_stray = np.zeros(len(tags) + 1, bool)
        is_stray[firsts[~is_sound]] = True
        is_stray[bounds] = False

        firsts = np.where(~is_sound & is_b[firsts], firsts + 1, firsts)
        kept = (is_sound | is_b[firsts - 1]) & (firsts <= lasts)
        return firsts, kept & ~(is_b[lasts] & is_stray[lasts + 1])

    def _prefix_places(
        self, entities: Entities, bounds: Offsets, scheme: str, n_tokens: int
    ) -> Ids:
        """Return for each token the place in PREFIXES of its prefix in that scheme, or −1."""
        first, inner, last, only = (PREFIXES.index(prefix) for prefix in SCHEMES[scheme])
        firsts, lasts, types = entities
        steps = np.zeros(n_tokens + 1, np.int32)
        steps[firsts] += 1
        steps[lasts + 1] -= 1

        places = np.where(np.cumsum(steps[:-1]) > 0, inner, -1).astype(np.int32)
        places[lasts] = last
        places[firsts] = np.where(firsts == lasts, only, first)

        if scheme in _PARTING_PREFIXES:
            touching = firsts[1:][(firsts[1:] == lasts[:-1] + 1) & (types[1:] == types[:-1])]
            touching = touching[bounds[bounds.searchsorted(touching)] != touching]  # in a sentence
            parting = touching if scheme == "iob1" else touching - 1
            places[parting] = PREFIXES.index(_PARTING_PREFIXES[scheme])
        return places

    def _well_formed(
        self, tags: Ids, bounds: Offsets, firsts: Offsets, lasts: Offsets, scheme: str
    ) -> Flags:
        entities = Entities(firsts, lasts, self.type_of[tags[firsts]])
        by_label = np.array([PREFIXES.index(x) if x else -1 for x in self._prefixes], np.int8)
        is_wrong = by_label[tags] != self._prefix_places(entities, bounds, scheme, len(tags))
        n_faults_before = np.append(0, np.cumsum(is_wrong))
        return n_faults_before[lasts + 1] == n_faults_before[firsts]

    def count_well_formed(self, tags: Ids, bounds: Offsets) -> dict[str, int]:
        """Return the number of entities that are well formed in each scheme with prefixes."""
        firsts, lasts, _ = self.entities(tags, bounds)
        used = {self._prefixes[label] for label in np.flatnonzero(np.bincount(tags))}

        counts = {}
        for scheme, prefixes in SCHEMES.items():
            if scheme == "io":
                continue
            counts[scheme] = 0
            if not used.isdisjoint(prefixes + _PARTING_PREFIXES.get(scheme, "")):
                counts[scheme] = int(self._well_formed(tags, bounds, firsts, lasts, scheme).sum())
        return counts

    def retag(
        self, labels: Sequence[str], tags: Ids, bounds: Offsets, scheme: str, spelling: Spelling
    ) -> tuple[list[str], Ids]:
        """Return labels and tags for the same entities in another scheme.

        Labels may be unused, or repeat.
        """
        marked = [
            (kind or prefix) if scheme == "io" else spelling.spell(prefix, kind)
            for kind in self.types
            for prefix in PREFIXES
        ]
        outside = [x for x, prefix in zip(labels, self._prefixes, strict=True) if not prefix]
        outside_places = len(marked) + np.cumsum(self.type_of < 0) - 1

        found = self.entities(tags, bounds)
        places = self._prefix_places(found, bounds, scheme, len(tags))
        types = np.zeros(len(tags), np.int32)
        types[places >= 0] = found.types.repeat(found.lasts + 1 - found.firsts)
        moved = np.where(places >= 0, types * len(PREFIXES) + places, outside_places[tags])
        return marked + outside, moved.astype(np.int32)


def possible_schemes(labels: Sequence[str], tags: Ids, bounds: Offsets) -> list[str]:
    """Return the schemes that the tags fit best. A sample may fit several, or mark no entities."""
    if not marks_entities(labels):
        return []
    counts = Tagset(labels).count_well_formed(tags, bounds)
    return [scheme for scheme, count in counts.items() if count == max(counts.values())]


def scheme_of(data: Dataset, preferred: str | None = None) -> str | None:
    """Return the data's scheme. Tags without prefixes have one only if somebody says it is IO."""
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
    """Return the data with a new name for each label. Those that get one name merge."""
    return data.labelled_by(label_order(list(set(names))), names).without_unused_labels()


def in_scheme(data: Dataset, scheme: str, spelling: Spelling | None = None) -> Dataset:
    """Return the data in that scheme. The labels keep their spelling unless another is given."""
    tagset = Tagset(data.labels)
    spelling = spelling or tagset.spelling
    labels, targets = tagset.retag(data.labels, data.gold, data.bounds, scheme, spelling)

    is_declared = data.schema.scheme or scheme == "io"
    schema = replace(data.schema, scheme=scheme if is_declared else None)
    return relabelled(replace(data, schema=schema, targets=targets), labels)


def legal_paths(labels: Sequence[str], scheme: str) -> tuple[Flags, Flags, Flags]:
    """Flag the labels that may start a sequence, follow each other as [from, to], and end one."""
    # These are the prefixes that need an entity of their type before them, and after them.
    needing_before, needing_after = {
        "iob2": ("I", ""),
        "iob1": ("B", ""),
        "ioe2": ("", "I"),
        "ioe1": ("", "E"),
        "io": ("", ""),
    }.get(scheme, (INNER_PREFIXES, _OPEN_PREFIXES))

    tagset = Tagset(labels)
    needs_before = tagset.has_prefix(needing_before)
    needs_after = tagset.has_prefix(needing_after)
    are_joined = (
        tagset.has_prefix(_OPEN_PREFIXES + needing_after)[:, None]
        & tagset.has_prefix(INNER_PREFIXES + needing_before)
        & ((tagset.type_of[:, None] == tagset.type_of) | tagset.inherits)
    )
    need_nothing = ~(needs_after[:, None] | needs_before)
    return ~needs_before, are_joined | need_nothing, ~needs_after
