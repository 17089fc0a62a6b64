"""Scores as text."""

from collections.abc import Sequence
from unicodedata import bidirectional, category, east_asian_width

from ..system.errors import listed
from .metrics import Counts, Tally

_DIRECTION_CONTROLS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")
_CONLLEVAL_NAME_BYTES = 17


def _character_width(character: str) -> int:
    """Return its width on a terminal, which is given control characters as escapes."""
    is_control = category(character) == "Cc" and character != "\t"
    if is_control or bidirectional(character) in _DIRECTION_CONTROLS:
        return len(ascii(character)) - 2
    if category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if east_asian_width(character) in "WF" else 1


def _width(text: str) -> int:
    return sum(map(_character_width, text))


def table(rows: Sequence[Sequence[object]], left: int = 1) -> list[str]:
    """Align columns: the first `left` of them to the left, and the others to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def pad(place: int, cell: str) -> str:
        gap = " " * (widths[place] - _width(cell))
        return cell + gap if place < left else gap + cell

    return ["  ".join(pad(*pair) for pair in enumerate(row)).rstrip() for row in cells]


def score_headings(tally: Tally) -> list[str]:
    return ["type" if tally.by_entities else "label", "precision", "recall", "F1", *Counts._fields]


def score_cells(counts: Counts) -> list[str]:
    """Return the cells that follow a name under those headings."""
    shares = [f"{share:.2f}" for share in (counts.precision, counts.recall, counts.f1)]
    return [*shares, *map(str, counts)]


def strictness(tally: Tally) -> str:
    return f"strict {tally.strict}" if tally.strict else "lenient"


def set_scores(tally: Tally) -> list[str]:
    return [
        f"Micro F1: {tally.overall().f1:.2f}",
        f"Macro F1: {tally.macro_f1:.2f}",
        f"Exact match: {tally.exact_match:.2f} ({tally.correct_examples} of {tally.examples})",
    ]


def score_report(tally: Tally, n_confusions: int) -> list[str]:
    """Return the overall scores, a table by type, and the commonest confusions."""
    rows = [score_headings(tally)]
    rows += [[name, *score_cells(counts)] for name, counts in tally.by_type().items()]
    if tally.of_sets or tally.by_entities:
        rows.append(["all", *score_cells(tally.overall())])
    if tally.of_sets:
        return [*set_scores(tally), "", *table(rows)]

    lines = [f"Accuracy: {tally.accuracy:.2f} ({tally.correct_tokens} of {tally.tokens})"]
    if tally.examples != tally.tokens:
        lines.append(f"Whole sequences right: {tally.correct_examples} of {tally.examples}")
    if tally.by_entities:
        lines.append(f"Entity F1: {tally.overall().f1:.2f} ({strictness(tally)})")
        if unused := tally.unused_types():
            f1 = tally.overall(without=unused).f1
            lines.append(f"Without {listed(unused)}, which the gold never marks: {f1:.2f}")
    lines += ["", *table(rows), *_confusion_lines(tally, n_confusions)]
    if tally.classes:
        accuracy, *rest = score_report(tally.classes, n_confusions)
        lines += ["", f"Class {accuracy.lower()}", *rest]
    return lines


def _confusion_lines(tally: Tally, most: int) -> list[str]:
    errors = [(gold, found, n) for (gold, found), n in tally.confusions.items() if gold != found]
    errors.sort(key=lambda error: (-error[2], error))
    if not errors[:most]:
        return []
    rows = [("gold", "predicted", "count"), *errors[:most]]
    return ["", "Commonest confusions:", *table(rows, left=2)]


def conlleval_report(tally: Tally) -> list[str]:
    """Return what conlleval prints."""
    total = tally.overall() if tally.by_entities else Counts(0, 0, 0)
    lines = [
        f"processed {tally.tokens} tokens with {total.gold} phrases; "
        f"found: {total.predicted} phrases; correct: {total.correct}.",
        f"accuracy: {tally.accuracy:6.2f}%; {_conlleval_scores(total)}",
    ]
    if tally.by_entities:
        for name, counts in tally.by_type().items():
            indent = " " * (_CONLLEVAL_NAME_BYTES - len(name.encode()))
            lines.append(f"{indent}{name}: {_conlleval_scores(counts)}  {counts.predicted}")
    return lines


def _conlleval_scores(counts: Counts) -> str:
    precision = counts.precision
    recall = counts.recall
    # This is conlleval's own order of operations, so that halves round as they do there.
    f1 = 2 * precision * recall / (precision + recall or 1)
    return f"precision: {precision:6.2f}%; recall: {recall:6.2f}%; FB1: {f1:6.2f}"
