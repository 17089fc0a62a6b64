"""Learns how a corpus was tokenised, from its tokens alone.

The text itself is gone, but each convention leaves a trace: a sign is found inside tokens, or as a
token between them. The counts of the two decide. Where they are few, the fallback stands.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from .._native.segmentation import LONGEST_PREFIX, LONGEST_WORD, Kind
from ..data.characters import kinds_of
from ..data.conventions import APOSTROPHES, Conventions, digests_in
from ..data.dataset import Dataset, Flags, offsets_of
from ..data.tokeniser import Tokeniser
from ..models.base import BaseModel

Model = TypeVar("Model", bound=BaseModel)
_SAMPLE = 100_000  # tokens
_FALLBACK_COUNT = 2  # the occurrences that the fallback's choice is worth
_SIDES = [
    "0" if kind == Kind.DIGIT else "a" * (Kind.SPACE < kind < Kind.DIGIT) for kind in range(12)
]


def with_conventions(model: Model, data: Dataset) -> Model:
    """Only a model that reads words alone can tag raw text."""
    schema = model.schema
    if (schema.input, schema.n_columns) != ("columns", 1) or not data.words:
        return model
    # What a prior knows only by its digest cannot be weighed against the corpus, and so stays.
    fallback = data.schema.conventions or Conventions()
    words = digests_in(fallback.words)
    prefixes = digests_in(fallback.prefixes)
    plain = fallback._replace(words=fallback.words - words, prefixes=fallback.prefixes - prefixes)
    learnt = learn_conventions(data, plain)
    conventions = learnt._replace(words=learnt.words | words, prefixes=learnt.prefixes | prefixes)
    return replace(model, schema=replace(schema, conventions=conventions))


class _Sample:
    """A corpus's first tokens, numbered by their own vocabulary."""

    def __init__(self, data: Dataset) -> None:
        assert data.words
        counts = np.bincount(data.words.ids[:_SAMPLE])
        used = np.flatnonzero(counts)
        self.ids = (np.cumsum(counts > 0) - 1)[data.words.ids[:_SAMPLE]]
        self.words = [data.words.vocabulary[i] or " " for i in used.tolist()]
        self.counts: list[int] = counts[used].tolist()
        self.place = {word: i for i, word in enumerate(self.words)}
        self.bounds = np.append(data.bounds[data.bounds < len(self.ids)], len(self.ids))
        # Every word's grapheme clusters, with a space after each word.
        self.text = "\n".join([*self.words, ""])
        kinds = kinds_of(self.text)
        self.places = np.flatnonzero(kinds != Kind.WITHIN)
        self.kinds = kinds[self.places]
        lengths = np.fromiter(map(len, self.words), np.int64, len(self.words))
        self.starts = np.searchsorted(self.places, offsets_of(lengths + 1))
        self.sizes = np.diff(self.starts) - 1
        self.first, self.last = self.kinds[self.starts[:-1]], self.kinds[self.starts[1:] - 2]
        self.follows = np.ones(len(self.ids) + 1, bool)  # a token has one before it in its sentence
        self.follows[self.bounds] = False
        self.odd = [
            pair for pair in zip(self.words, self.counts, strict=True) if not pair[0].isalnum()
        ]

    def count(self, word: str) -> int:
        return self.counts[self.place[word]] if word in self.place else 0

    def pairs(self, left: Flags, right: Flags) -> Flags:
        """The tokens of a word flagged in left, whose next token is of one flagged in right."""
        return left[self.ids[:-1]] & right[self.ids[1:]] & self.follows[1:-1]

    def count_pairs(self, left: Flags, right: Flags) -> int:
        return int(self.pairs(left, right).sum())

    def flags(self, *words: str) -> Flags:
        flags = np.zeros(len(self.words), bool)
        flags[[self.place[word] for word in words if word in self.place]] = True
        return flags


def _prevails(whole: float, cut: float, was_whole: bool) -> bool:
    return whole + _FALLBACK_COUNT * (1 if was_whole else -1) > cut


def learn_conventions(data: Dataset, fallback: Conventions) -> Conventions:
    sample = _Sample(data)
    counts, sizes = np.array(sample.counts), sample.sizes
    lettered = (sample.first > Kind.SPACE) & (sample.first <= Kind.DIGIT)
    characters = fallback.characters
    if counts[lettered].sum() >= 20:
        characters = bool(counts[lettered & (sizes > 1)].sum() < 0.05 * counts[lettered].sum())
    if characters:
        none: frozenset[str] = frozenset()
        rules = Conventions(joins=none, clitics=none, words=none, urls=False, characters=True)
        return rules._replace(whole_tokens=_whole_tokens(sample))
    n_urls = sum(n for word, n in sample.odd if re.match(r"https?://\w", word))
    joins, clitics = _joins(sample, fallback), _clitics(sample, fallback)
    rules = Conventions(
        joins=joins,
        prefixes=frozenset() if "a-a" in joins else _prefixes(sample, fallback),
        clitics=clitics,
        apostrophes=_apostrophes(sample, clitics, fallback),
        words=frozenset(),
        urls=_prevails(n_urls, sample.count("http") + sample.count("https"), fallback.urls),
        whole_tokens=_whole_tokens(sample),
    )
    return rules._replace(words=_exceptions(sample, rules, fallback))


