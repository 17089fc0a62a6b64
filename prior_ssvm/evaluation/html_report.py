"""Scores, confusions and errors as one page, which loads nothing and runs no script."""

import html
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .html_errors import KINDS, UNSEEN, class_errors, errors, inert, set_errors
from .metrics import Counts, SetTags, Tags, Tally
from .regions import Region, regions_of
from .reports import score_cells, score_headings, set_scores, strictness

_MOST_TYPES = 25  # in the table of confusions
_MOST_LEVEL_HEADINGS = 8  # More are turned on their side.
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
    f"section:has(input.{kind}:checked) li:not(.{kind}) {{ display: none }}\n" for kind in KINDS
)

# (gold, predicted) -> count. None stands for no entity with the same boundaries.
_Confusions = Counter[tuple[str | None, str | None]]


class System(NamedTuple):
    name: str
    tags: Tags
    tally: Tally
    words: Sequence[str] | None  # by token


def html_report(systems: Sequence[System]) -> str:
    """Return a page with a section for each system."""
    title = html.escape(UNSEEN.sub("?", " and ".join(system.name for system in systems)))
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Scores of {title}</title>\n<style>{_STYLE}</style>",
    ]
    for number, system in enumerate(systems):
        lines += _section(system, number)
    return "\n".join([*lines, "</html>\n"])


def _section(system: System, number: int) -> Iterator[str]:
    name, tags, tally, words = system
    yield f"<section>\n<h1>{inert(name)}</h1>\n<p>{_summary(tally)}.</p>"
    yield _score_table(tally)
    if isinstance(tags, SetTags):
        yield from set_errors(tags, words)
    else:
        regions = regions_of(tags, tally)
        yield _confusion_table(tally, regions)
        yield from errors(tags, regions, words, number)
    if tags.classes is not None and tally.classes is not None:
        yield f"<h1>Classes</h1>\n<p>{_summary(tally.classes)}.</p>"
        yield _score_table(tally.classes)
        yield _confusion_table(tally.classes, [])
        yield from class_errors(tags, tags.classes, words)
    yield "</section>"


def _summary(tally: Tally) -> str:
    if tally.of_sets:
        return ". ".join(set_scores(tally))
    accuracy = f"Accuracy {tally.accuracy:.2f} ({tally.correct_tokens:,} of {tally.tokens:,})"
    if tally.by_entities:
        return f"Entity F1 {tally.overall().f1:.2f} ({strictness(tally)}). {accuracy}"
    return accuracy


def _each_in(tag: str, contents: Iterable[str]) -> str:
    return "".join(f"<{tag}>{content}</{tag}>" for content in contents)


def _score_table(tally: Tally) -> str:
    headings = score_headings(tally)
    rows = "\n".join(_score_row(name, counts) for name, counts in tally.by_type().items())
    total = ""
    if tally.by_entities:
        total = f"<tfoot>{_score_row('all', tally.overall())}</tfoot>"
    return (
        f'<h2>Scores by {headings[0]}</h2>\n<div class="wide"><table><thead><tr>'
        f"{_each_in('th', [*headings, ''])}</tr></thead>\n{rows}\n{total}</table></div>"
    )


def _score_row(name: str, counts: Counts) -> str:
    bar = f'<td class="bar"><div style="width: {counts.f1:.0f}%"></div></td>'
    return f"<tr><th>{inert(name)}</th>{_each_in('td', score_cells(counts))}{bar}</tr>"


def _confusions(tally: Tally, regions: list[Region]) -> _Confusions:
    pairs: _Confusions = Counter()
    if not tally.by_entities:
        for pair, count in tally.confusions.items():
            pairs[pair] = count
        return pairs

    for region in regions:
        gold = {span.extent: span.name for span in region.gold}
        found = {span.extent: span.name for span in region.found}
        pairs.update((gold.get(extent), found.get(extent)) for extent in {*gold, *found})
    return pairs


def _by_errors(pairs: _Confusions) -> list[str]:
    """Return the names, starting with the one that has most errors."""
    n_errors = Counter[str]()
    for (gold, found), count in pairs.items():
        for name in (gold, found):
            if name is not None:
                n_errors[name] += 0 if gold == found else count
    return sorted(n_errors, key=lambda name: (-n_errors[name], name))


def _confusion_table(tally: Tally, regions: list[Region]) -> str:
    pairs = _confusions(tally, regions)
    ranked = _by_errors(pairs)
    names: list[str | None] = [*sorted(ranked[:_MOST_TYPES])]
    note = "Rows are gold, and columns are predicted."
    if tally.by_entities:
        names.append(None)
        note += " <i>None</i> is no entity with the same boundaries."
    if len(ranked) > _MOST_TYPES:
        note += f" These are the {_MOST_TYPES} with most errors."

    titles = ["<i>none</i>" if name is None else inert(name) for name in names]
    most = max((count for (gold, found), count in pairs.items() if gold != found), default=1)
    rows = ""
    for gold, title in zip(names, titles, strict=True):
        cells = "".join(_confusion_cell(pairs[gold, x], gold == x, most) for x in names)
        rows += f"<tr><th>{title}</th>{cells}</tr>\n"

    turned = ' class="turned"' if len(names) > _MOST_LEVEL_HEADINGS else ""
    headings = _each_in("th", (f"<span>{title}</span>" for title in titles))
    return (
        f'<h2>Confusions</h2>\n<p class="note">{note}</p>\n<div class="wide"><table class="matrix">'
        f"<thead><tr{turned}><th></th>{headings}</tr></thead>\n{rows}</table></div>"
    )


def _confusion_cell(count: int, is_right: bool, most: int) -> str:
    if not count:
        return "<td></td>"
    colour = "#d3eedd" if is_right else f"rgb(224 82 52 / {0.08 + 0.5 * count / most:.2f})"
    return f'<td style="background: {colour}">{count}</td>'
