"""Running text to tokens and sentences, with their offsets."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .._native.folding import folded
from .._native.names import Names
from .._native.segmentation import Segmenter
from .characters import characters_of
from .conventions import Conventions
from .dataset import Flags, Ids, Offsets, offsets_of
from .tokens import Tokens, code_point_offsets, pack_cells

# A run of full-width characters that opens with a letter or a digit. Before Chinese or Japanese
# it also ends with one, since a wide stop there ends a sentence with no space after it.
_WIDE_LETTERS = "０-９Ａ-Ｚａ-ｚ"
_WIDE_RUN = rf"[{_WIDE_LETTERS}](?:[！-～]*(?:[{_WIDE_LETTERS}]|(?=\s)))?|(?<=\s)[＃＠＇．]"
_WIDE_BYTES = re.compile(rb"\xef[\xbc\xbd]")  # open the UTF-8 of every full-width character


@dataclass(eq=False)
class Passages:
    """Texts and their tokens. A text may have none."""

    text: bytes  # as given, each followed by a line feed
    text_starts: Ids  # text i is text[text_starts[i]:text_starts[i + 1] − 1]
    firsts: Offsets  # text i has the tokens from firsts[i] to firsts[i + 1]
    spans: Ids  # [token, (start, end)], in code points of its own text
    byte_spans: Ids  # [token, (start, end)] in text
    opens: Flags  # set at the first token of each sentence
    is_composed: bool = False  # if set, the tokens are known to be in NFC

    def __len__(self) -> int:
        return len(self.firsts) - 1

    @property
    def owners(self) -> Offsets:
        """Return the text of each token."""
        return np.repeat(np.arange(len(self)), np.diff(self.firsts))

    @classmethod
    def of(cls, texts: Sequence[str], spans: Sequence[Sequence[Sequence[int]]]) -> "Passages":
        """Take the (start, end) of each text's tokens, and make each text one sentence."""
        firsts = offsets_of(np.fromiter(map(len, spans), np.int64))
        flat = np.array([span for own in spans for span in own], np.int32).reshape(-1, 2)
        return cls._located(texts, firsts, flat)

    @classmethod
    def whole(cls, texts: Sequence[str]) -> "Passages":
        """Make each text one token."""
        return cls.of(texts, [[(0, len(text))] for text in texts])

    @classmethod
    def of_words(cls, words: Sequence[str], firsts: Offsets) -> "Passages":
        """Make each text of some of the words, with a space between them."""
        _, places = _joined(words)
        starts = places[:-1] - np.repeat(places[firsts[:-1]], np.diff(firsts))
        ends = starts + np.diff(places) - 1
        texts = [" ".join(words[first:end]) for first, end in pairwise(firsts.tolist())]
        return cls._located(texts, firsts, np.column_stack([starts, ends]).astype(np.int32))

    @classmethod
    def _located(cls, texts: Sequence[str], firsts: Offsets, spans: Ids) -> "Passages":
        joined, starts = _joined(texts)
        text = _encoded(joined)

        # In UTF-8, every byte opens a code point but those of the form 10xxxxxx.
        is_leading = np.frombuffer(text + b" ", np.uint8) & 0xC0 != 0x80
        byte_offsets = np.flatnonzero(is_leading).astype(np.int32)
        shifts = np.repeat(starts[:-1], np.diff(firsts))[:, None]

        opens = np.zeros(len(spans) + 1, bool)
        opens[firsts] = True
        byte_spans = byte_offsets[spans + shifts]
        return cls(text, byte_offsets[starts], firsts, spans, byte_spans, opens[:-1])

    def texts(self) -> list[str]:
        text = self.text
        if text.count(b"\n") == len(self):
            return text.decode(errors="surrogatepass").split("\n")[:-1]
        spans = pairwise(self.text_starts.tolist())
        return [text[start : end - 1].decode(errors="surrogatepass") for start, end in spans]

    def word(self, token: int) -> str:
        start, end = self.byte_spans[token]
        return self.text[start:end].decode(errors="replace")

    def words(self) -> list[str]:
        text = self.text
        return [text[start:end].decode(errors="replace") for start, end in self.byte_spans.tolist()]

    def tokens(self) -> Tokens:
        """Return the tokens in NFC. Any that the text spells otherwise are added after it."""
        text = self.text
        if self.is_composed or text.isascii():
            return Tokens(text, [self.byte_spans])
        if unicodedata.is_normalized("NFC", text.decode(errors="replace")):
            return Tokens(text, [self.byte_spans])

        # All below U+0300, whose UTF-8 starts with 0xCC, is in NFC.
        places = np.flatnonzero(np.frombuffer(text, np.uint8) >= 0xCC)
        firsts, ends = places.searchsorted(self.byte_spans.T)
        suspects = np.flatnonzero(firsts < ends)
        words = [text[a:b].decode(errors="replace") for a, b in self.byte_spans[suspects].tolist()]
        composed, places_there = pack_cells(words)
        spans = self.byte_spans.copy()
        spans[suspects] = places_there + len(text)
        return Tokens(text + composed, [spans])


def _joined(texts: Sequence[str]) -> tuple[str, Offsets]:
    """Return the texts with a line feed after each, and their offsets."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    return "\n".join([*texts, ""]), offsets_of(lengths + 1)


def _encoded(text: str) -> bytes:
    """Encode the text, and keep any half of a surrogate pair as it came."""
    return text.encode(errors="surrogatepass")


class Tokeniser:
    """It serves one thread at a time. If folds is set, it cuts wide words as it does plain ones."""

    def __init__(self, conventions: Conventions | None = None, folds: bool = False) -> None:
        self._folds = folds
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
            rules.lines,
            rules.unspaced_stops,
        )

    def split(self, texts: Sequence[str], may_be_tokenised: bool = True) -> Passages:
        """Cut many texts at once. They may hold line breaks; a blank line always ends a sentence.

        A text whose punctuation already stands apart may be cut at its spaces alone.
        """
        text = _encoded("\n".join([*texts, ""]))
        return self._split(text, map(len, texts), may_be_tokenised)

    def split_lines(self, text: bytes) -> Passages:
        """Cut each line of some UTF-8 that ends in a line feed, with no object made for it."""
        return self._split(text, None, True)

    def _split(
        self, text: bytes, lengths: Iterable[int] | None, may_be_tokenised: bool
    ) -> Passages:
        narrow = _narrowed(text) if self._folds else text
        characters, is_composed = characters_of(narrow)
        found = self._segmenter.run(characters, lengths, may_be_tokenised)
        passages = Passages(text, *found, is_composed)
        if len(narrow) < len(text):
            own_offsets = np.zeros(len(narrow) + 1, np.int32)
            own_offsets[code_point_offsets(narrow)] = code_point_offsets(text)
            passages.text_starts = own_offsets[passages.text_starts]
            passages.byte_spans = own_offsets[passages.byte_spans]
        return passages


def _narrowed(text: bytes) -> bytes:
    """Return the text with its full-width words in ASCII, code point for code point."""
    if b"\xef" not in text or not _WIDE_BYTES.search(text):  # The first test is far quicker.
        return text
    decoded = text.decode(errors="surrogatepass")
    return _encoded(re.sub(_WIDE_RUN, lambda run: folded(run[0]), decoded))
