"""Scores, confusions and errors as one page, which loads nothing and runs no script."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..data.tags.schemes import Entities, Tagset
from .metrics import Counts, SetTags, Tags, Tally
from .reports import set_scores

MOST_EXAMPLES = 1000
_MOST_TYPES = 25  # in the table of confusions
_CONTEXT = 40  # tokens on each side of an error
_LONGEST_WORD = 2000  # characters
_KINDS = {
    "label": "wrong label",
    "boundary": "wrong boundary",
    "missed": "missed",
    "spurious": "spurious",
}
_UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
  max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem; margin-bottom: 0 } h2 { font-size: 1.15rem; margin-top: 2rem }
.note, li::marker { color: #5a6575 } .wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .15rem .7rem; text-align: right; border-bottom: 1px solid #e3e7ec }
th:first-child { text-align: left } tfoot { font-weight: 600 }
.bar { width: 9rem } .bar div { height: .6rem; background: #4a7fc1 }
.matrix th, .matrix td { padding: .15rem .5rem; font-size: .9rem }
.matrix thead th { vertical-align: bottom }
.turned span { writing-mode: vertical-rl; rotate: 180deg }
input { margin-left: 0 } label { margin-right: 1.2rem; white-space: nowrap }
ol { padding-left: 3.5rem }
li { padding: .5rem 0; border-bottom: 1px solid #e3e7ec; line-height: 2 }
mark { color: inherit; padding: .1rem .25rem; border-radius: .25rem; background: #eef0f3 }
mark.gold, b.gold { background: #d3eedd } mark.found, b.found { background: #fbdcd4 }
mark.label { background: #fdf0c2 }
b { font-size: .72rem; margin-left: .3rem; padding: .1rem .2rem; border-radius: .2rem }
b.found, mark.found b { text-decoration: line-through #b3261e99 2px }
.both { display: inline-grid; vertical-align: middle; line-height: 1.7; padding: .1rem .3rem;
  border: 1px solid #c5ccd6; border-radius: .3rem }
""" + "".join(
    f"section:has(input.{kind}:checked) li:not(.{kind}) {{ display: none }}\n" for kind in _KINDS
)


class Span(NamedTuple):
    first: int
    end: int
    name: str


class Region(NamedTuple):
    """Tokens that gold and predicted spans cover, joined where they overlap."""

    first: int
    end: int
    gold: list[Span]
    found: list[Span]

    @property
    def kind(self) -> str | None:
        if self.gold == self.found:
            return None
        if not (self.gold and self.found):
            return "missed" if self.gold else "spurious"
        same = [span[:2] for span in self.gold] == [span[:2] for span in self.found]
        return "label" if same else "boundary"


def _text(value: object) -> str:
    """Users' text: inert, with controls spelt out, and unable to reorder its neighbours."""
    shown = _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], str(value))
    shown = html.escape(shown[:_LONGEST_WORD]) + "…" * (len(shown) > _LONGEST_WORD)
    return shown if shown.isascii() else f"<bdi>{shown}</bdi>"


def _regions(tags: Tags, tally: Tally) -> list[Region]:
    """Without entities, only the tokens that are wrong."""
    if tally.by_entities:
        names: Sequence[str] = Tagset(tags.labels).types
        _, found, gold = tags.entities(tally.strict)
    else:
        names, at = tags.labels, np.flatnonzero(tags.gold != tags.predicted)
        gold, found = (Entities(at, at, labels[at]) for labels in (tags.gold, tags.predicted))
    spans = sorted(
        (Span(first, last + 1, names[kind]), side)
        for side, entities in enumerate((gold, found))
        for first, last, kind in zip(*(column.tolist() for column in entities), strict=True)
    )
    regions: list[Region] = []
    for span, side in spans:
        if not regions or span.first >= regions[-1].end:
            regions.append(Region(span.first, span.end, [], []))
        regions[-1] = regions[-1]._replace(end=max(regions[-1].end, span.end))
        (regions[-1].found if side else regions[-1].gold).append(span)
    return regions


