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

from .._native.character_kinds import Kind
from .._native.segmentation import LONGEST_PREFIX, LONGEST_WORD
from ..data.conventions import APOSTROPHES, FROM_SPANS, Conventions, digests_in
from ..data.dataset import Dataset
from ..data.tokeniser import Tokeniser
from ..models.base import BaseModel
from .joins import learn_joins
from .token_sample import FALLBACK_COUNT, TokenSample, prevails

Model = TypeVar("Model", bound=BaseModel)
_LEAST_WORDS = 20  # to tell a corpus that is cut into characters
_RARELY = 0.05
_APOSTROPHE_SHAPES = {"whole": r"\w+'\w+", "before": r"'[^\W\d]+", "after": r"\w{1,2}'"}


def with_conventions(model: Model, data: Dataset) -> Model:
    """Give a model the data's conventions, if it reads words alone and so can tag raw text."""
    schema = model.schema
    if (schema.input, schema.n_columns) != ("columns", 1) or not data.words:
        return model
    if data.schema.is_cut_by_conventions:
        return _with(model, data.schema.conventions)

    # What a prior knows only by its digest cannot be weighed against the corpus, and so stays.
    fallback = data.schema.conventions or Conventions()
    words = digests_in(fallback.words)
    prefixes = digests_in(fallback.prefixes)
    plain = fallback._replace(words=fallback.words - words, prefixes=fallback.prefixes - prefixes)
    learnt = learn_conventions(data, plain)
    conventions = learnt._replace(words=learnt.words | words, prefixes=learnt.prefixes | prefixes)
    kept = {name: getattr(fallback, name) for name in FROM_SPANS}
    return _with(model, conventions._replace(**kept))


def _with(model: Model, conventions: Conventions | None) -> Model:
    schema = replace(model.schema, conventions=conventions, is_cut_by_conventions=False)
    return replace(model, schema=schema)


def learn_conventions(data: Dataset, fallback: Conventions) -> Conventions:
    sample = TokenSample(data)
    whole_tokens = _whole_tokens(sample)
    none: frozenset[str] = frozenset()
    if _is_cut_into_characters(sample, fallback):
        rules = Conventions(joins=none, clitics=none, words=none, urls=False, characters=True)
        return rules._replace(whole_tokens=whole_tokens)

    joins = learn_joins(sample, fallback)
    clitics = _clitics(sample, fallback)
    rules = Conventions(
        joins=joins,
        prefixes=none if "a-a" in joins else _prefixes(sample, fallback),
        clitics=clitics,
        apostrophes=_apostrophes(sample, clitics, fallback),
        words=none,
        urls=_keeps_urls(sample, fallback),
        whole_tokens=whole_tokens,
    )
    return rules._replace(words=_exceptions(sample, rules, fallback))


def _is_cut_into_characters(sample: TokenSample, fallback: Conventions) -> bool:
    counts = np.array(sample.counts)
    is_word = (sample.first > Kind.SPACE) & (sample.first <= Kind.DIGIT)
    n_words = counts[is_word].sum()
    if n_words < _LEAST_WORDS:
        return fallback.characters
    return bool(counts[is_word & (sample.sizes > 1)].sum() < _RARELY * n_words)


def _keeps_urls(sample: TokenSample, fallback: Conventions) -> bool:
    whole = sum(count for word, count in sample.with_signs if re.match(r"https?://\w", word))
    return prevails(whole, sample.count("http") + sample.count("https"), fallback.urls)


def _prefixes(sample: TokenSample, fallback: Conventions) -> frozenset[str]:
    """Return those that keep their hyphen on two or more words, more often than they lose it."""
    whole = Counter[str]()
    n_words = Counter[str]()
    for word, count in sample.with_signs:
        if found := re.match(rf"[a-z]{{1,{LONGEST_PREFIX - 1}}}-(?=\w)", word.lower()):
            whole[found[0]] += count
            n_words[found[0]] += 1
    for prefix in fallback.prefixes:
        whole[prefix] += FALLBACK_COUNT

    before_hyphens = sample.ids[:-1][sample.pairs(sample.any_word, sample.flags("-"))]
    cut = Counter(f"{sample.words[i].lower()}-" for i in before_hyphens.tolist())
    candidates = fallback.prefixes.union(prefix for prefix in n_words if n_words[prefix] > 1)
    return frozenset(prefix for prefix in candidates if whole[prefix] > cut[prefix])


def _folded(word: str) -> str:
    return re.sub("[’ʼ]", "'", word.lower())


def _with_apostrophes(sample: TokenSample) -> Counter[str]:
    found = Counter[str]()
    for word, count in sample.with_signs:
        if "'" in word or "’" in word:
            found[_folded(word)] += count
    return found