def _keys(left: str, sign: str, right: str) -> list[str]:
    """The joins that would have kept this sign on its neighbours."""
    inner = [left + sign + right] * bool(left and right)
    return inner + [sign + right] * bool(right) + [left + sign] * bool(left)


def _signs_inside(sample: _Sample) -> Counter[str]:
    kinds, found = sample.kinds, Counter[str]()
    signs = np.flatnonzero(kinds > Kind.APOSTROPHE)
    owners = np.searchsorted(sample.starts, signs, "right") - 1
    columns = sample.places[signs], kinds[signs - 1], kinds[signs + 1], owners
    for at, left, right, owner in zip(*(column.tolist() for column in columns), strict=True):
        if all(_SIDES[kind] or kind == Kind.SPACE for kind in (left, right)):
            for key in _keys(_SIDES[left], sample.text[at], _SIDES[right])[:1]:
                found[key] += sample.counts[owner]
    for word, count in sample.odd:
        if len(word) > 1 and word == word[0] * len(word):
            found[word[:2]] += count
        elif re.fullmatch(r"([^\W\d]{1,2}\.){2,}", word):
            found["a.a."] += count
        elif len(word) == 2 and word[0].isupper() and word[1] == ".":
            found["A."] += count
    return found


def _signs_apart(sample: _Sample) -> Counter[str]:
    ids, follows, found = sample.ids, sample.follows, Counter[str]()
    is_sign = (sample.sizes == 1) & (sample.first >= Kind.APOSTROPHE)
    at = np.flatnonzero(is_sign[ids])
    before, after = ids[at - 1], ids[np.minimum(at + 1, len(ids) - 1)]
    sides = sample.last[before] * follows[at], sample.first[after] * follows[at + 1]
    repeats = (after == ids[at]) & follows[at + 1]
    shape = (len(sample.words), len(_SIDES), len(_SIDES), 2)
    cases, counts = np.unique(
        np.ravel_multi_index((ids[at], *sides, repeats), shape), return_counts=True
    )
    columns = (column.tolist() for column in (*np.unravel_index(cases, shape), counts))
    for word, left, right, repeated, count in zip(*columns, strict=True):
        sign = sample.words[word]
        for key in _keys(_SIDES[left], sign, _SIDES[right]) + [sign * 2] * repeated:
            found[key] += count
    return found


def _joins(sample: _Sample, fallback: Conventions) -> frozenset[str]:
    inside, apart = _signs_inside(sample), _signs_apart(sample)
    stop, single, lower = sample.flags("."), sample.sizes == 1, sample.first == Kind.LOWER
    capital, anything = single & (sample.first == Kind.UPPER), np.ones(len(stop), bool)
    initials, goes_on = sample.pairs(capital, stop), sample.pairs(stop, anything)
    apart["A."] = int((initials[:-1] & goes_on[1:]).sum())
    apart["a.a."] = int((initials[:-2] & initials[2:]).sum()) + sum(
        count for word, count in sample.odd if re.fullmatch(r"([^\W\d]\.)+[^\W\d]", word)
    )
    dotted = sample.flags(*(word for word, _ in sample.odd if re.search(r"[^\W\d]\.$", word)))
    inside["a._a"], apart["a._a"] = (sample.count_pairs(each, lower) for each in (dotted, stop))

    def is_kept(key: str) -> bool:
        if key == "@0":  # a name may start with a digit
            return is_kept("@a")
        whole, cut = float(inside[key]), float(apart[key])
        # Signs that stand apart often had spaces beside them in the text, some more than others.
        if key in ("0,0", "0.0", "0:0", "a.a", "0.a", "a.0"):
            return _prevails(whole, cut / 10, key in fallback.joins)
        if re.fullmatch("[a0].[a0]", key) and key[::2] != "aa":  # words are a guide to the rest
            whole, cut = whole + inside[f"a{key[1]}a"] / 20, cut + apart[f"a{key[1]}a"] / 2
        often_spaced = len(key) == 3 or key[0] in "@#"
        return _prevails(whole, cut / (3 if often_spaced else 1), key in fallback.joins)

    keys = {*inside, *fallback.joins, "@0"} - {"a.", "0."}
    return frozenset(key for key in keys if not re.search(r"\s", key) and is_kept(key))


def _prefixes(sample: _Sample, fallback: Conventions) -> frozenset[str]:
    """Those that keep their hyphen on two or more words, and more often than they lose it."""
    whole, kinds = Counter[str](), Counter[str]()
    for word, count in sample.odd:
        if found := re.match(rf"[a-z]{{1,{LONGEST_PREFIX - 1}}}-(?=\w)", word.lower()):
            whole[found[0]] += count
            kinds[found[0]] += 1
    before = sample.ids[:-1][sample.pairs(np.ones(len(sample.words), bool), sample.flags("-"))]
    cut = Counter(f"{sample.words[i].lower()}-" for i in before.tolist())
    candidates = fallback.prefixes.union(prefix for prefix in kinds if kinds[prefix] > 1)
    return frozenset(
        prefix
        for prefix in candidates
        if whole[prefix] + _FALLBACK_COUNT * (prefix in fallback.prefixes) > cut[prefix]
    )


