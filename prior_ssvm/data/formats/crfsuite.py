"""CRFsuite's files of named attributes."""

import re
from collections.abc import Iterator

import numpy as np

from ..._native import crfsuite, prediction_text
from ..._native.names import Names
from ..blocks import Block, located, whole_sequences
from ..schema import Schema
from .parser import Parser, Predictions, Reading, Rows, Sparse, share


def _looks_like_attributes(lines: list[str]) -> bool:
    """CRFsuite's attributes mostly hold `=` or a value, and vary more than its labels."""
    rows = [line.rstrip().split("\t") for line in lines if not line.startswith("@weight:")]
    fields = [field for row in rows for field in row[1:]]
    if share(fields, lambda field: re.match(r".+(=|:[-+.0-9eE]+$)", field)) <= 0.6:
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
        self.schema = Schema("attributes", reading.structure(model.structure if model else "chain"))

    def parse(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        reading = self.reading
        if self.schema.structure == "chain":
            blocks = whole_sequences(blocks, reading.path)
        for block in blocks:
            names = Names()
            with located(reading.path, block.first_line):
                starts, ids, values, labels, lines, opens, costs = crfsuite.parse(
                    block.composed(), reading.features, reading.grow, names
                )
            kept = None if (values == 1).all() else values
            yield Rows(
                Sparse(starts, ids, kept), opens, lines + block.first_line, names, labels, costs
            )

    def write(self, rows: Rows, predictions: Predictions) -> bytes:
        closes = None
        if self.schema.structure == "chain":
            closes = np.roll(rows.opens, -1).view(np.uint8)
        return prediction_text.own_lines(*predictions, closes, ord("\t"))
