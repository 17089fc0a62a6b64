"""Finds the priors' labels that a target has no evidence about.

It sets what the priors confidently find in the target beside what the target marks. A find that
the target leaves unmarked is either false or was never looked for. One that it gives another label
is evidence, whether the new label corrects the old or replaces it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from ..data.dataset import Dataset
from ..data.structures import SpanStructure
from ..data.structures.joint import class_flags
from ..inference.confidence import decisions, least_margins
from ..inference.paths import best_paths
from ..inference.structures import span_decoder_of
from ..models.linear import LinearModel
from .unknown_labels import type_names

_CONFIDENT = 0.5  # margins
_MOST_TOKENS = 50_000
_FAR_FEWER = 0.5  # marks of a type, for each of its finds that is unmarked
_FEW_CORRECTIONS = 10  # unmarked finds; beside a new type, a file is seldom one of corrections
_FEW_BESIDE_NEW_TYPE = 3
_CREDIBLE_RATE = 0.05  # of a type's rate in the source; finds that are rarer than this are false
_DOUBT = 4  # finds, by which the other types' fate counts toward that of one type


@dataclass(frozen=True)
class Gaps:
    """Each holds entity types, or labels where tags mark no entities."""

    lacking: frozenset[str] = frozenset()  # which the target seldom marks, and does not replace
    relabelled: frozenset[str] = frozenset()  # whose tokens it gives other labels
    unmarked: frozenset[str] = frozenset()  # which nobody marked in it, so that they stay open
    n_unmarked: int = 0  # of the priors' confident finds of those


@dataclass
class _Finds:
    """The priors' confident finds in a target, and its own marks, by type."""

    marks: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    unmarked: Counter[str] = field(default_factory=Counter)
    retyped: Counter[str] = field(default_factory=Counter)  # the same tokens have another type
    expected: dict[str, float] = field(default_factory=dict)  # in as much of the source's text

    def scarce(self, known: Sequence[str]) -> frozenset[str]:
        return frozenset(x for x in known if self.marks[x] <= _FAR_FEWER * self.unmarked[x])

    def count_unmarked(self, types: frozenset[str]) -> int:
        return sum(self.unmarked[x] for x in types)

    def were_not_marked(self, scarce: frozenset[str], has_new_types: bool) -> bool:
        """Tell whether those types' unmarked finds are too many to be corrections."""
        expected = sum(self.expected.get(x, 0) for x in scarce)
        least = _FEW_BESIDE_NEW_TYPE if has_new_types else _FEW_CORRECTIONS
        return self.count_unmarked(scarce) >= max(least, _CREDIBLE_RATE * expected)

    def relabelled(self, scarce: frozenset[str]) -> frozenset[str]:
        """Return the types most of whose finds have another type.

        A type with few finds shares the fate of the rest, since tag sets are replaced as wholes.
        """
        if not scarce:
            return scarce
        names = sorted(scarce)
        rates = [self.retyped[x] / (self.found[x] + 1) for x in names]
        usual = np.average(rates, weights=[self.expected.get(x, 0) + 1e-9 for x in names])
        shares = {x: (self.retyped[x] + _DOUBT * usual) / (self.found[x] + _DOUBT) for x in names}
        return frozenset(x for x in names if shares[x] > 0.5)


def tagger_gaps(target: Dataset, priors: Sequence[LinearModel], scheme: str | None) -> Gaps:
    """Return the gaps of a target of sequences."""
    known = {x for prior in priors for x in type_names(prior.labels, scheme) if x is not None}
    finds = _Finds()
    sample = _sample(target)
    marked, types = decisions(sample.labels, scheme, sample.gold, sample.bounds)
    finds.marks.update(types[k] for k in marked.types[sample.is_known[marked.firsts]].tolist())
    if scheme is None and known <= finds.marks.keys():
        return Gaps()

    lasts = np.full(sample.n_tokens, -1)
    lasts[marked.firsts] = marked.lasts
    is_outside = np.array([x is None for x in type_names(sample.labels, scheme)])[sample.gold]
    for prior in priors:
        _add_tag_finds(finds, prior, sample, lasts, is_outside, scheme, 1 / len(priors))
    return _gaps_of(finds, known)


