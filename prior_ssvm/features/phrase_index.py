"""Finds a gazetteer's phrases in text.

Phrases are matched without their spaces, so the list need not be tokenised as the data is.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..data.dataset import Flags, Offsets, offsets_of
from .gazetteer_entries import LONGEST_PHRASE
from .words import Text


class Occurrences(NamedTuple):
    """The places where one run of words spells an entry."""

    firsts: Offsets
    n_words: int
    type: str
    has_listed_case: bool


class Matches(NamedTuple):
    type_names: list[str]
    firsts: Offsets  # in words
    ends: Offsets
    types: Offsets
    has_listed_case: Flags


def _without_spaces(text: str) -> str:
    return "".join(text.split())


class PhraseIndex:
    """Entries in the order of their spelling without spaces or case, for binary search."""

    def __init__(self, entries: Sequence[str]) -> None:
        keys = "\n".join(entries).replace(" ", "").casefold().split("\n")
        order = sorted(range(len(entries)), key=keys.__getitem__)
        self._keys = [keys[i] for i in order]
        self._entries = [entries[i] for i in order]

    def _types_of(self, phrase: str) -> dict[str, bool] | None:
        """Return the phrase's types, each with whether it is listed in this very case.

        Return None if no entry even begins with it.
        """
        folded = phrase.casefold()
        at = bisect_left(self._keys, folded)
        if at == len(self._keys) or not self._keys[at].startswith(folded):
            return None

        first = bisect_left(self._keys, folded + "\t", at)
        end = bisect_left(self._keys, folded + "\n", at)  # the character after a tab
        types: dict[str, bool] = {}
        for entry in self._entries[first:end]:
            spelling, kind = entry.split("\t")
            types[kind] = types.get(kind) or _without_spaces(spelling) == phrase
        return types

    def occurrences(self, text: Text) -> Iterator[Occurrences]:
        """Yield every match.

        A run starts at each word, and grows a word at a time for as long as it begins a phrase.
        Each distinct run is looked up once.
        """
        words = [_without_spaces(word) for word in text.distinct]
        example_ends = text.bounds[1:][text.owners]
        firsts = np.arange(len(text.ids))  # where the runs that are still growing start
        runs = np.zeros(len(text.ids), np.int64)  # which distinct run each one is
        spellings = [""]  # of the distinct runs

        for length in range(1, LONGEST_PHRASE + 1):
            has_room = firsts + length <= example_ends[firsts]
            firsts = firsts[has_room]
            if not len(firsts):
                return

            steps = runs[has_room] * len(words) + text.ids[firsts + length - 1]
            steps, runs = np.unique(steps, return_inverse=True)
            shorter_runs, last_words = (part.tolist() for part in np.divmod(steps, len(words)))
            spellings = [
                spellings[run] + words[word]
                for run, word in zip(shorter_runs, last_words, strict=True)
            ]

            firsts_by_run = firsts[np.argsort(runs, kind="stable")]
            run_starts = offsets_of(np.bincount(runs))
            grows = np.zeros(len(spellings), bool)
            for run, phrase in enumerate(spellings):
                types = self._types_of(phrase) if words[last_words[run]] else None
                if types is None:
                    continue
                grows[run] = True
                for kind, has_listed_case in types.items():
                    places = firsts_by_run[run_starts[run] : run_starts[run + 1]]
                    yield Occurrences(places, length, kind, has_listed_case)

            firsts = firsts[grows[runs]]
            runs = runs[grows[runs]]

    def longest_matches(self, text: Text) -> Matches:
        """Return the matches that do not lie within another of their type."""
        found = list(self.occurrences(text))
        names = sorted({each.type for each in found})
        type_ids = {name: i for i, name in enumerate(names)}

        counts = np.array([len(each.firsts) for each in found], np.int64)
        firsts = np.concatenate([np.zeros(0, np.int64), *(each.firsts for each in found)])
        ends = firsts + np.array([each.n_words for each in found], np.int64).repeat(counts)
        types = np.array([type_ids[each.type] for each in found], np.int64).repeat(counts)
        has_listed_case = np.array([each.has_listed_case for each in found], bool).repeat(counts)

        # In order of type and first word, longest first, a match must reach past all before it.
        order = np.lexsort((-ends, firsts, types))
        reach = np.maximum.accumulate(types[order] * (len(text.ids) + 1) + ends[order])
        kept = order[np.diff(reach, prepend=-1) > 0]
        return Matches(names, firsts[kept], ends[kept], types[kept], has_listed_case[kept])
