"""Gathers what a file says beyond flat tags, and makes joint or nested data of it.

Every parser reads such a file as a chain. A text's class, and the spans that lie inside others, are
kept beside the tags until the whole file is read.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..system.errors import DataError, warn
from .dataset import Dataset, label_order
from .examples import Examples
from .reading import Reading
from .structures import CHAIN, JOINT, NESTED, Structure, joint, nested
from .tags.schemes import Tagset, scheme_of
from .tags.spelling import marks_entities, outside_label
from .tags.twins import type_twins_in
from .token_spans import TokenSpans

# Fewer inner spans than this, in number or as a share of all, are taken for slips.
_LEAST_INNER = 5
_LEAST_INNER_SHARE = 0.01

Span = tuple[int, int, str]  # first token, last token, type


class SpanAnswers:
    """`structure` is the one that was asked for. If there is none, the data may suggest one."""

    def __init__(self, reading: Reading, structure: Structure | None, may_choose: bool) -> None:
        self.structure = structure
        self.suggested: Structure | None = None  # whether or not it may be chosen
        self._reading = reading
        self.may_choose = may_choose
        self._is_first = True
        self._classes: list[str] = []  # by sequence
        self._spans: list[tuple[Span, int]] = []  # with their lines
        self._inner: list[Span] = []
        self._n_tokens = 0

    @property
    def may_nest(self) -> bool:
        return self.structure is NESTED or (self.structure is None and self.may_choose)

    def shaped(self, examples: Examples) -> Examples:
        """Return the examples in the sequences that the structure wants."""
        if self._is_first and examples.n_tokens and examples.tags is not None:
            self._is_first = False
            if _have_classes_and_entities(examples):
                self.suggested = JOINT
                if self.structure is None and self.may_choose:
                    self.structure = JOINT
        return examples.text_by_text() if self.structure is JOINT else examples

    def add(self, examples: Examples) -> None:
        """Keep a batch's answers, for a file that is read whole."""
        if self.structure is JOINT:
            self._add_classes(examples)
        elif (spans := TokenSpans.of(examples)) is not None:
            names = [" ".join(name.split()) for name in spans.names]
            lines = examples.token_lines[spans.firsts].tolist()
            extents = (self._n_tokens + np.column_stack([spans.firsts, spans.lasts])).tolist()
            for (first, last), k, line in zip(extents, spans.types.tolist(), lines, strict=True):
                self._spans.append(((first, last, names[k]), line))
        self._n_tokens += examples.n_tokens

    def _add_classes(self, examples: Examples) -> None:
        classes = [""] * len(examples) if examples.classes is None else examples.classes.spellings()
        lengths = np.diff(examples.firsts).tolist()
        for name, length, line in zip(classes, lengths, examples.lines.tolist(), strict=True):
            if length and not name.strip() and examples.tags is not None:
                cause = 'a joint model needs one class for each text, in a field such as "intent"'
                remedy = "--structure chain trains on the spans alone"
                if self._reading.model_schema:
                    remedy = ""
                raise DataError(cause, self._reading.path, line, remedy=remedy)
            if length:
                self._classes.append(" ".join(name.split()))

    def restructured(self, data: Dataset) -> Dataset:
        """Return the whole file's chain data in the structure that it is to have."""
        if self.structure is JOINT:
            return as_joint(data, self._classes)
        if not self._spans or data.unknown is not None or not marks_entities(data.labels):
            return as_nested(data) if self.structure is NESTED else data

        outer = _entities(data)
        self._inner, left_out = _inner_spans(outer, self._spelt_as(outer))
        if len(self._inner) >= max(_LEAST_INNER, _LEAST_INNER_SHARE * len(self._spans)):
            self.suggested = self.suggested or NESTED
        if self.may_nest and NESTED in (self.structure, self.suggested):
            self.structure = NESTED
            for (_, _, name), line in left_out:
                cause = f"a span of {name[:40]} crosses another or has its tokens, and is left out"
                self._reading.warn(cause, line, kind="overlapping span")
            return self.nested(data)
        return data

    def nested(self, data: Dataset) -> Dataset:
        return as_nested(data, self._inner)

    def _spelt_as(self, outer: list[Span]) -> list[tuple[Span, int]]:
        """Return all the spans, with their types spelt as the tags now have them."""
        counts = Counter(name for (_, _, name), _ in self._spans)
        twins = type_twins_in(counts, (name for _, _, name in outer))
        if not twins or self._reading.options.exact_labels:
            return self._spans
        return [((*span[:2], twins.get(span[2], span[2])), line) for span, line in self._spans]


def _have_classes_and_entities(examples: Examples) -> bool:
    if examples.classes is None or examples.tags is None:
        return False
    has_entities = examples.spans is not None or marks_entities(list(examples.tags.names))
    pairs = zip(examples.classes.spellings(), np.diff(examples.firsts).tolist(), strict=True)
    return has_entities and all(name.strip() for name, length in pairs if length)