def _scores(tally: Tally) -> str:
    def row(name: str, counts: Counts) -> str:
        cells = [*(f"{x:.2f}" for x in (counts.precision, counts.recall, counts.f1)), *counts]
        bar = f'<td class="bar"><div style="width: {counts.f1:.0f}%"></div></td>'
        return f"<tr><th>{_text(name)}</th>{''.join(f'<td>{x}</td>' for x in cells)}{bar}</tr>"

    head = ["type" if tally.by_entities else "label", "precision", "recall", "F1", *Counts._fields]
    rows = "\n".join(row(*pair) for pair in tally.by_type().items())
    total = f"<tfoot>{row('all', tally.overall())}</tfoot>" * tally.by_entities
    return (
        f'<h2>Scores by {head[0]}</h2>\n<div class="wide"><table><thead><tr>'
        f"{''.join(f'<th>{x}</th>' for x in [*head, ''])}</tr></thead>\n"
        f"{rows}\n{total}</table></div>"
    )


def _confusions(tally: Tally, regions: list[Region]) -> str:
    """None stands for no entity with the same first and last token."""
    pairs: Counter[tuple[str | None, str | None]] = Counter()
    if tally.by_entities:
        for region in regions:
            gold, found = ({s[:2]: s.name for s in side} for side in (region.gold, region.found))
            pairs.update((gold.get(span), found.get(span)) for span in {*gold, *found})
    else:
        pairs.update(dict(tally.confusions))  # type: ignore[arg-type]
    errors = Counter[str]()
    for pair, count in pairs.items():
        for name in pair:
            if name is not None:
                errors[name] += count * (pair[0] != pair[1])
    worst = sorted(errors, key=lambda name: (-errors[name], name))[:_MOST_TYPES]
    names: list[str | None] = [*sorted(worst), *[None] * tally.by_entities]
    most = max((count for pair, count in pairs.items() if pair[0] != pair[1]), default=1)

    def cell(gold: str | None, found: str | None) -> str:
        if not (count := pairs[gold, found]):
            return "<td></td>"
        colour = "#d3eedd" if gold == found else f"rgb(224 82 52 / {0.08 + 0.5 * count / most:.2f})"
        return f'<td style="background: {colour}">{count}</td>'

    shown = ["<i>none</i>" if name is None else _text(name) for name in names]
    turned = ' class="turned"' * (len(names) > 8)
    rows = (
        f"<tr><th>{title}</th>{''.join(cell(gold, found) for found in names)}</tr>\n"
        for gold, title in zip(names, shown, strict=True)
    )
    note = "Rows are gold, and columns are predicted."
    note += " <i>None</i> is no entity with the same boundaries." * tally.by_entities
    note += f" These are the {_MOST_TYPES} with most errors." * (len(errors) > _MOST_TYPES)
    return (
        f'<h2>Confusions</h2>\n<p class="note">{note}</p>\n<div class="wide"><table class="matrix">'
        f"<thead><tr{turned}><th></th>{''.join(f'<th><span>{x}</span></th>' for x in shown)}</tr>"
        f"</thead>\n{''.join(rows)}</table></div>"
    )


class _Writer:
    def __init__(self, words: Sequence[str] | None) -> None:
        self._words = words

    def _plain(self, first: int, end: int) -> str:
        if end - first > 2 * _CONTEXT:
            return f"{self._plain(first, first + _CONTEXT)} … {self._plain(end - _CONTEXT, end)}"
        return " ".join(_text(self._words[t]) if self._words else "·" for t in range(first, end))

    def _marked(self, region: Region, spans: list[Span], style: str) -> str:
        parts, at = [], region.first
        for first, end, name in spans:
            mark = f'<mark class="{style}">{self._plain(first, end)}<b>{_text(name)}</b></mark>'
            parts += [self._plain(at, first), mark]
            at = end
        return " ".join(filter(None, [*parts, self._plain(at, region.end)]))

    def _region(self, region: Region) -> str:
        kind = region.kind
        if kind == "label":
            return " ".join(
                f'<mark class="label">{self._plain(*gold[:2])}'
                f'<b class="gold">{_text(gold.name)}</b>'
                f'<b class="found">{_text(found.name)}</b></mark>'
                for gold, found in zip(region.gold, region.found, strict=True)
            )
        gold = self._marked(region, region.gold, "gold" if kind else "right")
        found = self._marked(region, region.found, "found")
        if kind == "boundary":
            return f'<span class="both"><span>{gold}</span><span>{found}</span></span>'
        return found if kind == "spurious" else gold

    def example(self, number: int, first: int, end: int, regions: list[Region]) -> str:
        parts = []
        for region in regions:
            parts += [self._plain(first, region.first), self._region(region)]
            first = region.end
        body = " ".join(filter(None, [*parts, self._plain(first, end)]))
        kinds = " ".join(sorted({kind for region in regions if (kind := region.kind)}))
        return f'<li value="{number}" class="{kinds}">{body}</li>'


