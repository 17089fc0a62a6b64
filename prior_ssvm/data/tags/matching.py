"""Brings data's entity tags to the scheme and spelling of a model's."""

from collections.abc import Sequence
from dataclasses import replace

from ...system.errors import warn
from ..dataset import Dataset
from .schemes import Tagset, in_scheme, relabelled, scheme_of
from .spelling import outside_label, spelt_tags


def _outside(labels: Sequence[str]) -> str | None:
    """However it is spelt, the only label with no prefix is the outside one."""
    parts, _, marks = spelt_tags(labels)
    plain = [label for label, (prefix, _) in zip(labels, parts, strict=True) if not prefix]
    return outside_label(labels) or (plain[0] if marks and len(plain) == 1 else None)


def are_io_tags(tags: Sequence[str], known: Sequence[str]) -> bool:
    """Tags with no prefixes are IO tags if one lies outside, and another is a known type."""
    types = {kind.casefold() for kind in Tagset(known).types}
    return bool(outside_label(tags)) and any(tag.casefold() in types for tag in tags)


def matched_tags(
    data: Dataset, labels: Sequence[str], scheme: str | None, expected: str | None = None
) -> tuple[Dataset, list[str]]:
    """The data with tags like a model's labels, and what had to change.

    expected is the scheme of the file's earlier parts, for a part that fits several.
    """
    if scheme is None or data.targets is None or not data.schema.structure.is_sequence:
        return data, []
    changes = []
    found = scheme_of(data, expected or scheme)
    if found is None and are_io_tags(data.labels, labels):
        found = "io"
    if found is None and len(data.labels) > 1:
        return data, []
    own, wanted = _outside(data.labels), _outside(labels)
    if own and wanted and own not in labels and wanted not in data.labels:
        changes.append(f"its outside label {own!r} is read as {wanted!r}")
        data = relabelled(data, [wanted if label == own else label for label in data.labels])
    if found is None:
        return data, changes
    spelling = Tagset(labels).spelling
    if found != scheme:
        changes.append(f"its {found} tags are converted to {scheme}")
        data = in_scheme(data, scheme, spelling)
    elif labels and _differ_in_bare_tags(data, labels):
        changes.append("its tags inside entities are respelt")
        data = in_scheme(data, scheme, spelling)
    names = _respelt(data, labels, scheme) if labels else data.labels
    if pair := next((p for p in zip(data.labels, names, strict=True) if p[0] != p[1]), None):
        changes.append(f"its tags are respelt, {pair[0]!r} as {pair[1]!r}")
        data = relabelled(data, names)
    if scheme == "io":
        data = replace(data, schema=replace(data.schema, scheme="io"))
    return data, changes


def _differ_in_bare_tags(data: Dataset, labels: Sequence[str]) -> bool:
    own, wanted = Tagset(data.labels), Tagset(labels)
    if wanted.spelling.bare_inside:
        return not own.spelling.bare_inside and bool(own.has_prefix("IMEL").any())
    return own.spelling.bare_inside and not wanted.inherits.any()


def _respelt(data: Dataset, labels: Sequence[str], scheme: str) -> list[str]:
    """A type is the model's if it differs only in case, and the data lacks the model's own."""
    own, wanted = Tagset(data.labels), Tagset(labels)
    types = {kind.casefold(): kind for kind in wanted.types if kind not in own.types}
    spelling = wanted.spelling._replace(bare_inside=False)

    def respelt(label: str, prefix: str, kind: str) -> str:
        if label in labels or (scheme != "io" and not prefix):
            return label
        if scheme == "io":
            return types.get(label.casefold(), label)
        kind = kind if kind in wanted.types else types.get(kind.casefold(), kind)
        return spelling.spell(prefix, kind)

    parts = spelt_tags(data.labels).parts
    return [respelt(label, *part) for label, part in zip(data.labels, parts, strict=True)]


def match_tags(data: Dataset, labels: Sequence[str], scheme: str | None) -> Dataset:
    """matched_tags for a whole file, with a warning of each change."""
    data, changes = matched_tags(data, labels, scheme)
    for change in changes:
        warn(f"{change}, to match the model's", data.path)
    return data


def check_has_entities(data: Dataset, scheme: str | None) -> None:
    """Of data that a model in that scheme is to learn from."""
    if scheme and len(data.labels) == 1 and outside_label(data.labels) and data.unknown is None:
        warn(
            f"no entity is marked: every label is {data.labels[0]!r}, which teaches the model to "
            "find none; check --label-column, or use --unknown-label for text that nobody labelled",
            data.path,
        )


class TagMatcher:
    """match_tags for a file that comes in parts. Each change is reported once."""

    def __init__(self, labels: Sequence[str], scheme: str | None) -> None:
        self._labels, self._scheme, self._found = labels, scheme, scheme
        self._told: set[str] = set()

    def __call__(self, data: Dataset) -> Dataset:
        if self._scheme is None:
            return data
        self._found = scheme_of(data, self._found) or self._found
        data, changes = matched_tags(data, self._labels, self._scheme, self._found)
        for change in changes:
            if (kind := change.partition(",")[0]) not in self._told:
                self._told.add(kind)
                warn(f"{change}, to be scored against the model's", data.path)
        return data
