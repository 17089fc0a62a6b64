"""Learns which signs stay on their neighbours. Conventions says how a join is spelt."""

import re
from collections import Counter

import numpy as np

from .._native.character_kinds import Kind
from ..data.conventions import Conventions
from .token_sample import TokenSample, prevails

_N_KINDS = 12
# Where these signs stand apart they nearly always had a space after them, which says little.
_INSIDE_NUMBERS_AND_NAMES = ("0,0", "0.0", "0:0", "a.a", "0.a", "a.0")


def learn_joins(sample: TokenSample, fallback: Conventions) -> frozenset[str]:
    """Return the joins that the corpus has inside its tokens more often than between them."""
    inside = _signs_inside(sample)
    apart = _signs_apart(sample)
    _count_full_stops(sample, inside, apart)

    keys = {*inside, *fallback.joins, "@0"} - {"a.", "0."}
    keys = {key for key in keys if not re.search(r"\s", key)}
    return frozenset(key for key in keys if _is_kept(key, inside, apart, fallback))


def _is_kept(key: str, inside: Counter[str], apart: Counter[str], fallback: Conventions) -> bool:
    if key == "@0":  # A name may start with a digit.
        key = "@a"
    whole = float(inside[key])
    cut = float(apart[key])

    # Signs that stand apart often had spaces beside them in the text, some more than others.
    if key in _INSIDE_NUMBERS_AND_NAMES:
        return prevails(whole, cut / 10, key in fallback.joins)
    if re.fullmatch("[a0].[a0]", key) and key[::2] != "aa":  # Words are a guide to the rest.
        whole += inside[f"a{key[1]}a"] / 20
        cut += apart[f"a{key[1]}a"] / 2
    if len(key) == 3 or key[0] in "@#":
        cut /= 3
    return prevails(whole, cut, key in fallback.joins)


def _side(kind: int) -> str:
    """Return how a join spells a neighbour of this kind, which is not at all for most."""
    if kind == Kind.DIGIT:
        return "0"
    return "a" if Kind.SPACE < kind < Kind.DIGIT else ""


def _keys(left_kind: int, sign: str, right_kind: int) -> list[str]:
    """Return the joins that would keep this sign on its neighbours, the fullest first."""
    left = _side(left_kind)
    right = _side(right_kind)
    keys = []
    if left and right:
        keys.append(left + sign + right)
    if right:
        keys.append(sign + right)
    if left:
        keys.append(left + sign)
    return keys


def _signs_inside(sample: TokenSample) -> Counter[str]:
    found = Counter[str]()
    kinds = sample.kinds
    signs = np.flatnonzero(kinds > Kind.APOSTROPHE)
    owners = np.searchsorted(sample.starts, signs, "right") - 1
    columns = (sample.places[signs], kinds[signs - 1], kinds[signs + 1], owners)
    for at, left, right, owner in zip(*(column.tolist() for column in columns), strict=True):
        keys = _keys(left, sample.text[at], right)
        if keys and all(_side(kind) or kind == Kind.SPACE for kind in (left, right)):
            found[keys[0]] += sample.counts[owner]

    for word, count in sample.with_signs:
        if len(word) > 1 and len(set(word)) == 1:
            found[word[:2]] += count
        elif re.fullmatch(r"([^\W\d]{1,2}\.){2,}", word):
            found["a.a."] += count
        elif len(word) == 2 and word[0].isupper() and word[1] == ".":
            found["A."] += count
    return found


def _signs_apart(sample: TokenSample) -> Counter[str]:
    ids = sample.ids
    is_sign = (sample.sizes == 1) & (sample.first >= Kind.APOSTROPHE)
    at = np.flatnonzero(is_sign[ids])
    after = ids[np.minimum(at + 1, len(ids) - 1)]
    lefts = np.where(sample.follows[at], sample.last[ids[at - 1]], 0)
    rights = np.where(sample.follows[at + 1], sample.first[after], 0)
    repeats = (after == ids[at]) & sample.follows[at + 1]

    # There are few distinct cases, so they are counted before Python goes through them.
    shape = (len(sample.words), _N_KINDS, _N_KINDS, 2)
    cases = np.ravel_multi_index((ids[at], lefts, rights, repeats), shape)
    distinct, counts = np.unique(cases, return_counts=True)
    columns = (column.tolist() for column in (*np.unravel_index(distinct, shape), counts))

    found = Counter[str]()
    for word, left, right, is_repeated, count in zip(*columns, strict=True):
        sign = sample.words[word]
        for key in _keys(left, sign, right):
            found[key] += count
        if is_repeated:
            found[sign + sign] += count
    return found


def _count_full_stops(sample: TokenSample, inside: Counter[str], apart: Counter[str]) -> None:
    """Count the stops after initials, in U.S., and before a word in lower case."""
    stop = sample.flags(".")
    capital = (sample.sizes == 1) & (sample.first == Kind.UPPER)
    initials = sample.pairs(capital, stop)
    goes_on = sample.pairs(stop, sample.any_word)
    apart["A."] = int((initials[:-1] & goes_on[1:]).sum())

    apart["a.a."] = int((initials[:-2] & initials[2:]).sum())
    for word, count in sample.with_signs:
        if re.fullmatch(r"([^\W\d]\.)+[^\W\d]", word):
            apart["a.a."] += count

    lower = sample.first == Kind.LOWER
    dotted = [word for word, _ in sample.with_signs if re.search(r"[^\W\d]\.$", word)]
    inside["a._a"] = sample.count_pairs(sample.flags(*dotted), lower)
    apart["a._a"] = sample.count_pairs(stop, lower)
