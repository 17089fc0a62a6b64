"""The ways in which corpora spell an entity tag: B-PER, b_PER, PER-B, or a bare I after it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

PREFIXES = "BIESLUMW"
INNER_PREFIXES = "IMEL"  # these continue an entity
_JOINERS = ("-", "_", ".", ":", "/", "–", "‐", "‑")
# The likeliest come first. Besides the Latin o, there are the Cyrillic and the Greek.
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


class _Tag(NamedTuple):
    prefix: str
    kind: str
    spelling: Spelling


def _parse(label: str, prefix_last: bool) -> _Tag | None:
    if prefix_last:
        letter, joiner, kind = label[-1:], label[-2:-1], label[:-2]
    else:
        letter, joiner, kind = label[:1], label[1:2], label[2:]

    if not (letter and letter.isascii() and letter.upper() in PREFIXES):
        return None
    if joiner and joiner not in _JOINERS:
        return None
    return _Tag(letter.upper(), kind, Spelling(prefix_last, joiner, letter.islower()))


def _parse_alone(label: str) -> _Tag | None:
    return _parse(label, prefix_last=False) or _parse(label, prefix_last=True)


def split_tag(label: str) -> tuple[str, str]:
    """Return a label's prefix and type. The prefix is empty for one that marks no entity."""
    tag = _parse_alone(label)
    return (tag.prefix, tag.kind) if tag else ("", "")


def with_type(label: str, kind: str) -> str:
    """Return an entity tag with another type, spelt as it was."""
    tag = _parse_alone(label)
    return tag.spelling.spell(tag.prefix, kind) if tag else kind


def outside_label(labels: Iterable[str]) -> str | None:
    """Return the label that lies outside entities, if any is spelt as such labels are."""
    found = [label for label in labels if label.lower() in _OUTSIDE]
    return min(found, key=lambda label: (_OUTSIDE.index(label.lower()), label), default=None)


class SpeltTags(NamedTuple):
    parts: list[tuple[str, str]]  # as split_tag gives them
    spelling: Spelling  # the commonest
    mark_entities: bool


def spelt_tags(labels: Sequence[str]) -> SpeltTags:
    """Read labels together, since only the others show whether B-S is a B or an S."""
    return _spelt_tags(tuple(labels))


def marks_entities(labels: Sequence[str]) -> bool:
    """Tell whether most labels are entity tags. A few others, such as a mistyped O, lie outside."""
    return spelt_tags(labels).mark_entities


@lru_cache(16)
def _spelt_tags(labels: tuple[str, ...]) -> SpeltTags:
    readings = [[_parse(label, prefix_last) for label in labels] for prefix_last in (False, True)]
    tags = max(readings, key=lambda reading: sum(map(bool, reading)))
    parts = [(tag.prefix, tag.kind) if tag else ("", "") for tag in tags]
    typed = [tag for tag in tags if tag and tag.kind]
    bare = {prefix for prefix, kind in parts if prefix and not kind}
    outside = outside_label(labels)
    n_inside = len(labels) if outside is None else len(labels) - 1

    if not typed:
        # B and I, or a whole scheme's letters. An alphabet of classes has other letters too.
        is_scheme = len(bare) == n_inside and ({"B", "I"} <= bare or {"B", "E", "S"} <= bare)
        is_lower = all(label.islower() for label in labels if label != outside)
        return SpeltTags(parts, Spelling(lower=is_lower and is_scheme), is_scheme)

    [(spelling, _)] = Counter(tag.spelling for tag in typed).most_common(1)
    has_typed_inside = any(tag.prefix in INNER_PREFIXES for tag in typed)
    bare_inside = bool(bare) and bare <= set(INNER_PREFIXES) and not has_typed_inside
    n_tags = len(typed) + len(bare) if bare_inside else len(typed)

    do_mark = 3 * n_tags >= 2 * n_inside
    if spelling != Spelling():  # word classes such as N-S and V-S may be spelt so by chance
        do_mark = do_mark and _form_entities(typed, has_outside=outside is not None)
    return SpeltTags(parts, spelling._replace(bare_inside=bare_inside), do_mark)


def _form_entities(tags: list[_Tag], has_outside: bool) -> bool:
    if not any(tag.prefix in "BI" for tag in tags):
        return False
    n_prefixes = Counter(kind for _, kind in {(tag.prefix, tag.kind) for tag in tags})
    return has_outside or max(n_prefixes.values()) > 1