def _gaps_of(finds: _Finds, known: set[str]) -> Gaps:
    scarce = finds.scarce(sorted(known))
    relabelled = finds.relabelled(scarce)
    lacking = scarce - relabelled
    if not finds.were_not_marked(lacking, has_new_types=not known >= finds.marks.keys()):
        return Gaps(lacking, relabelled)
    return Gaps(lacking, relabelled, lacking, finds.count_unmarked(lacking))


def span_gaps(target: Dataset, prior: LinearModel) -> Gaps:
    """Return the gaps of a joint or nested target. A class that it lacks is one of them.

    A text of a new class says nothing of the slots that the prior finds in it for an old one.
    """
    structure = target.schema.structure
    assert isinstance(structure, SpanStructure)
    sample = _sample(target)
    decoder = span_decoder_of(structure)
    marks = decoder.marked(sample.gold, sample.labels, sample.bounds).listed()
    found = decoder.found(prior, sample, True)

    types = set(filter(None, structure.type_names([*prior.labels, *sample.labels])))
    is_marked = np.zeros(sample.n_tokens, bool)
    is_judged = sample.is_known.copy()
    finds = _Finds()
    for first, last, name in marks:
        if name in types:
            is_marked[first : last + 1] = True
            finds.marks[name] += 1
        elif name not in prior.labels:
            is_judged[first : last + 1] = False

    extents = {(first, last) for first, last, name in marks if name in types}
    is_confident = found.margins >= _CONFIDENT * prior.unit
    for first, last, name in compress(found.marked.listed(), is_confident):
        if name in types and is_judged[first]:
            finds.found[name] += 1
            finds.unmarked[name] += not is_marked[first : last + 1].any()
            finds.retyped[name] += (first, last) in extents

    gaps = _gaps_of(finds, set(filter(None, structure.type_names(prior.labels))))
    classes = {x for x, flag in zip(prior.labels, class_flags(prior.labels), strict=True) if flag}
    return replace(gaps, lacking=gaps.lacking | (classes - {name for _, _, name in marks}))


def _sample(data: Dataset) -> Dataset:
    step = 1 + data.n_tokens // _MOST_TOKENS
    return data if step == 1 else data.take(np.arange(0, len(data), step))


def _add_tag_finds(
    finds: _Finds,
    prior: LinearModel,
    sample: Dataset,
    lasts: np.ndarray,
    is_outside: np.ndarray,
    scheme: str | None,
    share: float,
) -> None:
    """Count one prior's finds. lasts holds the last token of each mark, at its first."""
    paths = best_paths(prior, sample, margins=True)
    assert paths.margins is not None
    found, types = decisions(prior.labels, scheme, paths.labels[:, 0].copy(), sample.bounds)
    is_confident = least_margins(paths.margins, found) >= _CONFIDENT * prior.unit
    is_judged = is_confident & sample.is_known[found.firsts]
    is_unmarked = least_margins(is_outside.astype(float), found) > 0
    is_same_span = lasts[found.firsts] == found.lasts

    for counter, flags in (
        (finds.found, is_judged),
        (finds.unmarked, is_judged & is_unmarked),
        (finds.retyped, is_judged & is_same_span),
    ):
        counter.update(types[k] for k in found.types[flags].tolist())

    if prior.means is not None:
        rates = prior.means.counts / prior.means.counts.sum()
        for name, rate in zip(type_names(prior.labels, scheme), rates.tolist(), strict=True):
            if name is not None:
                finds.expected[name] = finds.expected.get(name, 0) + share * rate * sample.n_tokens


def set_gaps(target: Dataset, priors: Sequence[LinearModel]) -> Gaps:
    """Return the gaps of a target of sets of labels.

    A label that no set has could only be unlearnt, so it stays open unless it is being corrected.
    """
    finds = _Finds()
    sample = _sample(target)
    finds.marks.update(dict(zip(sample.labels, sample.label_counts().tolist(), strict=True)))
    for prior in priors:
        is_found = prior.scores(sample) >= _CONFIDENT * prior.unit
        unmarked = (is_found & ~sample.labelled_by(prior.labels).gold).sum(axis=0)
        finds.unmarked.update(dict(zip(prior.labels, unmarked.tolist(), strict=True)))

    known = sorted({label for prior in priors for label in prior.labels})
    scarce = finds.scarce(known)
    if not finds.were_not_marked(scarce, len(target.labels) > len(known)):
        scarce = frozenset(label for label in scarce if not finds.unmarked[label])
    return Gaps(lacking=scarce, unmarked=scarce, n_unmarked=finds.count_unmarked(scarce))