def _entities(data: Dataset) -> list[Span]:
    """Return the entities that a chain's tags mark, or refuse tags that mark none."""
    has_only_outside = data.labels == (outside_label(data.labels),)
    if data.unknown is not None or not (scheme_of(data) or has_only_outside):
        cause = "this structure needs spans, or an entity tag such as B-PER or O for every token"
        raise DataError(cause, data.path)

    tagset = Tagset(data.labels)
    rows = zip(*(x.tolist() for x in tagset.entities(data.gold, data.bounds)), strict=True)
    return [(first, last, tagset.types[k]) for first, last, k in rows]


def _inner_spans(
    outer: list[Span], spans: list[tuple[Span, int]]
) -> tuple[list[Span], list[tuple[Span, int]]]:
    """Return the spans that nest in the outer ones, and those in them that cannot.

    Of two that cross, the longer stays.
    """
    firsts = np.array([first for first, _, _ in outer], np.int64)
    owners = firsts.searchsorted([first for (first, _, _), _ in spans], "right") - 1
    inside: dict[int, list[tuple[Span, int]]] = {}
    for owner, (span, line) in zip(owners.tolist(), spans, strict=True):
        if owner >= 0 and span[1] <= outer[owner][1] and span != outer[owner]:
            inside.setdefault(owner, []).append((span, line))

    kept: list[Span] = []
    left_out = []
    for owner, candidates in inside.items():
        own = [outer[owner]]
        for span, line in sorted(candidates, key=lambda x: (x[0][0] - x[0][1], x)):
            if all(_may_coexist(longer, span) for longer in own):
                own.append(span)
            elif span not in own:
                left_out.append((span, line))
        kept += own[1:]
    return kept, left_out


def _may_coexist(longer: Span, span: Span) -> bool:
    is_apart = span[1] < longer[0] or longer[1] < span[0]
    is_inside = longer[0] <= span[0] and span[1] <= longer[1]
    return is_apart or (is_inside and span[:2] != longer[:2])


def _with_structure(data: Dataset, structure: Structure) -> Dataset:
    return replace(data, schema=replace(data.schema, structure=structure, scheme=None))


def from_tags(data: Dataset, structure: Structure) -> Dataset:
    """Return sentences with flat tags, or with none, as data of that structure."""
    if data.schema.input != "columns":
        raise DataError(f"a {structure} model needs words with entities", data.path)
    if structure is JOINT and data.targets is not None:
        raise DataError("a joint model needs records that have a class beside their entities")
    chain = replace(data, schema=replace(data.schema, structure=CHAIN))
    return as_joint(chain, []) if structure is JOINT else as_nested(chain)


def as_nested(data: Dataset, inner: Sequence[Span] = ()) -> Dataset:
    """Return chain data as nested data, with these spans inside its entities."""
    if data.targets is None:
        return _with_structure(data, NESTED)

    spans = [*_entities(data), *inner]
    types = sorted({name for _, _, name in spans})
    if len(labels := nested.labels_of(types)) > NESTED.most_labels:
        raise DataError(f"over the limit of {nested.MOST_TYPES} types of nested spans", data.path)
    place = {name: k for k, name in enumerate(types)}
    rows = np.array([(first, last, place[name]) for first, last, name in spans], int).reshape(-1, 3)

    is_short = rows[:, 1] - rows[:, 0] < nested.LONGEST_SPAN
    kept = nested.with_depths(*rows[is_short].T)
    n_lost = len(rows) - np.count_nonzero(kept[:, -1] < nested.DEEPEST)
    if n_lost:
        spans_lost = (
            f"spans of over {nested.LONGEST_SPAN} tokens, or inside {nested.DEEPEST} others"
        )
        remedy = "--structure chain learns the outer ones, however long"
        warn(f"{spans_lost}, are left out", data.path, remedy=remedy, count=int(n_lost))
    targets = nested.layers_of(kept, labels, data.n_tokens)
    return replace(_with_structure(data, NESTED), labels=labels, targets=targets)


def as_joint(data: Dataset, classes: list[str]) -> Dataset:
    """Return chain data as joint data, with a class for each sequence."""
    if data.targets is None:
        return _with_structure(data, JOINT)

    spans = _entities(data)
    class_labels = list(map(joint.class_label, classes))
    used = {*class_labels, *(f"B-{name}" for _, _, name in spans)}
    labels = label_order(JOINT.needed_labels(list(used)))
    if len(labels) > JOINT.most_labels:
        cause = f"over the limit of {JOINT.most_labels:,} classes and tags for a joint model"
        raise DataError(cause, data.path, remedy="--structure chain trains on the spans alone")

    place = {label: k for k, label in enumerate(labels)}
    tags = np.full(data.n_tokens, place[joint.OUTSIDE])
    for first, last, name in spans:
        tags[first] = place[f"B-{name}"]
        tags[first + 1 : last + 1] = place[f"I-{name}"]
    targets = joint.targets_of(tags, np.array([place[x] for x in class_labels]), data.bounds)
    return replace(_with_structure(data, JOINT), labels=labels, targets=targets)
