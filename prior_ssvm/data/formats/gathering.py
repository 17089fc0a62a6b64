"""Makes one multi-label example of a text that has a row for each of its labels."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from ..examples import Examples, TableRows
from ..label_sets import split_labels
from ..reading import Reading
from .text import whole_texts


def gathered(batches: list[Examples], reading: Reading, separator: str) -> Iterator[Examples]:
    """Yield a whole file's examples, with all of a text's labels on its first row.

    Nothing changes if any row has several labels, or if most texts that recur are copies.
    """
    rows = [row for examples in batches for row in _labelled_texts(examples, separator)]
    sets: dict[str, dict[str, None]] = {}
    for text, labels in rows:
        sets.setdefault(text, {}).update(dict.fromkeys(labels))

    recurring = [text for text, count in Counter(text for text, _ in rows).items() if count > 1]
    n_varied = sum(len(sets[text]) > 1 for text in recurring)
    if any(len(labels) > 1 for _, labels in rows) or 2 * n_varied <= len(recurring):
        yield from batches
        return

    places = (place for place, is_example in enumerate(reading.are_examples) if is_example)
    for examples in batches:
        own = [sets.pop(text, None) for text, _ in _labelled_texts(examples, separator)]
        if not own:
            yield examples
            continue

        for found, place in zip(own, places, strict=False):
            reading.are_examples[place] = found is not None
        yield from _runs(examples, own, reading)


def _labelled_texts(examples: Examples, separator: str) -> list[tuple[str, list[str]]]:
    assert examples.passages is not None
    if examples.label_sets is not None:
        sets = list(map(list, examples.label_sets))
    elif examples.classes is not None:
        sets = [split_labels(cell, separator) for cell in examples.classes.spellings()]
    else:
        return []
    texts = (" ".join(text.split()) for text in examples.passages.texts())
    return list(zip(texts, sets, strict=True))


def _runs(
    examples: Examples, sets: list[dict[str, None] | None], reading: Reading
) -> Iterator[Examples]:
    """Yield runs of first rows with their sets, and of later rows only if they need answers."""
    assert examples.passages is not None and examples.records is not None
    texts = examples.passages.texts()
    lines = examples.lines.tolist()
    cells = list(examples.table.rows) if examples.table else []
    kept = [i for i, labels in enumerate(sets) if labels is not None or reading.keeps_rows]

    for are_first, group in groupby(kept, lambda i: sets[i] is not None):
        run = list(group)
        records = [examples.records[i] for i in run]
        part = whole_texts([texts[i] for i in run], [lines[i] for i in run], records, reading.path)
        if examples.table:
            part.table = TableRows(examples.table.headings, [cells[i] for i in run])
        if are_first:
            part.label_sets = [list(sets[i] or ()) for i in run]
        yield part
