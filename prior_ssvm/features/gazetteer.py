"""Lists of phrases. A token gets features for the listed phrases that it is in or beside.

New York	LOC
Ada Lovelace	PER
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import ClassVar, NamedTuple

import numpy as np

from .._native.weight_text import escape
from ..data.dataset import Dataset, Offsets, gather, offsets_of
from ..data.sections import Sections
from .gazetteer_entries import entries_in_file, entries_in_model, types_of
from .phrase_index import Matches, PhraseIndex
from .words import Text, words_of

# Models depend on these names. Each also has a form with =, for a match in the listed case.
_ROLES = ("in", "first", "inner", "last", "only", "before", "after")
_IN, _FIRST, _INNER, _LAST, _ONLY, _BEFORE, _AFTER = range(len(_ROLES))
_VALUE_IN_DOCUMENT = 0.25  # Its other features have a squared norm of 1; a token's each have 1.


class _Marks(NamedTuple):
    """Tokens, each with a match and its role in that."""

    tokens: Offsets
    matches: Offsets
    roles: Offsets | int


@dataclass(frozen=True)
class Gazetteer:
    KIND: ClassVar[str] = "gazetteer"
    CASED_HEADS: ClassVar[tuple[str, ...]] = tuple(f"G{role}=:" for role in _ROLES)

    entries: tuple[str, ...] = field(repr=False)  # each a phrase, a tab and a type; sorted

    @classmethod
    def of(cls, entries: Iterable[str]) -> "Gazetteer":
        return cls(tuple(entry for entry, _ in groupby(sorted(entries))))

    @classmethod
    def from_files(cls, paths: Sequence[str]) -> "Gazetteer":
        return cls.of(entry for path in paths for entry in entries_in_file(path))

    @cached_property
    def _index(self) -> PhraseIndex:
        return PhraseIndex(self.entries)

    def occurs_in(self, data: Dataset) -> bool:
        return any(self._index.occurrences(words_of(data)))

    def added_to(self, data: Dataset, grow: bool) -> Dataset:
        text = words_of(data)
        matches = self._index.longest_matches(text)
        is_document = data.schema.input == "documents"
        marks = _document_marks(text, matches) if is_document else _token_marks(text, matches)
        tokens, codes = _feature_codes(marks, matches)

        codes, places = np.unique(codes, return_inverse=True)
        id_of = data.features.add if grow else data.features.get
        names = [_feature_name(code, matches.type_names) for code in codes.tolist()]
        ids = np.array([id_of(name) for name in names], np.int64)
        return _with_features(data, tokens, ids, places, _VALUE_IN_DOCUMENT if is_document else 1)

    def sections(self, name: str) -> Iterator[bytes]:
        pairs = (entry.split("\t") for entry in self.entries)
        lines = (f"{escape(phrase)}\t{escape(kind)}\n" for phrase, kind in pairs)
        yield "".join([f"[{name}]\n", *lines]).encode()

    def describe(self) -> str:
        types = sorted(types_of(self.entries))
        if len(types) > 10:
            types[10:] = ["..."]
        return f"{len(self.entries):,} phrases of the types {', '.join(types)}"


def read(sections: Sections, name: str) -> Gazetteer:
    return Gazetteer.of(entries_in_model(sections.take(name), sections.path))


def _document_marks(text: Text, matches: Matches) -> list[_Marks]:
    return [_Marks(text.owners[matches.firsts], np.arange(len(matches.firsts)), _IN)]


def _token_marks(text: Text, matches: Matches) -> list[_Marks]:
    _, firsts, ends, _, _ = matches
    numbers = np.arange(len(firsts))
    _, tokens = gather(np.column_stack([firsts, ends]).ravel(), 2 * numbers)
    owners = np.repeat(numbers, ends - firsts)
    opens = tokens == firsts[owners]
    closes = tokens == ends[owners] - 1
    roles = np.select([opens & closes, opens, closes], [_ONLY, _FIRST, _LAST], _INNER)

    examples = text.owners[firsts]
    preceded = np.flatnonzero(firsts > text.bounds[examples])
    followed = np.flatnonzero(ends < text.bounds[examples + 1])
    return [
        _Marks(tokens, owners, _IN),
        _Marks(tokens, owners, roles),
        _Marks(firsts[preceded] - 1, preceded, _BEFORE),
        _Marks(ends[followed], followed, _AFTER),
    ]


def _feature_codes(marks: list[_Marks], matches: Matches) -> tuple[Offsets, Offsets]:
    """Return tokens and their features' codes: 2 (type × roles + role), plus 1 for the = form."""
    tokens = np.concatenate([each.tokens for each in marks])
    codes = 2 * np.concatenate(
        [matches.types[each.matches] * len(_ROLES) + each.roles for each in marks]
    )
    cased = np.concatenate([matches.has_listed_case[each.matches] for each in marks])
    return np.append(tokens, tokens[cased]), np.append(codes, codes[cased] + 1)


def _feature_name(code: int, type_names: list[str]) -> str:
    kind, role = divmod(code // 2, len(_ROLES))
    case_mark = "=" if code % 2 else ""
    return f"G{_ROLES[role]}{case_mark}:{type_names[kind]}"


def _with_features(
    data: Dataset, tokens: Offsets, ids: Offsets, places: Offsets, value: float
) -> Dataset:
    """Give tokens[i] the feature ids[places[i]], once. An id of −1 is an unknown feature."""
    unknown = len(data.features)
    n_ids = unknown + 1
    keys = np.unique(tokens * n_ids + np.where(ids < 0, unknown, ids)[places])

    # Another gazetteer with the same types may have marked a token already.
    present = np.flatnonzero(np.isin(data.ids, ids))
    present_tokens = np.searchsorted(data.starts, present, "right") - 1
    keys = np.setdiff1d(keys, present_tokens * n_ids + data.ids[present], assume_unique=True)

    new_tokens, new_ids = np.divmod(keys, n_ids)
    row_ends = data.starts[new_tokens + 1]
    return replace(
        data,
        starts=data.starts + offsets_of(np.bincount(new_tokens, minlength=data.n_tokens)),
        ids=np.insert(data.ids, row_ends, new_ids),
        values=None if data.values is None else np.insert(data.values, row_ends, value),
    )
