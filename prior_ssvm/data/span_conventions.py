"""Learns how to cut raw text from its spans, since a tagger must later cut it without them.

An entity can be found only if its edges lie between tokens, and no sentence ends within it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._native.names import Names
from .._native.segmentation import LONGEST_SENTENCE, LONGEST_WORD
from .conventions import APOSTROPHES, Conventions
from .dataset import Flags, Offsets, offsets_of
from .examples import Span
from .tokeniser import Tokeniser

_MOST_CHARACTERS = 4_000_000  # that are learnt from
_LEAST_CASES = 2  # One may be an annotator's slip.
_LEAST_YIELD = 0.05  # edges of spans that a change frees, for each cut that it adds
_UNSPACED_SHARE = 0.1  # of the edges. With more of them inside words, each character is a token.
_WRAPPED_SHARE = 0.25  # of the spans that line breaks would cross, if they fell at random
_TOUCHING_SHARE = 0.01  # of the tokens. With fewer, the texts were tokenised beforehand.


class _Sample:
    """Texts, joined by line feeds, and the spans by their offsets in the whole."""

    def __init__(self, texts: Sequence[str], spans: Sequence[Sequence[Span]]) -> None:
        origins = offsets_of(np.fromiter(map(len, texts), np.int64) + 1)
        count = int(np.searchsorted(origins[:-1], _MOST_CHARACTERS))
        self.texts = texts[:count]
        self.text = "\n".join([*self.texts, ""])
        self.origins = origins[:count]

        placed = [
            (origin + span.start, origin + span.end)
            for origin, own in zip(self.origins.tolist(), spans, strict=False)
            for span in own
        ]
        self.starts, self.ends = np.array(placed, np.int64).reshape(-1, 2).T
        self.edges = np.union1d(self.starts, self.ends)

        # By offset: the number of spans that hold the characters on both sides of it.
        size = len(self.text) + 1
        opened = np.bincount(self.starts + 1, minlength=size)
        self.depths = np.cumsum(opened - np.bincount(self.ends, minlength=size))


class _Cut:
    """The sample's tokens under some conventions."""

    def __init__(self, sample: _Sample, conventions: Conventions) -> None:
        self.sample = sample
        self.conventions = conventions
        passages = Tokeniser(conventions).split(sample.texts)
        self.starts, self.ends = (passages.spans + sample.origins[passages.owners, None]).T
        self.opens = passages.opens
        self.is_first = np.diff(passages.owners, prepend=-1) > 0  # in its text

        # The edges of spans that lie within a token, and those tokens.
        tokens = np.searchsorted(self.starts, sample.edges) - 1
        is_lost = (tokens >= 0) & (sample.edges < np.append(self.ends, 0)[tokens])
        self.lost_edges = sample.edges[is_lost]
        self.cut_tokens = tokens[is_lost]

    def __len__(self) -> int:
        return len(self.starts)

    def words(self, tokens: Offsets | slice) -> list[str]:
        places = zip(self.starts[tokens].tolist(), self.ends[tokens].tolist(), strict=True)
        return [self.sample.text[start:end] for start, end in places]

    @property
    def touches(self) -> Flags:
        """Flag the tokens that have no space before them."""
        return self.starts == np.append(-1, self.ends[:-1])

    @property
    def continues_span(self) -> Flags:
        """Flag the tokens that share a span with the one before."""
        return self.sample.depths[self.starts] > 0

    @property
    def line_feeds(self) -> Offsets:
        """Count the line feeds before each token, back to the one before it."""
        codes = np.frombuffer(self.sample.text.encode("utf-32-le", "surrogatepass"), np.uint32)
        lines = np.searchsorted(np.flatnonzero(codes == ord("\n")), self.starts)
        return np.diff(lines, prepend=0)


def learn_from_spans(
    texts: Sequence[str], spans: Sequence[Sequence[Span]], fallback: Conventions
) -> tuple[Conventions, bool]:
    """Return the fallback, as far as the spans change it, and whether the texts are raw.

    They are not if their punctuation stands apart from their words.
    """
    sample = _Sample(texts, spans)
    cut = _with_free_edges(_Cut(sample, fallback))
    is_raw = np.count_nonzero(cut.touches) > _TOUCHING_SHARE * len(cut)

    conventions = cut.conventions._replace(
        words=cut.conventions.words | _abbreviations(cut), lines=_are_lines_apart(cut)
    )
    whole_tokens = _whole_tokens(_Cut(sample, conventions))
    return conventions._replace(whole_tokens=whole_tokens), bool(is_raw)


