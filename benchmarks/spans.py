"""Turns tagged sentences into raw text with spans, and judges the confidences of found ones."""

import re

from corpora import Sentence

Span = tuple[int, int, str]

_CLOSING = re.compile(r"(?i)[.,;:!?%)\]}”]+|['’](s|re|ve|ll|d|m)|n['’]t")
_OPENING = set("([{“$@#")


def joined(sentence: Sentence, typeset: bool, hyphens: bool) -> tuple[str, list[Span]]:
    """Return the text and each token's span. Typeset text has no space where a writer puts none.

    `hyphens` says that the corpus cuts words at hyphens and slashes.
    """
    text = ""
    spans = []
    is_in_quotes = False
    follows_opening = False
    for word, tag in sentence:
        is_quote = word == '"'
        is_inner = hyphens and word in ("-", "/")
        closes = is_inner or _CLOSING.fullmatch(word) or (is_quote and is_in_quotes)
        if spans and not (typeset and (closes or follows_opening)):
            text += " "
        spans.append((len(text), len(text) + len(word), tag))
        text += word

        follows_opening = is_inner or word in _OPENING or (is_quote and not is_in_quotes)
        is_in_quotes ^= is_quote
    return text, spans


def entities(tokens: list[Span]) -> list[Span]:
    """Join the spans of tokens with IOB2 tags into those of entities."""
    found: list[Span] = []
    for start, end, tag in tokens:
        if tag.startswith("I-") and found:
            first, _, kind = found[-1]
            found[-1] = (first, end, kind)
        elif tag != "O":
            found.append((start, end, tag[2:]))
    return found


def calibration_error(judged: list[tuple[float, bool]]) -> float:
    """Return the expected calibration error of (confidence, is right), over ten equal bins."""
    gaps = [0.0] * 10
    for confidence, is_right in judged:
        gaps[min(9, int(10 * confidence))] += confidence - is_right
    return sum(map(abs, gaps)) / len(judged)