def _clitics(sample: TokenSample, fallback: Conventions) -> frozenset[str]:
    words = _with_apostrophes(sample)
    apostrophe = sample.flags("'", "’")

    def is_cut(clitic: str) -> bool:
        head, _, tail = clitic.partition("'")
        otherwise = sum(n for word, n in words.items() if word.endswith(clitic) and word != clitic)
        otherwise += sample.count_pairs(apostrophe, sample.flags(tail))
        if head:
            otherwise += words[f"'{tail}"]
        return prevails(words[clitic], otherwise, clitic in fallback.clitics)

    found = {word for word in words if re.fullmatch("n't|'[a-z]{1,2}", word)}
    return frozenset(filter(is_cut, found | fallback.clitics))


def _apostrophes(sample: TokenSample, clitics: frozenset[str], fallback: Conventions) -> str:
    """Return where words such as O'Neil and l'eau are cut."""
    counts = Counter({fallback.apostrophes: FALLBACK_COUNT})
    for word, count in _with_apostrophes(sample).items():
        if word.endswith(tuple(clitics)):
            continue
        for way, shape in _APOSTROPHE_SHAPES.items():
            if re.fullmatch(shape, word):
                counts[way] += count

    apostrophe = sample.flags("'", "’")
    cased = np.isin(sample.first, (Kind.LOWER, Kind.UPPER))
    letter = cased & (sample.sizes == 1)
    for left, right in ((letter, cased), (cased & ~letter, letter & ~sample.flags("a", "I"))):
        between = sample.pairs(left, apostrophe)[:-1] & sample.pairs(apostrophe, right)[1:]
        counts["apart"] += int(between.sum())
    return max(APOSTROPHES, key=lambda way: counts[way])


def _exceptions(sample: TokenSample, rules: Conventions, fallback: Conventions) -> frozenset[str]:
    """Return the words that the rules would cut, and that the corpus mostly has whole."""
    unspaced = np.flatnonzero((sample.first == Kind.UNSPACED) & (sample.sizes > 1)).tolist()
    known = {sample.words[i] for i in unspaced} | fallback.words
    candidates = known.union(word for word, _ in sample.with_signs)

    words = set()
    for word, n_cut in _count_cuts(sample, rules, candidates).items():
        n_whole = sample.count(word)
        if not n_whole and word in fallback.words:
            is_whole = not n_cut and not _is_overruled(word, rules)
        elif n_whole == 1 and word not in known:
            is_whole = not n_cut and not _may_be_slip(word, sample)
        else:
            is_whole = n_whole > n_cut
        if is_whole:
            words.add(word)

    curly = {clitic.replace("'", "’") for clitic in rules.clitics}
    return frozenset(words | rules.clitics | curly)


def _count_cuts(sample: TokenSample, rules: Conventions, candidates: set[str]) -> dict[str, int]:
    """For each word that the rules would cut, count how often its parts follow each other."""
    words = [x for x in sorted(candidates) if 1 < len(x) <= LONGEST_WORD and x.split() == [x]]
    cut = Tokeniser(rules).split(words, may_be_tokenised=False)
    ids = [sample.place.get(part, -1) for part in cut.words()]
    parts = {
        word: ids[first:end]
        for word, (first, end) in zip(words, pairwise(cut.firsts.tolist()), strict=True)
        if end - first > 1
    }

    is_part = np.zeros(len(sample.words) + 1, bool)  # The last stands for a part that is absent.
    is_part[[part for each in parts.values() for part in each]] = True
    at = np.flatnonzero(sample.pairs(is_part, is_part))
    pairs = Counter(zip(sample.ids[at].tolist(), sample.ids[at + 1].tolist(), strict=True))
    return {word: min(pairs[pair] for pair in pairwise(own)) for word, own in parts.items()}


def _is_overruled(word: str, rules: Conventions) -> bool:
    """Tell whether a rule that the corpus chose outranks this word of the fallback's."""
    if re.search(r"\w\W\w.*(?<!\.)$|\d\.$", word):
        return True
    return word[0] in "'’" and _folded(word) not in rules.clitics


def _may_be_slip(word: str, sample: TokenSample) -> bool:
    """Seen once, a word with punctuation on it may be a slip, unless it is an abbreviation."""
    is_abbreviation = re.fullmatch(r"[^\W\d]{1,4}\.", word) and not sample.count(word[:-1])
    return bool(re.search(r"\w", word)) and not is_abbreviation


def _whole_tokens(sample: TokenSample) -> int:
    """Return the length up to which a line stays whole, if examples often hold several sentences.

    Tweets do. Otherwise it is 0.
    """
    ends = (sample.first == Kind.TERMINAL) & (sample.last == Kind.TERMINAL)
    opens = np.isin(sample.first, (Kind.UPPER, Kind.CASELESS, Kind.UNSPACED))
    breaks = np.flatnonzero(sample.pairs(ends, opens))
    with_breaks = set(np.searchsorted(sample.bounds, breaks, "right").tolist())

    lengths = np.sort(np.diff(sample.bounds))
    if len(with_breaks) <= _RARELY * len(lengths):
        return 0
    return int(lengths[len(lengths) * 99 // 100])
