"""Running text to tokens and sentences, with their offsets."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .._native.names import Names
from .._native.segmentation import Segmenter
from .characters import kinds_of
from .conventions import Conventions
from .dataset import Flags, Ids, Offsets, offsets_of
from .tokens import Tokens

MOST_CHARACTERS = 1_000_000  # of one text


@dataclass(eq=False)
class Passages:
    """Texts and their tokens. A text may have none."""

    text: bytes  # as given, each followed by a line feed
    text_starts: Ids  # text i is text[text_starts[i]:text_starts[i + 1] − 1]
    firsts: Offsets  # text i has the tokens from firsts[i] to firsts[i + 1]
    spans: Ids  # [token, (start, end)], in code points of its own text
    byte_spans: Ids  # [token, (start, end)] in text
    opens: Flags  # set at the first token of each sentence

    def __len__(self) -> int:
        return len(self.firsts) - 1

    @property
    def owners(self) -> Offsets:
        """The text of each token."""
        return np.repeat(np.arange(len(self)), np.diff(self.firsts))

    @classmethod
    def of(cls, texts: Sequence[str], spans: Sequence[Sequence[Sequence[int]]]) -> "Passages":
        """With the given (start, end) of each text's tokens, and each text as one sentence."""
        own = np.array([span for each in spans for span in each], np.int32).reshape(-1, 2)
        return cls._located(texts, offsets_of(np.fromiter(map(len, spans), np.int64)), own)

    @classmethod
    def _located(cls, texts: Sequence[str], firsts: Offsets, own: Ids) -> "Passages":
        joined, starts = _joined(texts)
        text = _encoded(joined)
        leading = np.frombuffer(text + b" ", np.uint8) & 0xC0 != 0x80
        places = np.flatnonzero(leading).astype(np.int32)
        opens = np.zeros(len(own) + 1, bool)
        opens[firsts] = True
        shifts = np.repeat(starts[:-1], np.diff(firsts))[:, None]
        return cls(text, places[starts], firsts, own, places[own + shifts], opens[:-1])

    @classmethod
    def whole(cls, texts: Sequence[str]) -> "Passages":
        """Each text is one token."""
        return cls.of(texts, [[(0, len(text))] for text in texts])

    @classmethod
    def of_words(cls, words: Sequence[str], firsts: Offsets) -> "Passages":
        """Each text is some of the words, with a space between them."""
        _, places = _joined(words)
        own = places[:-1] - np.repeat(places[firsts[:-1]], np.diff(firsts))
        spans = np.column_stack([own, own + np.diff(places) - 1]).astype(np.int32)
        texts = [" ".join(words[first:end]) for first, end in pairwise(firsts.tolist())]
        return cls._located(texts, firsts, spans)

    def texts(self) -> list[str]:
        text, spans = self.text, pairwise(self.text_starts.tolist())
        return [text[start : end - 1].decode(errors="surrogatepass") for start, end in spans]

    def words(self) -> list[str]:
        text = self.text
        return [text[start:end].decode(errors="replace") for start, end in self.byte_spans.tolist()]

    def tokens(self) -> Tokens:
        text = self.text
        if text.isascii() or unicodedata.is_normalized("NFC", text.decode(errors="replace")):
            return Tokens(text, [self.byte_spans])
        return Tokens.of([(word,) for word in self.words()], 1)


def _joined(texts: Sequence[str]) -> tuple[str, Offsets]:
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    return "\n".join([*texts, ""]), offsets_of(lengths + 1)


def _encoded(text: str) -> bytes:
    """JSON can spell half of a surrogate pair, which is kept as it came."""
    return text.encode(errors="surrogatepass")


class Tokeniser:
    """For one thread at a time."""

    def __init__(self, conventions: Conventions | None = None) -> None:
        rules = conventions or Conventions()
        self._segmenter = Segmenter(
            Names(rules.joins),
            Names(rules.prefixes),
            Names(rules.clitics),
            Names(rules.words),
            rules.characters,
            rules.urls,
            rules.apostrophes in ("before", "apart"),
            rules.apostrophes in ("after", "apart"),
            rules.whole_tokens,
        )

    def split(self, texts: Sequence[str], may_be_tokenised: bool = True) -> Passages:
        """Give many texts at once. They may hold line breaks; a blank line ends a sentence.

        A text whose punctuation already stands apart may be cut at its spaces alone.
        """
        joined, starts = _joined(texts)
        text = _encoded(joined)
        text_starts, firsts, found = self._segmenter.run(
            text, kinds_of(joined), starts, may_be_tokenised
        )
        shifts = np.repeat(starts[:-1].astype(np.int32), np.diff(firsts))[:, None]
        spans, byte_spans = found[:, :2] - shifts, np.ascontiguousarray(found[:, 2:4])
        return Passages(text, text_starts, firsts, spans, byte_spans, found[:, 4] != 0)