def _with_free_edges(cut: _Cut) -> _Cut:
    """Give up each rule that keeps the edges of spans within tokens, and keeps little else."""
    for name, rule in list(_suspect_rules(cut)):
        finer = _Cut(cut.sample, _changed(cut.conventions, name, rule))
        n_freed = len(cut.lost_edges) - len(finer.lost_edges)
        if n_freed >= max(_LEAST_CASES, _LEAST_YIELD * (len(finer) - len(cut))):
            cut = finer

    # Korean, for one, puts no space between a name and the particle after it.
    text = cut.sample.text
    n_in_words = sum(text[at - 1 : at + 1].isalpha() for at in cut.lost_edges.tolist())
    if n_in_words >= max(10 * _LEAST_CASES, _UNSPACED_SHARE * len(cut.sample.edges)):
        return _Cut(cut.sample, cut.conventions._replace(characters=True, urls=False))
    return cut


def _suspect_rules(cut: _Cut) -> Iterator[tuple[str, Any]]:
    """Yield each setting that may keep several edges within tokens, with what to change."""
    conventions = cut.conventions
    text = cut.sample.text
    signs = Counter(sign for at in cut.lost_edges.tolist() for sign in text[at - 1 : at + 1])

    if signs["."] >= _LEAST_CASES:
        yield "unspaced_stops", True
    for join in sorted(conventions.joins):
        if any(signs[sign] >= _LEAST_CASES for sign in join.strip("aA0")):
            yield "joins", join
    if signs["'"] + signs["’"] >= _LEAST_CASES and conventions.apostrophes != "apart":
        yield from (("apostrophes", way) for way in APOSTROPHES[1:])

    listed = Names(conventions.words)
    for word, count in sorted(Counter(cut.words(cut.cut_tokens)).items()):
        if count >= _LEAST_CASES and listed.get(word) >= 0:
            yield "words", word


def _changed(conventions: Conventions, name: str, rule: Any) -> Conventions:
    """Return the conventions less a join or a word, or with a new value for another setting."""
    value = rule
    if name == "joins":
        value = conventions.joins - {rule}
    elif name == "words":  # A prior may know the word only by its digest.
        value = frozenset(word for word in conventions.words if Names([word]).get(rule) < 0)
    return conventions._replace(**{name: value})


def _abbreviations(cut: _Cut) -> frozenset[str]:
    """Return the words that mostly have a full stop in a span or before one, as Av. and Dr. do."""
    sample = cut.sample
    words = cut.words(slice(None))
    opens_span = np.isin(cut.starts, sample.starts) & (cut.line_feeds == 0)
    is_evidence = cut.continues_span | np.append(opens_span[1:], False)
    ends_span = np.isin(cut.ends, sample.ends)

    evidence = Counter[str]()
    refuted = set()
    for stop in np.flatnonzero(cut.touches).tolist():
        word = words[stop - 1]
        if words[stop] == "." and word.isalpha() and len(word) < LONGEST_WORD:
            evidence[word] += is_evidence[stop]
            if ends_span[stop - 1]:
                refuted.add(word)

    counts = Counter(words)
    found = {word for word, n in evidence.items() if n >= _LEAST_CASES and 2 * n > counts[word]}
    return frozenset(f"{word}." for word in found - refuted)


def _are_lines_apart(cut: _Cut) -> bool:
    """Tell whether spans avoid line breaks, as they do in forms and not in wrapped prose."""
    continues_span = cut.continues_span
    is_spaced = ~cut.touches & ~cut.is_first
    is_break = is_spaced & (cut.line_feeds == 1)
    if not is_break.any():
        return cut.conventions.lines

    n_expected = continues_span[is_spaced].mean() * np.count_nonzero(is_break)
    if n_expected < _LEAST_CASES:
        return cut.conventions.lines
    return bool(np.count_nonzero(continues_span & is_break) < _WRAPPED_SHARE * n_expected)


def _whole_tokens(cut: _Cut) -> int:
    """Return the length up to which a line stays whole, if sentences still end within spans.

    Text that has such rare abbreviations will bring others too, which no list could hold.
    """
    conventions = cut.conventions
    ends_line = cut.line_feeds >= (1 if conventions.lines else 2)
    n_broken = np.count_nonzero(cut.opens & cut.continues_span & ~ends_line)
    if n_broken < _LEAST_CASES:
        return conventions.whole_tokens

    opens_line = cut.is_first | ends_line if conventions.lines else cut.is_first
    longest = int(np.diff(np.flatnonzero(opens_line), append=len(cut)).max())
    return max(conventions.whole_tokens, min(longest, LONGEST_SENTENCE))
