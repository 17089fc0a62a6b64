"""fastText's lines, in which any word with the prefix is a class.

__label__bad __label__food Slow and cold
"""

import csv
import json
import re
from collections.abc import Iterator, Sequence

from ..blocks import Block

PREFIX = "__label__"
_LABEL = re.compile(rf"(?<!\S){PREFIX}(\S+?),?(?!\S)\s*")
# A cell of a CSV file may have the prefix too.
_LINE = re.compile(rf'\s*"?{PREFIX}[^\s,;"]+,?\s|.*\s{PREFIX}\S+\s*$')


def recognises(head: Sequence[str]) -> bool:
    lines = [line for line in head[:50] if line.strip()]
    return 2 * sum(PREFIX in line and bool(_LINE.match(line)) for line in lines) > len(lines)


def _record(line: str, prefix: str) -> str:
    if line.startswith(f'"{PREFIX}'):  # doccano writes these lines as CSV, with its comments last
        line = ",".join(next(csv.reader([line])))
    line = line.partition(" __comment__")[0]
    labels = [prefix + label for label in _LABEL.findall(line)]
    return json.dumps({"text": _LABEL.sub("", line).strip(), "label": labels or None})


def as_json_lines(blocks: Iterator[Block], model_labels: Sequence[str]) -> Iterator[Block]:
    """The classes lose their prefix, unless a model's have it."""
    prefix = PREFIX * any(label.startswith(PREFIX) for label in model_labels)
    for block in blocks:
        lines = (_record(line, prefix) if line.strip() else "" for line in block.lines())
        yield block._replace(text="".join(f"{line}\n" for line in lines).encode(), is_ascii=True)
