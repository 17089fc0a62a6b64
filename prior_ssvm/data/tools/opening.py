"""Brings the other ways of writing records to JSON lines, and finds a fair sample of them."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from .. import limits
from ..blocks import Block
from . import arrays, fasttext
from .lines import sample_objects
from .records import Records

# An array of objects or of spaCy's pairs, or an object over many lines.
_DOCUMENT = re.compile(
    rb'\s*(\[\s*(\{\s*"|\[\s*"(?:[^"\\\n]|\\.)*"\s*,\s*\{)|\{\s*\n\s*"[^"\n]*"\s*:)'
)


def as_json_lines(
    head: list[str], opening: Block, blocks: Iterator[Block], path: str, labels: Sequence[str]
) -> Iterator[Block] | None:
    """None if the file is in neither of those ways. labels are a model's."""
    if _DOCUMENT.match(opening.text):
        return arrays.as_json_lines(blocks, path, opening.first_line)
    return fasttext.as_json_lines(blocks, labels) if fasttext.recognises(head) else None


def fuller_head(head: list[str], blocks: Iterator[Block]) -> tuple[list[str], Iterator[Block]]:
    """The first lines may be mostly blank, or tasks that nobody has reached: add later ones."""
    records = Records(head)
    is_sparse = len(head) == limits.HEAD_LINES and 2 * head.count("") > len(head)
    if not (records.unanswered or is_sparse):
        return head, blocks
    held, size, found = [], 0, list[str]()
    for block in blocks:
        held.append(block)
        size += len(block.text)
        answers = ((line, records.answered(sample_objects([line]))) for line in block.lines())
        found += (line for line, each in answers if any(not x.left_out for x in each))
        if found or size > limits.LINE_BYTES:
            break
    seen = set(head)
    return head + [line for line in found[: limits.HEAD_LINES] if line not in seen], chain(
        held, blocks
    )
