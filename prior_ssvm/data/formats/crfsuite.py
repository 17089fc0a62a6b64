"""CRFsuite's files of named attributes."""

import re
from collections.abc import Iterator, Sequence

from ..._native import crfsuite
from ..._native.names import Names
from ...system.errors import DataError
from ..blocks import Block, located
from ..examples import Examples, Labels, Sparse
from ..preview import Preview, share
from ..reading import Reading
from ..schema import Schema
from ..sequences import whole_sequences
from ..sources import Lines
from ..structures import CHAIN
from ..tags.spelling import marks_entities
from .parser import Parser

_ATTRIBUTE = re.compile(r".+(=|:[-+.0-9eE]+$)")


class CrfsuiteParser(Parser):
    INPUT = "attributes"
    source: Lines

    @staticmethod
    def recognises(preview: Preview, expected_input: str | None) -> bool:
        lines = preview.lines
        if expected_input == "attributes" and share(lines, lambda line: "\t" in line) > 0.5:
            return True

        # Attributes mostly hold `=` or a value, and vary more than the labels.
        rows = _rows(lines)
        fields = [field for row in rows for field in row[1:]]
        if share(fields, _ATTRIBUTE.match) <= 0.6 or _holds_the_labels(rows, -1):
            return False
        labels = {row[0] for row in rows}
        return len(labels) < len({tuple(row[1:]) for row in rows}) or len(fields) > 2 * len(rows)

    def __init__(self, reading: Reading, source: Lines) -> None:
        super().__init__(reading, source)
        like = reading.model_schema or Schema("attributes", CHAIN)
        self.schema = Schema("attributes", reading.structure(like.structure), joiner=like.joiner)
        if not reading.options.format:
            self._refuse_columns(_rows(source.head[:200]))

    def _refuse_columns(self, rows: list[list[str]]) -> None:
        reading = self.reading
        if _holds_the_labels(rows, 1):
            cause = (
                "field 2 holds the tags, but CRFsuite's label comes first; remove field 1, as "
                "cut -f2- does, or use --format conll --label-column 2 (--format crfsuite insists)"
            )
            raise DataError(cause, reading.path, self.source.first_line)

        rows = [row for row in rows if len(row) > 1]
        if reading.model_schema and _are_tagged_words(rows, reading.model_labels):
            cause = (
                "this looks like columns of words and their tags, but the model reads named "
                "features (CRFsuite)"
            )
            remedy = "make them as they were made for the model, with the label first"
            raise DataError(cause, reading.path, self.source.first_line, remedy=remedy)

    def parse(self, most_bytes: int | None) -> Iterator[Examples]:
        blocks = self.source.batches(most_bytes)
        if self.schema.structure.is_sequence:
            blocks = whole_sequences(blocks, self.reading.path)
        return map(self._examples, blocks)

    def _examples(self, block: Block) -> Examples:
        reading = self.reading
        names = Names()
        with located(reading.path, block.first_line):
            starts, ids, values, labels, lines, opens, costs = crfsuite.parse(
                block.composed(), reading.features, reading.grow, names
            )

        sparse = Sparse(starts, ids, None if (values == 1).all() else values)
        lines = lines + block.first_line
        return Examples(sparse, opens, lines, tags=Labels(names, labels), costs=costs)


def _rows(lines: list[str]) -> list[list[str]]:
    """Cut the lines into fields, less blank lines and declarations."""
    return [line.rstrip().split("\t") for line in lines if not re.match(r"\s*$|@\w+:", line)]


def _holds_the_labels(rows: list[list[str]], place: int) -> bool:
    """Tell whether that field looks more like the labels than the first does."""
    rows = [row for row in rows if len(row) > 2]
    firsts = sorted({row[0] for row in rows})
    values = sorted({row[place] for row in rows})
    if len(values) < 2 or share(values, _ATTRIBUTE.match) > 0.1 or marks_entities(firsts):
        return False
    return marks_entities(values) or len(firsts) > 2 * len(values)


def _are_tagged_words(rows: list[list[str]], labels: Sequence[str]) -> bool:
    """Tell them from attributes that are bare names, before which come the labels."""
    known = set(labels)
    firsts = [row[0] for row in rows]
    lasts = [row[-1] for row in rows]
    if share(firsts, lambda x: not x or x in known) > 0.5 or marks_entities(sorted(set(firsts))):
        return False
    if share(lasts, lambda x: x in known) > 0.5 or marks_entities(sorted(set(lasts))):
        return True
    return share(lasts, _ATTRIBUTE.match) < 0.1 and len(set(firsts)) > 2 * len(set(lasts))
