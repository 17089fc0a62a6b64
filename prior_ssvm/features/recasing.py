"""What each of a tagger's features becomes when its text is put in lower case or in capitals."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._native.hiding import find_heads
from .._native.names import Names
from ..data.dataset import Dataset, Flags, Ids
from ..data.tokens import Tokens, pack_cells
from .expansion import TemplateExpander
from .templates import feature_rules

_GONE = -1


class Recasing(NamedTuple):
    """A change of features. Any that were numbered after it was made stay as they are."""

    ids: Ids  # by feature: the one that takes its place, or _GONE

    def of_changed(self, data: Dataset, is_left_out: Flags) -> Dataset:
        """Return the recased form of each example that it changes, less the flagged features."""
        later = np.arange(len(self.ids), len(data.features), dtype=np.int32)
        ids = np.append(self.ids, later)[data.ids]
        changes = np.searchsorted(np.flatnonzero(ids != data.ids), data.starts[data.bounds])

        gone = np.flatnonzero((ids == _GONE) | is_left_out[data.ids])
        recased = replace(
            data,
            starts=data.starts - np.searchsorted(gone, data.starts),
            ids=np.delete(ids, gone),
            values=None if data.values is None else np.delete(data.values, gone),
        )
        return recased.take(np.flatnonzero(np.diff(changes)))


def cased_lines(template: Sequence[str]) -> tuple[str, ...]:
    """Return the lines that read the words alone, and can tell their case."""
    lines = []
    for line in template:
        macros = [macro for rule in feature_rules([line]) for macro in rule.macros]
        reads_words = all(macro.column == 0 for macro in macros)
        if reads_words and any(("lower", 0) not in macro.functions for macro in macros):
            lines.append(line)
    return tuple(lines)


def cased_share(data: Dataset) -> float:
    """Return the share of the words whose script has capitals. Numbers and signs do not count."""
    assert data.words
    counts = np.bincount(data.words.ids, minlength=len(data.words.vocabulary))
    words = list(data.words.vocabulary)
    has_case = np.array([word.lower() != word.upper() for word in words])
    has_letters = np.array([any(map(str.isalpha, word)) for word in words])
    return float(counts[has_case].sum() / max(1, counts[has_letters].sum()))


def recasings(data: Dataset) -> tuple[Recasing, Recasing]:
    """Return the changes to lower case and to capitals. New features join the data's table."""
    assert data.words
    word_ids = data.words.ids
    words = list(data.words.vocabulary)
    lines = cased_lines(data.schema.template)
    expander = TemplateExpander(replace(data.schema, template=lines), data.features, True)

    def features_of(spellings: Iterable[str]) -> Ids:
        text, spans = pack_cells(list(spellings))
        rows, _ = expander.expand(Tokens(text, [spans[word_ids]]), data.bounds)
        return rows.ids.reshape(-1, len(lines))

    written = features_of(words)
    lower = _recasing(data, written, features_of(map(str.lower, words)))
    return lower, _recasing(data, written, features_of(map(str.upper, words)))


def _recasing(data: Dataset, before: Ids, after: Ids) -> Recasing:
    """Pair off the features in two tables of [token, line]."""
    ids = np.arange(len(data.features), dtype=np.int32)
    for old, new in zip(before.T, after.T, strict=True):
        features, partners = _commonest_partners(old, new)
        ids[features] = partners

    heads = [head for each in data.schema.extractors for head in getattr(each, "CASED_HEADS", ())]
    if heads:
        ids[find_heads(data.features, Names(heads)) >= 0] = _GONE
    return Recasing(ids)


def _commonest_partners(old: Ids, new: Ids) -> tuple[Ids, Ids]:
    """Return the distinct old ids, and the new id that goes with each most often.

    There can be several: "no" and "nº" have one shape, but "NO" and "Nº" have two.
    """
    pairs, counts = np.unique(old.astype(np.int64) << 32 | new, return_counts=True)
    pairs = pairs[np.argsort(-counts, kind="stable")]
    features, firsts = np.unique(pairs >> 32, return_index=True)
    return features.astype(np.int32), pairs[firsts].astype(np.int32)
