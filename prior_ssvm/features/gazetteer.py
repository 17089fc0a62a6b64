"""Lists of phrases. A token gets features for the listed phrases that it is in or beside.

    New York	LOC
    Ada Lovelace	PER

Phrases are matched without their spaces, so the list need not be tokenised as the data is.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import ClassVar

import numpy as np

from .._native.weight_text import escape, unescape
from ..data.blocks import Block, display_name, located, utf8_blocks
from ..data.dataset import Dataset, Offsets, gather, offsets_of
from ..data.sections import Sections
from ..data.sources import Lines
from ..data.tables.phrases import phrase_rows
from ..system.errors import DataError, warn
from .words import Text, words_of

_LONGEST = 200  # characters in a phrase
# Models depend on these names. Each also has a form with =, for a match in the listed case.
_ROLES = ("in", "first", "inner", "last", "only", "before", "after")
# Nearly every line is an entry as it stands. One search for the rest spares a loop over them all.
_UNTIDY = re.compile(rf"\n(?!(?=.{{0,{_LONGEST}}}\n)[^\s\\]+(?: [^\s\\]+)*\t[^\s\\]+\n)(.+)")


def _squeezed(text: str) -> str:
    return "".join(text.split())


@dataclass(frozen=True)
class Gazetteer:
    KIND: ClassVar[str] = "gazetteer"
    CASED_HEADS: ClassVar[tuple[str, ...]] = tuple(f"G{role}=:" for role in _ROLES)

    entries: tuple[str, ...] = field(repr=False)  # each a phrase, a tab and a type; sorted

    @classmethod
    def of(cls, entries: Iterable[str]) -> "Gazetteer":
        return cls(tuple(map(itemgetter(0), groupby(sorted(entries)))))

    @classmethod
    def from_files(cls, paths: Sequence[str]) -> "Gazetteer":
        """A phrase without a type takes its file's name as one."""
        entries: list[str] = []
        for path in paths:
            name = display_name(path)
            blocks = utf8_blocks(path, "not UTF-8 text; save the gazetteer as that")
            stem = re.sub("[\t\n]", " ", os.path.basename(name).split(".")[0])
            found = _entries_in_file(Lines(name, blocks, may_be_empty=True), stem or "listed")
            if not found:
                raise DataError("the gazetteer holds no phrases", name)
            phrases, types = ({entry.split("\t")[i] for entry in found} for i in (0, 1))
            if len(types) > max(10, len(phrases)):
                warn("it has more types than phrases; the phrase should come first", name)
            entries += found
        return cls.of(entries)

    @cached_property
    def _index(self) -> tuple[list[str], list[int]]:
        """The entries without spaces or case, in order, and the place of each in entries."""
        keys = "\n".join(self.entries).replace(" ", "").casefold().split("\n")
        order = sorted(range(len(self.entries)), key=keys.__getitem__)
        return [keys[i] for i in order], order

    def _listed(self, phrase: str) -> dict[str, bool] | None:
        """Its types, each with whether the case agrees. None if it does not even begin a phrase."""
        keys, order = self._index
        at = bisect_left(keys, folded := phrase.casefold())
        if at == len(keys) or not keys[at].startswith(folded):
            return None
        first, end = (bisect_left(keys, folded + mark, at) for mark in "\t\n")
        types: dict[str, bool] = {}
        for spelling, kind in (self.entries[i].split("\t") for i in order[first:end]):
            types[kind] = types.get(kind) or _squeezed(spelling) == phrase
        return types

    def _matches(self, text: Text) -> Iterator[tuple[Offsets, int, str, bool]]:
        """(first words, length, type, whether the case agrees).

        Runs of words grow a word at a time while they begin a phrase. Each distinct run is
        looked up once.
        """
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
                if words[pairs[run][1]] and (listed := self._listed(phrase)) is not None:
                    goes_on[run] = True
                    for kind, exact in listed.items():
                        yield firsts[places[starts[run] : starts[run + 1]]], length, kind, exact
            firsts, runs = firsts[goes_on[runs]], runs[goes_on[runs]]

    def occurs_in(self, data: Dataset) -> bool:
        return any(self._matches(words_of(data)))

    def _longest_matches(self, text: Text) -> tuple[np.ndarray, list[str]]:
        """Rows of first word, end, type and case, less those within another of their type; and
        the types that they number."""
        matches = list(self._matches(text))
        type_of = {kind: k for k, kind in enumerate(sorted({match[2] for match in matches}))}
        parts = [
            np.column_stack(np.broadcast_arrays(firsts, firsts + length, type_of[kind], exact))
            for firsts, length, kind, exact in matches
        ]
        found = np.concatenate([np.zeros((0, 4), np.int64), *parts])
        found = found[np.lexsort((-found[:, 1], found[:, 0], found[:, 2]))]
        reach = np.maximum.accumulate(found[:, 2] * (len(text.ids) + 1) + found[:, 1])
        return found[np.diff(reach, prepend=-1) > 0].T, list(type_of)

    def _marks(self, data: Dataset) -> tuple[Offsets, Offsets, list[str]]:
        """Tokens, for each a number that stands for a type, a role and the case, and the types."""
        text = words_of(data)
        (firsts, ends, kinds, exact), types = self._longest_matches(text)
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
        return np.append(tokens, tokens[cased]), np.append(codes, codes[cased] + 1), types

    def added_to(self, data: Dataset, grow: bool) -> Dataset:
        tokens, codes, types = self._marks(data)
        codes, which = np.unique(codes, return_inverse=True)
        number = data.features.add if grow else data.features.get
        ids = np.array([number(_name(code, types)) for code in codes.tolist()], np.int64)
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
        pairs = (entry.split("\t") for entry in self.entries)
        lines = (f"{escape(phrase)}\t{escape(kind)}\n" for phrase, kind in pairs)
        yield "".join([f"[{name}]\n", *lines]).encode()

    def describe(self) -> str:
        types = sorted({entry.split("\t")[1] for entry in self.entries})
        shown = ", ".join(types[:10]) + ", ..." * (len(types) > 10)
        return f"{len(self.entries):,} phrases of the types {shown}"


