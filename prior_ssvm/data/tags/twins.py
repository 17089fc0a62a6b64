"""Twins are spellings of one label: Positive and positive, B-per and B-PER, or 1 and 1.0.

They are spelt as a model spells them, or else as most examples do. Short labels such as a and A
stay apart, and so do twins that the model itself has.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ...system.errors import warn
from ..dataset import Dataset, label_order
from ..structures import SpanStructure
from ..structures.joint import CLASS_PREFIX, class_name
from .spelling import marks_entities, spelt_tags

Respellings = dict[str, str]  # each name that changes, and what it becomes

_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)(\.0+)?")
_LEAST_LETTERS = 3
_LEAST_TYPE_LETTERS = 2  # its tags have one more


def _shared_form(name: str, least_letters: int) -> str:
    """Return the form that a name has in common with its twins, and with no other name."""
    narrow = name
    if not name.isascii():  # NFKC of the whole would also make 2 of ²
        narrow = re.sub(
            "[\u3000\uff00-\uffef]+", lambda x: unicodedata.normalize("NFKC", x[0]), name
        )

    if whole_number := _WHOLE_NUMBER.fullmatch(narrow):
        return whole_number[1]
    return narrow.lower() if sum(map(str.isalpha, narrow)) >= least_letters else name


def twins_in(
    counts: Mapping[str, int], known: Iterable[str] = (), least_letters: int = _LEAST_LETTERS
) -> Respellings:
    """Return the new spelling of each counted name that has a known or a commoner twin."""
    known = set(known)
    if known.issuperset(counts):
        return {}

    # Numbers vote together, so that all of them get a point or none does.
    numbers = [name for name in counts if _WHOLE_NUMBER.fullmatch(name)]
    with_point = sum(counts[name] for name in numbers if "." in name)
    without_point = sum(counts[name] for name in numbers if "." not in name)

    def precedence(name: str) -> tuple[bool, int, int, str]:
        votes = counts.get(name, 0)
        if _WHOLE_NUMBER.fullmatch(name):
            votes = with_point if "." in name else without_point
        return name not in known, -votes, len(name), name

    chosen: dict[str, str] = {}
    respellings = {}
    for name in sorted({*known, *counts}, key=precedence):
        spelling = chosen.setdefault(_shared_form(name, least_letters), name)
        if spelling != name and name not in known:
            respellings[name] = spelling
    return respellings


def type_twins_in(counts: Mapping[str, int], known: Iterable[str] = ()) -> Respellings:
    """Do as twins_in for the types of entities."""
    return twins_in(counts, known, _LEAST_TYPE_LETTERS)


def respelt(names: Iterable[str], respellings: Respellings) -> list[str]:
    return [respellings.get(name, name) for name in names]


def _totals(names: Iterable[str | None], counts: Iterable[int]) -> Counter[str]:
    totals = Counter[str]()
    for name, count in zip(names, counts, strict=True):
        if name:
            totals[name] += count
    return totals


def tag_twins_in(counts: Mapping[str, int], known: Sequence[str] = ()) -> Respellings:
    """Do as twins_in for a tagger's labels. An entity type has one spelling under all prefixes."""
    labels = list(counts)
    whole = twins_in(counts, known)
    if not marks_entities(sorted(set(respelt(labels, whole)))):
        return whole

    types = [kind for _, kind in spelt_tags(labels).parts]
    known_types = [kind for _, kind in spelt_tags(known).parts]
    by_type = type_twins_in(_totals(types, counts.values()), known_types)
    tags = [
        label if label in known else _with_type(label, kind, by_type.get(kind, kind))
        for label, kind in zip(labels, types, strict=True)
    ]

    # What is left to differ is the prefix, and o beside O.
    totals = _totals(tags, counts.values())
    untyped = {tag: totals[tag] for tag, kind in zip(tags, types, strict=True) if not kind}
    by_tag = twins_in(totals, known) | twins_in(untyped, known, least_letters=1)
    pairs = zip(labels, respelt(tags, by_tag), strict=True)
    return {old: new for old, new in pairs if old != new}


def _with_type(tag: str, old: str, new: str) -> str:
    return tag[:2] + new if tag[2:] == old else new + tag[len(old) :]


def _span_twins_in(
    counts: Mapping[str, int], known: Sequence[str], structure: SpanStructure
) -> Respellings:
    """Do as twins_in for the labels of a joint or nested model."""

    def classes(labels: Iterable[str]) -> list[str]:
        return [class_name(x) if x.startswith(CLASS_PREFIX) else "" for x in labels]

    labels = list(counts)
    type_counts = _totals(structure.type_names(labels), counts.values())
    by_type = type_twins_in(type_counts, filter(None, structure.type_names(known)))
    by_class = twins_in(_totals(classes(labels), counts.values()), classes(known))

    respellings = {}
    for label in labels:
        [new] = structure.renamed([label], by_class if label.startswith(CLASS_PREFIX) else by_type)
        if new != label:
            respellings[label] = new
    return respellings


def without_twins(data: Dataset, known: Sequence[str] = ()) -> tuple[Dataset, Respellings]:
    """Return the data with one spelling for each label, and the labels that changed."""
    if data.targets is None or set(known).issuperset(data.labels):
        return data, {}

    structure = data.schema.structure
    counts = dict(zip(data.labels, data.label_counts().tolist(), strict=True))
    if isinstance(structure, SpanStructure):
        respellings = _span_twins_in(counts, known, structure)
    elif structure.is_sequence:
        respellings = tag_twins_in(counts, known)
    else:
        respellings = twins_in(counts, known)

    if respellings:
        names = respelt(data.labels, respellings)
        data = data.labelled_by(label_order(list(set(names))), names)
    return data, respellings


def merge_twins(data: Dataset, known: Sequence[str] = ()) -> Dataset:
    """Return the data with one spelling for each label, and say what was merged."""
    data, respellings = without_twins(data, known)
    tell_of_twins(respellings, data.path)
    return data


def tell_of_twins(respellings: Respellings, path: str | None, line: int | None = None) -> None:
    if respellings:
        pairs = [f"{old[:60]!r} as {new[:60]!r}" for old, new in respellings.items()]
        warn("spellings of one label are merged", path, line, names=pairs)
