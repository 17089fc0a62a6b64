"""The ways in which corpora spell an entity tag: B-PER, b_PER, PER-B, or a bare I after it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

PREFIXES = "BIESLUMW"
INNER_PREFIXES = "IMEL"  # these continue an entity
_JOINERS = ("-", "_", ".", ":", "/", "–", "‐", "‑")
_OUTSIDE = ("o", "0", "о", "ο", "-", "_", "--", "*", "out", "outside", "other", "none", "nil")


class Spelling(NamedTuple):
    prefix_last: bool = False
    joiner: str = "-"
    lower: bool = False
    bare_inside: bool = False  # only an entity's first tag names its type

    def spell(self, prefix: str, kind: str) -> str:
        letter = prefix.lower() if self.lower else prefix
        if not kind or (self.bare_inside and prefix in INNER_PREFIXES):
            return letter
        return self.joiner.join((kind, letter) if self.prefix_last else (letter, kind))


def _parse(label: str, prefix_last: bool) -> tuple[str, str, Spelling] | None:
    letter, joiner, kind = (
        (label[-1:], label[-2:-1], label[:-2])
        if prefix_last
        else (label[:1], label[1:2], label[2:])
    )
    if not (letter.isascii() and letter and letter.upper() in PREFIXES):
        return None
    if joiner and joiner not in _JOINERS:
        return None
    return letter.upper(), kind, Spelling(prefix_last, joiner, letter.islower())


def split_tag(label: str) -> tuple[str, str]:
    """(prefix, type) of one label; the prefix is empty for a label that marks no entity."""
    return (_parse(label, False) or _parse(label, True) or ("", ""))[:2]


def with_type(label: str, kind: str) -> str:
    """An entity tag with another type, spelt as it was."""
    found = _parse(label, False) or _parse(label, True)
    return found[2].spell(found[0], kind) if found else kind


def outside_label(labels: Iterable[str]) -> str | None:
    """The one that lies outside entities, if any is spelt as such labels are."""
    found = [label for label in labels if label.lower() in _OUTSIDE]
    return min(found, key=lambda label: (_OUTSIDE.index(label.lower()), label), default=None)


class SpeltTags(NamedTuple):
    parts: list[tuple[str, str]]  # as split_tag gives them
    spelling: Spelling  # the commonest
    mark_entities: bool


@lru_cache(16)
def _spelt_tags(labels: tuple[str, ...]) -> SpeltTags:
    readings = [[_parse(label, last) for label in labels] for last in (False, True)]
    parsed = max(readings, key=lambda reading: sum(map(bool, reading)))
    parts = [found[:2] if found else ("", "") for found in parsed]
    typed = [found for found in parsed if found and found[1]]
    bare = {prefix for prefix, kind in parts if prefix and not kind}
    outside = outside_label(labels)
    n_inside = len(labels) - (outside is not None)
    if not typed:
        # B and I, or a whole scheme's letters. An alphabet of classes has other letters too.
        is_scheme = len(bare) == n_inside and ({"B", "I"} <= bare or {"B", "E", "S"} <= bare)
        lower = all(label.islower() for label in labels if label != outside)
        return SpeltTags(parts, Spelling(lower=lower and is_scheme), is_scheme)
    spelling = Counter(found[2] for found in typed).most_common(1)[0][0]
    bare_inside = bool(bare) and bare <= set(INNER_PREFIXES)
    bare_inside &= not any(found[0] in INNER_PREFIXES for found in typed)
    marks = 3 * (len(typed) + bare_inside * len(bare)) >= 2 * n_inside
    if spelling != Spelling():  # word classes such as N-S and V-S may be spelt so by chance
        kinds = Counter(kind for _, kind in {found[:2] for found in typed})
        opens = any(found[0] in "BI" for found in typed)
        marks &= opens and (outside is not None or max(kinds.values()) > 1)
    return SpeltTags(parts, spelling._replace(bare_inside=bare_inside), marks)


def spelt_tags(labels: Sequence[str]) -> SpeltTags:
    """Labels are read together, since only the others show whether B-S is a B or an S."""
    return _spelt_tags(tuple(labels))


def marks_entities(labels: Sequence[str]) -> bool:
    """A few other labels, such as a mistyped O, lie outside every entity."""
    return spelt_tags(labels).mark_entities