def _error_heading(n_wrong: int, n_examples: int, shows_right: bool) -> str:
    note = f"{n_wrong:,} of {n_examples:,} examples have errors"
    note += f"; these are the first {MOST_EXAMPLES:,}" * (n_wrong > MOST_EXAMPLES)
    note += '. <mark class="gold">Gold</mark> is green, and a <mark class="found">wrong '
    note += "prediction</mark> is red, with its label struck out."
    note += " A <mark>right one</mark> is grey." * shows_right
    return f'<h2>Errors</h2>\n<p class="note">{note}</p>'


def _errors(
    tags: Tags, regions: list[Region], words: Sequence[str] | None, n: int
) -> Iterator[str]:
    kinds = [region.kind for region in regions]
    firsts = np.array([region.first for region in regions], np.int64)
    examples = np.searchsorted(tags.bounds, firsts, "right") - 1
    wrong = sorted(
        {example for example, kind in zip(examples.tolist(), kinds, strict=True) if kind}
    )
    yield _error_heading(len(wrong), len(tags.bounds) - 1, None in kinds)
    counts = Counter(filter(None, kinds))
    if len(counts) > 1:
        choices = {"all": f"all ({counts.total():,})"}
        choices |= {
            kind: f"{name} ({counts[kind]:,})" for kind, name in _KINDS.items() if counts[kind]
        }
        for kind, name in choices.items():
            radio = (
                f'<input type="radio" name="kind{n}" class="{kind}"{" checked" * (kind == "all")}>'
            )
            yield f"<label>{radio}{name}</label>"
    writer = _Writer(words)
    yield "<ol>"
    for example in wrong[:MOST_EXAMPLES]:
        own = regions[slice(*np.searchsorted(examples, [example, example + 1]))]
        first, end = tags.bounds[example : example + 2].tolist()
        yield writer.example(example + 1, first, end, own)
    yield "</ol>"


def _set_errors(tags: SetTags, texts: Sequence[str] | None) -> Iterator[str]:
    gold, found = tags.flags()
    wrong = np.flatnonzero((gold != found).any(axis=1)).tolist()
    yield _error_heading(len(wrong), len(gold), True) + "\n<ol>"
    for i in wrong[:MOST_EXAMPLES]:
        marks = (
            f'<mark class="{("found", "gold", "right")[int(gold[i, k]) * (1 + int(found[i, k]))]}">'
            f"<b>{_text(tags.labels[k])}</b></mark>"
            for k in np.flatnonzero(gold[i] | found[i]).tolist()
        )
        yield f'<li value="{i + 1}">{_text(texts[i]) if texts else "·"} {" ".join(marks)}</li>'
    yield "</ol>"


class System(NamedTuple):
    name: str
    tags: Tags
    tally: Tally
    words: Sequence[str] | None  # by token


def html_report(systems: Sequence[System]) -> str:
    title = html.escape(_UNSEEN.sub("?", " and ".join(system.name for system in systems)))
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Scores of {title}</title>\n<style>{_STYLE}</style>",
    ]
    for n, (name, tags, tally, words) in enumerate(systems):
        summary = f"Accuracy {tally.accuracy:.2f} ({tally.correct_tokens:,} of {tally.tokens:,})"
        if tally.by_entities:
            how = f"strict {tally.strict}" if tally.strict else "lenient"
            summary = f"Entity F1 {tally.overall().f1:.2f} ({how}). {summary}"
        if isinstance(tags, SetTags):
            summary, errors = ". ".join(set_scores(tally)), list(_set_errors(tags, words))
        else:
            regions = _regions(tags, tally)
            errors = [_confusions(tally, regions), *_errors(tags, regions, words, n)]
        lines += [f"<section>\n<h1>{_text(name)}</h1>\n<p>{summary}.</p>", _scores(tally)]
        lines += [*errors, "</section>"]
    return "\n".join([*lines, "</html>\n"])
