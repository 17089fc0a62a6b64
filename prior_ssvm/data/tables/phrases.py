"""A list of phrases and their types as a spreadsheet saves it, made tab-separated."""

from collections.abc import Iterator
from itertools import chain

from ...system.errors import warn
from .. import limits
from ..blocks import Block
from .dialect import find_dialect
from .headings import LABEL_HEADINGS, ROW_HEADINGS, is_heading

_TYPE_HEADINGS = rf"([a-z]+[-_ ]?)?(type|kind)|{LABEL_HEADINGS}"


def tabbed_phrases(blocks: Iterator[Block], path: str) -> Iterator[Block]:
    """A phrase may hold a comma, as in Paris, Texas, but then a space follows it."""
    if (first := next(blocks, None)) is None:
        return
    head = first.lines()[: limits.HEAD_LINES]
    rows = dialect.full_rows(head) if (dialect := find_dialect(head)) else []
    if not (dialect and rows):
        yield from chain([first], blocks)
        return
    (at, top), types = rows[0], {cells[1] for _, cells in rows[1:]}
    # Of "entity" and "type", the later is the type.
    named = [c for c, cell in enumerate(top) if is_heading(cell, _TYPE_HEADINGS)][-1:]
    is_headed = named and not any(cells[named[0]] == top[named[0]] for _, cells in rows[1:])
    is_spaced = all(f"{dialect.separator} " in head[place] for place, _ in rows)
    if not is_headed and (dialect.separator == "\t" or is_spaced):
        if dialect.separator != "\t" and 2 * len(types) <= len(rows):
            warn("each whole line is read as a phrase; a tab must come before a type", path)
        yield from chain([first], blocks)
        return
    first = first.without_lines(at + 1 if is_headed else dialect.title_lines)
    order = list(range(len(top)))
    if is_headed:
        others = [c for c in order if c != named[0]]
        order = [
            next((c for c in others if not is_heading(top[c] or "id", ROW_HEADINGS)), others[0]),
            *named,
        ]
    for batch in dialect.rows(chain([first], blocks), path):
        tidy = ([" ".join(x.split()) for x in cells] for _, cells in batch)
        lines = ("\t".join([x[c] for c in order] if len(x) == len(top) else x) for x in tidy)
        text = "".join(f"{line}\n" for line in lines).encode()
        yield Block(text, batch[0][0], len(batch), text.isascii())
