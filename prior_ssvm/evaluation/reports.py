"""Scores as text."""

from collections.abc import Sequence
from unicodedata import bidirectional, category, east_asian_width

from .metrics import Counts, Tally

_DIRECTION_CONTROLS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def _width(text: str) -> int:
    """On a terminal, which is given control characters as escapes."""

    def width(character: str) -> int:
        is_control = category(character) == "Cc" and character != "\t"
        if is_control or bidirectional(character) in _DIRECTION_CONTROLS:
            return len(ascii(character)) - 2
        if category(character) in ("Mn", "Me", "Cf"):
            return 0
        return 1 + (east_asian_width(character) in "WF")

    return sum(map(width, text))


def table(rows: Sequence[Sequence[object]], left: int = 1) -> list[str]:
    """Aligned columns: the first few to the left, the others to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def pad(place: int, cell: str) -> str:
        gap = " " * (widths[place] - _width(cell))
        return cell + gap if place < left else gap + cell

    return ["  ".join(pad(*pair) for pair in enumerate(row)).rstrip() for row in cells]


def set_scores(tally: Tally) -> list[str]:
    return [
        f"Micro F1: {tally.overall().f1:.2f}",
        f"Macro F1: {tally.macro_f1:.2f}",
        f"Exact match: {tally.exact_match:.2f} ({tally.correct_examples} of {tally.examples})",
    ]


def score_report(tally: Tally, n_confusions: int) -> list[str]:
    def row(name: str, counts: Counts) -> list[object]:
        return [
            name,
            f"{counts.precision:.2f}",
            f"{counts.recall:.2f}",
            f"{counts.f1:.2f}",
            *counts,
        ]

    head = ["type" if tally.by_entities else "label", "precision", "recall", "F1", *Counts._fields]
    rows = [row(*pair) for pair in tally.by_type().items()]
    if tally.of_sets:
        return [*set_scores(tally), "", *table([head, *rows, row("all", tally.overall())])]
    lines = [f"Accuracy: {tally.accuracy:.2f} ({tally.correct_tokens} of {tally.tokens})"]
    if tally.examples != tally.tokens:
        lines.append(f"Whole sequences right: {tally.correct_examples} of {tally.examples}")
    if tally.by_entities:
        how = f"strict {tally.strict}" if tally.strict else "lenient"
        lines.append(f"Entity F1: {tally.overall().f1:.2f} ({how})")
        rows.append(row("all", tally.overall()))
    lines += ["", *table([head, *rows])]
    errors = sorted((-n, *pair) for pair, n in tally.confusions.items() if pair[0] != pair[1])
    if listed := [(gold, found, -n) for n, gold, found in errors[:n_confusions]]:
        lines += [
            "",
            "Commonest confusions:",
            *table([("gold", "predicted", "count"), *listed], left=2),
        ]
    return lines


def conlleval_report(tally: Tally) -> list[str]:
    def scores(counts: Counts) -> str:
        # conlleval's own order of operations, so that halves round as they do there
        p, r = counts.precision, counts.recall
        return f"precision: {p:6.2f}%; recall: {r:6.2f}%; FB1: {2 * p * r / (p + r or 1):6.2f}"

    total = tally.overall() if tally.by_entities else Counts(0, 0, 0)
    return [
        f"processed {tally.tokens} tokens with {total.gold} phrases; "
        f"found: {total.predicted} phrases; correct: {total.correct}.",
        f"accuracy: {tally.accuracy:6.2f}%; {scores(total)}",
        *(
            f"{' ' * (17 - len(name.encode()))}{name}: {scores(counts)}  {counts.predicted}"
            for name, counts in tally.by_type().items()
            if tally.by_entities
        ),
    ]