def _name(code: int, types: list[str]) -> str:
    kind, role = divmod(code // 2, len(_ROLES))
    return f"G{_ROLES[role]}{'=' * (code % 2)}:{types[kind]}"


def _entries_in_file(lines: Lines, untyped: str) -> list[str]:
    rows = phrase_rows(lines)
    if rows is None:
        return _entries(lines.batches(), lines.path, untyped)
    return [_entry(cells, lines.path, number, untyped) for number, cells in rows]


def _entries(blocks: Iterable[Block], path: str, untyped: str | None) -> list[str]:
    """untyped is None in a model, where every phrase has a type and the lines are escaped."""
    entries: list[str] = []
    for block in blocks:
        parts, number = _UNTIDY.split(f"\n{block.composed().decode()}"), block.first_line - 1
        for tidy, line in zip(parts[::2], [*parts[1::2], ""], strict=True):
            entries += filter(None, tidy.split("\n"))
            number += tidy.count("\n") + 1
            if untyped is None:
                with located(path, number):
                    line = unescape(line).replace("\n", " ")
            if line.strip():
                entries.append(_entry(line.rstrip().split("\t"), path, number, untyped))
    return entries


def _entry(cells: list[str], path: str, number: int, untyped: str | None) -> str:
    phrase, *rest = cells
    phrase = " ".join(phrase.split())
    if not phrase or len(rest) > 1 or not (rest or untyped):
        line = "\t".join(cells)
        cause = f"expected a phrase, and at most a tab and its type; found {line[:60]!r}"
        raise DataError(cause, path, number)
    if len(phrase) > _LONGEST:
        raise DataError(f"the phrase is over the limit of {_LONGEST} characters", path, number)
    return f"{phrase}\t{rest[0].strip() if rest else untyped}"


def read(sections: Sections, name: str) -> Gazetteer:
    return Gazetteer.of(_entries(sections.take(name), sections.path, None))
