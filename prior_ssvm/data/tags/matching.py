"""Brings data's labels to a model's spelling, and its entity tags to the model's scheme."""

from collections.abc import Sequence
from dataclasses import replace

from ...system.errors import warn
from ..dataset import Dataset
from .schemes import Tagset, in_scheme, relabelled, scheme_of
from .spelling import INNER_PREFIXES, outside_label, spelt_tags
from .twins import merge_twins, respelt, tell_of_twins, type_twins_in, without_twins


def match_tags(
    data: Dataset, labels: Sequence[str], scheme: str | None, exact: bool = False
) -> Dataset:
    """Return a whole file's data with labels like a model's, and warn of each change.

    exact keeps twins apart.
    """
    if not exact:
        data = merge_twins(data, labels)
    data, changes = _matched_tags(data, labels, scheme, exact=exact)
    _tell_of_changes(changes, data.path)
    return data


def _tell_of_changes(changes: list[str], path: str | None) -> None:
    if changes:
        warn("its labels are matched to the model's", path, names=changes)


class TagMatcher:
    """Does as match_tags for a file that comes in parts."""

    def __init__(self, labels: Sequence[str], scheme: str | None) -> None:
        self._labels = labels
        self._scheme = scheme
        self._own_scheme = scheme  # the file's, as far as it is known

    def __call__(self, data: Dataset) -> Dataset:
        data, twins = without_twins(data, self._labels)
        tell_of_twins(twins, data.path)
        if self._scheme is None:
            return data

        self._own_scheme = scheme_of(data, self._own_scheme) or self._own_scheme
        data, changes = _matched_tags(data, self._labels, self._scheme, self._own_scheme)
        _tell_of_changes(changes, data.path)
        return data


def _matched_tags(
    data: Dataset,
    labels: Sequence[str],
    scheme: str | None,
    expected: str | None = None,
    exact: bool = False,
) -> tuple[Dataset, list[str]]:
    """Return the data with tags like a model's labels, and what had to change.

    expected is the scheme of the file's earlier parts, for a part that fits several.
    """
    if scheme is None or data.targets is None or not data.schema.structure.is_sequence:
        return data, []
    if data.targets.ndim == 2:  # A joint or nested model's tags have one spelling.
        return data, []
    own_scheme = scheme_of(data, expected or scheme)
    if own_scheme is None and are_io_tags(data.labels, labels):
        own_scheme = "io"
    if own_scheme is None and len(data.labels) > 1:
        return data, []

    changes = []
    own = _outside(data.labels)
    wanted = _outside(labels)
    if own and wanted and own not in labels and wanted not in data.labels:
        changes.append(f"the outside label {own!r} as {wanted!r}")
        data = relabelled(data, [wanted if label == own else label for label in data.labels])
    if own_scheme is None:
        return data, changes

    if own_scheme != scheme:
        changes.append(f"{own_scheme} tags are converted to {scheme}")
        data = in_scheme(data, scheme, Tagset(labels).spelling)
    elif labels and _differ_in_bare_tags(data, labels):
        changes.append("tags inside entities are respelt")
        data = in_scheme(data, scheme, Tagset(labels).spelling)

    names = _in_spelling(data, labels, scheme, exact) if labels else data.labels
    renamed = [(old, new) for old, new in zip(data.labels, names, strict=True) if old != new]
    if renamed:
        changes += [f"{old!r} as {new!r}" for old, new in renamed]
        data = relabelled(data, names)

    if scheme == "io":
        data = replace(data, schema=replace(data.schema, scheme="io"))
    return data, changes


def are_io_tags(tags: Sequence[str], known: Sequence[str]) -> bool:
    """Tell whether, of tags with no prefixes, one lies outside and another is a known type."""
    types = {kind.casefold() for kind in Tagset(known).types}
    return bool(outside_label(tags)) and any(tag.casefold() in types for tag in tags)


def check_has_entities(data: Dataset, scheme: str | None) -> None:
    """Warn if a model in that scheme is to learn from data that marks no entity."""
    if scheme and len(data.labels) == 1 and outside_label(data.labels) and data.unknown is None:
        warn(
            f"no entity is marked: every label is {data.labels[0]!r}, which teaches the model to "
            "find none; check --label-column, or use --unknown-label for text that nobody labelled",
            data.path,
        )


def _outside(labels: Sequence[str]) -> str | None:
    """Return the outside label. However it is spelt, the only one with no prefix is that."""
    if usual := outside_label(labels):
        return usual
    parts, _, do_mark = spelt_tags(labels)
    plain = [label for label, (prefix, _) in zip(labels, parts, strict=True) if not prefix]
    return plain[0] if do_mark and len(plain) == 1 else None


def _differ_in_bare_tags(data: Dataset, labels: Sequence[str]) -> bool:
    own = Tagset(data.labels)
    wanted = Tagset(labels)
    if wanted.spelling.bare_inside:
        return not own.spelling.bare_inside and bool(own.has_prefix(INNER_PREFIXES).any())
    return own.spelling.bare_inside and not wanted.inherits.any()


def _in_spelling(data: Dataset, labels: Sequence[str], scheme: str, exact: bool) -> list[str]:
    """Return the data's labels in the model's spelling."""
    wanted = Tagset(labels)
    twins = {}
    if not exact:  # types with no prefix have only now become tags
        twins = type_twins_in(dict.fromkeys(Tagset(data.labels).types, 1), wanted.types)
    if scheme == "io":
        return respelt(data.labels, twins)

    spelling = wanted.spelling._replace(bare_inside=False)
    return [
        label if label in labels or not prefix else spelling.spell(prefix, twins.get(kind, kind))
        for label, (prefix, kind) in zip(data.labels, spelt_tags(data.labels).parts, strict=True)
    ]
