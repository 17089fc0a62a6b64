"""The part of the page that shows each error in its sentence."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from .metrics import SetTags, Tags
from .regions import Region, Span

MOST_EXAMPLES = 1000
KINDS = {
    "label": "wrong label",
    "boundary": "wrong boundary",
    "missed": "missed",
    "spurious": "spurious",
}
UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTEXT = 40  # tokens on each side of an error
_MOST_INNER = 200  # spans that are shown inside one
_LONGEST_WORD = 2000  # characters


def inert(text: str) -> str:
    """Return users' text as HTML that does nothing, and cannot reorder its neighbours."""
    spelt = UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)
    shown = html.escape(spelt[:_LONGEST_WORD])
    if len(spelt) > _LONGEST_WORD:
        shown += "…"
    return shown if shown.isascii() else f"<bdi>{shown}</bdi>"


def errors(
    tags: Tags, regions: list[Region], words: Sequence[str] | None, system: int
) -> Iterator[str]:
    """Yield the lines that list the examples with errors. `system` numbers the page's section."""
    firsts = np.array([region.first for region in regions], np.int64)
    examples = np.searchsorted(tags.bounds, firsts, "right") - 1
    kinds = [region.kind for region in regions]
    wrong = sorted({x for x, kind in zip(examples.tolist(), kinds, strict=True) if kind})

    yield _heading(len(wrong), len(tags.bounds) - 1, shows_right=None in kinds)
    yield from _filters(Counter(filter(None, kinds)), system)

    sentences = _Sentences(words)
    yield "<ol>"
    for example in wrong[:MOST_EXAMPLES]:
        start, stop = np.searchsorted(examples, [example, example + 1])
        first, end = tags.bounds[example : example + 2].tolist()
        yield sentences.item(example + 1, first, end, regions[start:stop])
    yield "</ol>"


def class_errors(tags: Tags, classes: Tags, words: Sequence[str] | None) -> Iterator[str]:
    """Yield the lines that list the sequences whose classes are wrong."""
    wrong = np.flatnonzero(classes.gold != classes.predicted).tolist()
    sentences = _Sentences(words)

    yield _heading(len(wrong), len(classes.gold), shows_right=False)
    yield "<ol>"
    for i in wrong[:MOST_EXAMPLES]:
        first, end = tags.bounds[i : i + 2].tolist()
        gold = Span(first, end, classes.labels[classes.gold[i]])
        found = Span(first, end, classes.labels[classes.predicted[i]])
        yield sentences.item(i + 1, first, end, [Region(first, end, [gold], [found])])
    yield "</ol>"


def set_errors(tags: SetTags, texts: Sequence[str] | None) -> Iterator[str]:
    """Yield the lines that list the texts whose sets of labels are wrong."""
    gold, found = tags.flags()
    wrong = np.flatnonzero((gold != found).any(axis=1)).tolist()
    styles = {(True, True): "right", (True, False): "gold", (False, True): "found"}

    yield _heading(len(wrong), len(gold), shows_right=True)
    yield "<ol>"
    for i in wrong[:MOST_EXAMPLES]:
        marks = [
            f'<mark class="{styles[gold[i, k], found[i, k]]}"><b>{inert(tags.labels[k])}</b></mark>'
            for k in np.flatnonzero(gold[i] | found[i]).tolist()
        ]
        text = inert(texts[i]) if texts else "·"
        yield f'<li value="{i + 1}">{text} {" ".join(marks)}</li>'
    yield "</ol>"


def _heading(n_wrong: int, n_examples: int, shows_right: bool) -> str:
    note = f"{n_wrong:,} of {n_examples:,} examples have errors"
    if n_wrong > MOST_EXAMPLES:
        note += f"; these are the first {MOST_EXAMPLES:,}"
    note += '. <mark class="gold">Gold</mark> is green, and a <mark class="found">wrong '
    note += "prediction</mark> is red, with its label struck out."
    if shows_right:
        note += " A <mark>right one</mark> is grey."
    return f'<h2>Errors</h2>\n<p class="note">{note}</p>'


def _filters(counts: Counter[str], system: int) -> Iterator[str]:
    """Yield a radio button for each kind of error, if there are several kinds."""
    if len(counts) < 2:
        return
    radio = f'<input type="radio" name="kind{system}"'
    yield f'<label>{radio} class="all" checked>all ({counts.total():,})</label>'
    for kind, name in KINDS.items():
        if counts[kind]:
            yield f'<label>{radio} class="{kind}">{name} ({counts[kind]:,})</label>'


def _spaced(parts: list[str]) -> str:
    return " ".join(part for part in parts if part)


class _Sentences:
    """Spells out tokens with their marks. Without words, each token is a dot."""

    def __init__(self, words: Sequence[str] | None) -> None:
        self._words = words

    def item(self, number: int, first: int, end: int, regions: list[Region]) -> str:
        parts = []
        for region in regions:
            parts += [self._plain(first, region.first), self._region(region)]
            first = region.end
        parts.append(self._plain(first, end))

        kinds = " ".join(sorted({region.kind for region in regions if region.kind}))
        return f'<li value="{number}" class="{kinds}">{_spaced(parts)}</li>'

    def _region(self, region: Region) -> str:
        kind = region.kind
        if kind is None:
            return self._marked(region, region.gold, "right")
        is_flat = all(one.end <= other.first for one, other in pairwise(region.gold))
        if kind == "label" and is_flat:
            return " ".join(map(self._relabelled, region.gold, region.found))

        gold = self._marked(region, region.gold, "gold")
        found = self._marked(region, region.found, "found")
        if kind in ("label", "boundary"):
            return f'<span class="both"><span>{gold}</span><span>{found}</span></span>'
        return found if kind == "spurious" else gold

    def _relabelled(self, gold: Span, found: Span) -> str:
        names = f'<b class="gold">{inert(gold.name)}</b><b class="found">{inert(found.name)}</b>'
        return f'<mark class="label">{self._plain(gold.first, gold.end)}{names}</mark>'

    def _marked(self, region: Region, spans: list[Span], style: str) -> str:
        """Mark spans within the region. One that lies inside another is marked inside it."""
        parts = []
        at = region.first
        rest = sorted(spans, key=lambda span: (span.first, -span.end))
        while rest:
            span, *rest = rest
            inner = [other for other in rest if other.end <= span.end][:_MOST_INNER]
            rest = [other for other in rest if other.end > span.end]
            words = self._marked(Region(span.first, span.end), inner, style)
            parts.append(self._plain(at, span.first))
            parts.append(f'<mark class="{style}">{words}<b>{inert(span.name)}</b></mark>')
            at = max(at, span.end)
        parts.append(self._plain(at, region.end))
        return _spaced(parts)

    def _plain(self, first: int, end: int) -> str:
        if end - first > 2 * _CONTEXT:
            return f"{self._plain(first, first + _CONTEXT)} … {self._plain(end - _CONTEXT, end)}"
        return " ".join(inert(self._words[t]) if self._words else "·" for t in range(first, end))
