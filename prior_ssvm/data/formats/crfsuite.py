"""CRFsuite's files of named attributes."""

import re
from collections.abc import Iterator, Sequence

from ..._native import crfsuite
from ..._native.names import Names
from ...system.errors import DataError
from ..blocks import Block, located, whole_sequences
from ..examples import Examples, Labels, Sparse
from ..reading import Reading, share
from ..schema import Schema
from ..structures import CHAIN
from ..tags.spelling import marks_entities
from .parser import Parser

_ATTRIBUTE = re.compile(r".+(=|:[-+.0-9eE]+$)")


def _fields(lines: list[str]) -> list[list[str]]:
    return [line.rstrip().split("\t") for line in lines if not re.match(r"\s*$|@\w+:", line)]


def _holds_the_labels(rows: list[list[str]], place: int) -> bool:
    """Whether that field looks more like the labels than the first does."""
    rows = [row for row in rows if len(row) > 2]
    firsts, values = (sorted({row[c] for row in rows}) for c in (0, place))
    if len(values) < 2 or share(values, _ATTRIBUTE.match) > 0.1 or marks_entities(firsts):
        return False
    return marks_entities(values) or len(firsts) > 2 * len(values)


def _are_tagged_words(rows: list[list[str]], labels: Sequence[str]) -> bool:
    """Attributes may be bare names too, but then the first field holds the labels."""
    firsts, lasts = ([row[c] for row in rows] for c in (0, -1))
    if share(firsts, {"", *labels}.__contains__) > 0.5 or marks_entities(sorted(set(firsts))):
        return False
    are_tags = share(lasts, set(labels).__contains__) > 0.5 or marks_entities(sorted(set(lasts)))
    return are_tags or (
        share(lasts, _ATTRIBUTE.match) < 0.1 and len(set(firsts)) > 2 * len(set(lasts))
    )


def _looks_like_attributes(lines: list[str]) -> bool:
    """CRFsuite's attributes mostly hold `=` or a value, and vary more than its labels."""
    rows = _fields(lines)
    fields = [field for row in rows for field in row[1:]]
    if share(fields, _ATTRIBUTE.match) <= 0.6 or _holds_the_labels(rows, -1):
        return False
    labels = {row[0] for row in rows}
    return len(labels) < len({tuple(row[1:]) for row in rows}) or len(fields) > 2 * len(rows)


class CrfsuiteParser(Parser):
    INPUT = "attributes"

    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        tabbed = share(lines, lambda line: "\t" in line) > 0.5
        return (tabbed and expected_input == "attributes") or _looks_like_attributes(lines)

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        model = reading.model_schema
        like = model or Schema("attributes", CHAIN)
        self.schema = Schema("attributes", reading.structure(like.structure), joiner=like.joiner)
        if not reading.options.format and _holds_the_labels(_fields(reading.head[:200]), 1):
            raise DataError(
                "field 2 holds the tags, but CRFsuite's label comes first; remove field 1, as "
                "cut -f2- does, or use --format conll --label-column 2 (--format crfsuite insists)",
                reading.path,
                reading.first_line,
            )
        rows = [row for row in _fields(reading.head[:200]) if len(row) > 1]
        if model and not reading.options.format and _are_tagged_words(rows, reading.model_labels):
            raise DataError(
                "this looks like columns of words and their tags, but the model reads named "
                "features (CRFsuite)",
                reading.path,
                reading.first_line,
                remedy="make them as they were made for the model, with the label first",
            )

    def parse(self, blocks: Iterator[Block]) -> Iterator[Examples]:
        reading = self.reading
        if self.schema.structure.is_sequence:
            blocks = whole_sequences(blocks, reading.path)
        for block in blocks:
            names = Names()
            with located(reading.path, block.first_line):
                starts, ids, values, labels, lines, opens, costs = crfsuite.parse(
                    block.composed(), reading.features, reading.grow, names
                )
            kept = None if (values == 1).all() else values
            sparse, tags = Sparse(starts, ids, kept), Labels(names, labels)
            yield Examples(sparse, opens, lines + block.first_line, tags=tags, costs=costs)
