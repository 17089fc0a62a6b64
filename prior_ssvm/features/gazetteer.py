"""Lists of phrases. A token gets features for the listed phrases that it is in or beside.

    New York	LOC
    Ada Lovelace	PER

Phrases are matched without their spaces, so the list need not be tokenised as the data is.
"""

import os
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from .._native.weight_text import escape
from ..data.blocks import display_name, utf8_blocks
from ..data.dataset import Dataset, Offsets, gather, offsets_of
from ..data.sections import Sections
from ..system.errors import DataError, warn
from .words import Text, words_of

_LONGEST = 200  # characters in a phrase
# Models depend on these names. Each also has a form with =, for a match in the listed case.
_ROLES = ("in", "first", "inner", "last", "only", "before", "after")


def _squeezed(text: str) -> str:
    return "".join(text.split())


@dataclass(frozen=True)
class Gazetteer:
    KIND: ClassVar[str] = "gazetteer"

    entries: tuple[tuple[str, str], ...] = field(repr=False)  # (phrase, type), sorted

    @classmethod
    def from_files(cls, paths: Sequence[str]) -> "Gazetteer":
        """A phrase without a type takes its file's name as one."""
        entries: set[tuple[str, str]] = set()
        for path in paths:
            name = display_name(path)
            lines = (
                numbered
                for block in utf8_blocks(path, "not UTF-8 text; save the gazetteer as that")
                for numbered in enumerate(block.lines(), block.first_line)
            )
            found = set(_entries(lines, name, os.path.basename(name).split(".")[0] or "listed"))
            if not found:
                raise DataError("the gazetteer holds no phrases", name)
            if len({kind for _, kind in found}) > max(10, len(dict(found))):
                warn("it has more types than phrases; the phrase should come first", name)
            entries |= found
        return cls(tuple(sorted(entries)))

    @cached_property
    def types(self) -> list[str]:
        return sorted({kind for _, kind in self.entries})

    @cached_property
    def _index(self) -> tuple[list[str], dict[str, list[tuple[str, str]]]]:
        """The folded phrases in order, and for each its spellings with their types."""
        spellings = defaultdict(list)
        for phrase, kind in self.entries:
            squeezed = _squeezed(phrase)
            spellings[squeezed.casefold()].append((squeezed, kind))
        return sorted(spellings), dict(spellings)

    def _matches(self, text: Text) -> Iterator[tuple[Offsets, int, int, bool]]:
        """(first words, length, type, whether the case agrees).

        Runs of words grow a word at a time while they begin a phrase. Each distinct run is
        looked up once.
        """
        (keys, spellings), type_of = self._index, {kind: k for k, kind in enumerate(self.types)}
        words, ends = [_squeezed(word) for word in text.distinct], text.bounds[1:][text.owners]
        firsts, runs, spelt = np.arange(len(text.ids)), np.zeros(len(text.ids), np.int64), [""]
        for length in range(1, _LONGEST + 1):
            inside = firsts + length <= ends[firsts]
            if not len(firsts := firsts[inside]):
                return
            steps = runs[inside] * len(words) + text.ids[firsts + length - 1]
            steps, runs = np.unique(steps, return_inverse=True)
            pairs = [divmod(step, len(words)) for step in steps.tolist()]
            spelt = [spelt[run] + words[word] for run, word in pairs]
            places, starts = np.argsort(runs, kind="stable"), offsets_of(np.bincount(runs))
            goes_on = np.zeros(len(spelt), bool)
            for run, phrase in enumerate(spelt):
                at = bisect_left(keys, folded := phrase.casefold())
                if words[pairs[run][1]] and at < len(keys) and keys[at].startswith(folded):
                    goes_on[run], listed = True, spellings.get(folded, ())
                    for kind in sorted({kind for _, kind in listed}):
                        found = firsts[places[starts[run] : starts[run + 1]]]
                        yield found, length, type_of[kind], (phrase, kind) in listed
            firsts, runs = firsts[goes_on[runs]], runs[goes_on[runs]]

    def occurs_in(self, data: Dataset) -> bool:
        return any(self._matches(words_of(data)))

    def _longest_matches(self, text: Text) -> np.ndarray:
        """Rows of first word, end, type and case, less those within another of their type."""
        parts = [
            np.column_stack(np.broadcast_arrays(firsts, firsts + length, kind, exact))
            for firsts, length, kind, exact in self._matches(text)
        ]
        found = np.concatenate([np.zeros((0, 4), np.int64), *parts])
        found = found[np.lexsort((-found[:, 1], found[:, 0], found[:, 2]))]
        reach = np.maximum.accumulate(found[:, 2] * (len(text.ids) + 1) + found[:, 1])
        return found[np.diff(reach, prepend=-1) > 0].T

    def _marks(self, data: Dataset) -> tuple[Offsets, Offsets]:
        """Tokens, and for each a number that stands for a type, a role and the case."""
        text = words_of(data)
        firsts, ends, kinds, exact = self._longest_matches(text)
        owners = text.owners[firsts]
        marks: list[tuple[np.ndarray, np.ndarray, np.ndarray | int]]  # tokens, matches, roles
        if data.schema.input == "documents":
            marks = [(owners, np.arange(len(firsts)), 0)]
        else:
            _, places = gather(np.column_stack([firsts, ends]).ravel(), 2 * np.arange(len(firsts)))
            match = np.repeat(np.arange(len(firsts)), ends - firsts)
            opens, closes = places == firsts[match], places == ends[match] - 1
            before = np.flatnonzero(firsts > text.bounds[owners])
            after = np.flatnonzero(ends < text.bounds[owners + 1])
            marks = [
                (places, match, 0),
                (places, match, np.select([opens & closes, opens, closes], [4, 1, 3], 2)),
                (firsts[before] - 1, before, 5),
                (ends[after], after, 6),
            ]
        tokens = np.concatenate([tokens for tokens, _, _ in marks])
        codes = np.concatenate([2 * (kinds[m] * len(_ROLES) + role) for _, m, role in marks])
        cased = np.concatenate([exact[match] > 0 for _, match, _ in marks])
        return np.append(tokens, tokens[cased]), np.append(codes, codes[cased] + 1)

    def _name(self, code: int) -> str:
        kind, role = divmod(code // 2, len(_ROLES))
        return f"G{_ROLES[role]}{'=' * (code % 2)}:{self.types[kind]}"

    def added_to(self, data: Dataset, grow: bool) -> Dataset:
        tokens, codes = self._marks(data)
        codes, which = np.unique(codes, return_inverse=True)
        number = data.features.add if grow else data.features.get
        ids = np.array([number(self._name(code)) for code in codes.tolist()], np.int64)
        n = len(data.features) + 1
        keys = np.unique(tokens * n + np.where(ids < 0, n - 1, ids)[which])
        # Another gazetteer with the same types may have marked a token already.
        old = np.flatnonzero(np.isin(data.ids, ids))
        old = (np.searchsorted(data.starts, old, "right") - 1) * n + data.ids[old]
        tokens, ids = np.divmod(np.setdiff1d(keys, old, assume_unique=True), n)
        places, counts = data.starts[tokens + 1], np.bincount(tokens, minlength=data.n_tokens)
        # A document's other features have a squared norm of 1, where a token's each have 1.
        value = 0.25 if data.schema.input == "documents" else 1
        return replace(
            data,
            starts=data.starts + offsets_of(counts),
            ids=np.insert(data.ids, places, ids),
            values=None if data.values is None else np.insert(data.values, places, value),
        )

    def sections(self, name: str) -> Iterator[bytes]:
        lines = (f"{escape(phrase)}\t{escape(kind)}\n" for phrase, kind in self.entries)
        yield "".join([f"[{name}]\n", *lines]).encode()

    def describe(self) -> str:
        types = ", ".join(self.types[:10]) + ", ..." * (len(self.types) > 10)
        return f"{len(self.entries):,} phrases of the types {types}"


def _entries(
    lines: Iterable[tuple[int, str]], path: str, untyped: str
) -> Iterator[tuple[str, str]]:
    for number, line in lines:
        if not line.strip():
            continue
        phrase, *rest = unicodedata.normalize("NFC", line).rstrip().split("\t")
        phrase = " ".join(phrase.split())
        if not phrase or len(rest) > 1 or not (rest or untyped):
            cause = f"expected a phrase, and at most a tab and its type; found {line[:60]!r}"
            raise DataError(cause, path, number)
        if len(phrase) > _LONGEST:
            raise DataError(f"the phrase is over the limit of {_LONGEST} characters", path, number)
        yield phrase, rest[0].strip() if rest else untyped


def read(sections: Sections, name: str) -> Gazetteer:
    return Gazetteer(tuple(sorted(set(_entries(sections.items(name), sections.path, "")))))