def _folded(word: str) -> str:
    return re.sub("[’ʼ]", "'", word.lower())


def _with_apostrophes(sample: _Sample) -> Counter[str]:
    found = Counter[str]()
    for word, count in sample.odd:
        if "'" in word or "’" in word:
            found[_folded(word)] += count
    return found


def _clitics(sample: _Sample, fallback: Conventions) -> frozenset[str]:
    words, apostrophe = _with_apostrophes(sample), sample.flags("'", "’")

    def is_cut(clitic: str) -> bool:
        head, _, tail = clitic.partition("'")
        otherwise = sum(n for word, n in words.items() if word.endswith(clitic) and word != clitic)
        otherwise += sample.count_pairs(apostrophe, sample.flags(tail))
        otherwise += words[f"'{tail}"] if head else 0
        return _prevails(words[clitic], otherwise, clitic in fallback.clitics)

    found = {word for word in words if re.fullmatch("n't|'[a-z]{1,2}", word)}
    return frozenset(filter(is_cut, found | fallback.clitics))


def _apostrophes(sample: _Sample, clitics: frozenset[str], fallback: Conventions) -> str:
    """Where words such as O'Neil and l'eau are cut."""
    counts = Counter({fallback.apostrophes: _FALLBACK_COUNT})
    for word, count in _with_apostrophes(sample).items():
        if word.endswith(tuple(clitics)):
            continue
        for way, shape in (("whole", r"\w+'\w+"), ("before", r"'[^\W\d]+"), ("after", r"\w{1,2}'")):
            counts[way] += count * bool(re.fullmatch(shape, word))
    apostrophe, lettered = sample.flags("'", "’"), np.isin(sample.first, (Kind.LOWER, Kind.UPPER))
    single = lettered & (sample.sizes == 1)
    for left, right in ((single, lettered), (lettered & ~single, single & ~sample.flags("a", "I"))):
        between = sample.pairs(left, apostrophe)[:-1] & sample.pairs(apostrophe, right)[1:]
        counts["apart"] += int(between.sum())
    return max(APOSTROPHES, key=lambda way: counts[way])


def _exceptions(sample: _Sample, rules: Conventions, fallback: Conventions) -> frozenset[str]:
    """The words that the rules would cut, and that the corpus has whole more often than cut."""
    unspaced = np.flatnonzero((sample.first == Kind.UNSPACED) & (sample.sizes > 1)).tolist()
    known = {sample.words[i] for i in unspaced} | fallback.words
    candidates = sorted(known.union(word for word, _ in sample.odd))
    candidates = [w for w in candidates if 1 < len(w) <= LONGEST_WORD and w.split() == [w]]
    cut = Tokeniser(rules).split(candidates, may_be_tokenised=False)
    texts, firsts = cut.words(), cut.firsts.tolist()
    parts = {
        word: [sample.place.get(text, -1) for text in texts[first:end]]
        for word, (first, end) in zip(candidates, pairwise(firsts), strict=True)
        if end - first > 1
    }
    is_part = np.zeros(len(sample.words) + 1, bool)
    is_part[[part for each in parts.values() for part in each]] = True
    at = np.flatnonzero(sample.pairs(is_part, is_part))
    pairs = Counter(zip(sample.ids[at].tolist(), sample.ids[at + 1].tolist(), strict=True))

    def is_whole(word: str) -> bool:
        whole, apart = sample.count(word), min(pairs[pair] for pair in pairwise(parts[word]))
        if not whole and word in fallback.words:  # a rule that the corpus chose outranks it
            inner = re.search(r"\w\W\w.*(?<!\.)$|\d\.$", word)
            return not (apart or inner or (word[0] in "'’" and _folded(word) not in rules.clitics))
        # Seen once, a word with punctuation on it may be a slip, unless it is an abbreviation.
        slip = whole == 1 and word not in known and re.search(r"\w", word)
        short = re.fullmatch(r"[^\W\d]{1,4}\.", word) and not sample.count(word[:-1])
        return whole > apart and not (slip and not short)

    clitics = {word for clitic in rules.clitics for word in (clitic, clitic.replace("'", "’"))}
    return frozenset(filter(is_whole, parts)) | clitics


def _whole_tokens(sample: _Sample) -> int:
    """Where examples often hold several sentences, as tweets do, lines as short stay whole."""
    ends = (sample.first == Kind.TERMINAL) & (sample.last == Kind.TERMINAL)
    opens = np.isin(sample.first, (Kind.UPPER, Kind.CASELESS, Kind.UNSPACED))
    inner = np.searchsorted(sample.bounds, np.flatnonzero(sample.pairs(ends, opens)), "right")
    lengths = np.sort(np.diff(sample.bounds))
    several = len(set(inner.tolist())) > 0.05 * len(lengths)
    return int(lengths[len(lengths) * 99 // 100]) if several else 0
