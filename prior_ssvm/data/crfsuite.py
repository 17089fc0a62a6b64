"""CRFsuite's files of named attributes."""

from collections.abc import Iterator

from .._kernels import crfsuite
from .._kernels.names import Names
from .dataset import Schema
from .parser import Parser, Request, Rows
from .source import Block, located, whole_sequences


class CrfsuiteParser(Parser):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        model = request.model_schema
        self.schema = Schema("attributes", request.structure(model.structure if model else "chain"))

    def parse(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        request = self.request
        if self.schema.structure == "chain":
            blocks = whole_sequences(blocks, request.path)
        for block in blocks:
            names = Names()
            with located(request.path, block.first_line):
                starts, ids, values, labels, lines, opens, costs = crfsuite.parse(
                    block.composed(), request.features, request.grow, names
                )
            kept = None if (values == 1).all() else values
            yield Rows(starts, ids, kept, opens, lines + block.first_line, names, labels, costs)
