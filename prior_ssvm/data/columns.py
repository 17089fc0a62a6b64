"""CoNLL and CoNLL-U files."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._kernels import columns
from .._kernels.names import Names
from ..errors import DataError, OptionError, warn
from ..resources import ordered_map
from .column_layout import CONLLU_LAYOUT, ColumnLayout, column_index, find_layout, token_lines
from .dataset import Flags, Offsets, Schema
from .parser import Echo, Parser, Request, Rows
from .source import Block, located, whole_sequences
from .template import Featuriser, Template

_FORM, _UPOS, _OPTIONAL_FIELDS = 1, 3, (5, 9)
_SWAPPED = (
    "the columns look swapped, with the label first: use --label-column 1, or --format crfsuite "
    "(--label-column -1 confirms the last column)"
)
Cells = tuple[bytes, NDArray[np.int32], Offsets, Flags, Offsets]


def split_block(block: Block, layout: ColumnLayout, path: str) -> Cells:
    """(text, spans[token, column], lines in the file, opens, marker lines in the block)."""
    text = block.composed()
    with located(path, block.first_line):
        spans, lines, opens, markers = columns.split(
            text,
            layout.n_columns,
            layout.tabs,
            layout is CONLLU_LAYOUT,
            layout.header.encode(),
            layout.document_markers,
            layout.conlleval_markers,
        )
    return text, spans, lines + block.first_line, opens, markers


class ColumnParser(Parser):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        model, options = request.model_schema, request.options
        self.schema = model or Schema("columns", "chain")
        self._label: int | None = None
        if request.format == "conllu":
            self._settle_conllu()
        else:
            self._settle_columns()
        template = options.template or (model.template if model else None) or Template.read()
        template = template.for_columns(len(self._feature_columns))
        if model and template != model.template:
            raise OptionError("--template differs from the model's own, which must be reused")
        self.schema = replace(
            self.schema,
            structure=request.structure(self.schema.structure),
            n_columns=len(self._feature_columns),
            template=template,
        )
        self._featuriser = Featuriser(template, request.features, request.grow)
        self._first_cells = Names()

    def _settle_conllu(self) -> None:
        choice, path = self.request.options.label_column, self.request.path
        self._layout, self._feature_columns = CONLLU_LAYOUT, [_FORM]
        if self.schema.n_columns > 1:
            raise DataError(
                f"the model reads {self.schema.n_columns} columns, but CoNLL-U gives only the word",
                path,
            )
        if choice not in (None, "none"):
            field = column_index(str(choice), CONLLU_LAYOUT.n_columns, path)
            if field <= _FORM:
                raise OptionError("--label-column: a CoNLL-U label is in field 3 to 10")
            self.schema = replace(self.schema, conllu_label=None if field == _UPOS else field + 1)
        self._field = (self.schema.conllu_label or _UPOS + 1) - 1
        self._label = None if choice == "none" else self._field

    def _settle_columns(self) -> None:
        request, wanted = self.request, self.schema.n_columns
        self._layout = find_layout(request.head, request.path, request.first_line)
        self.title_lines, self._field = self._layout.title_lines, -1
        width, choice = self._layout.n_columns, request.options.label_column
        sample = token_lines(request.head[self.title_lines :])
        line = request.first_line + self.title_lines + (sample[0][0] if sample else 0)
        labelled = request.needs_labels or (
            choice != "none" and (bool(choice) or width != (wanted or 1))
        )
        if wanted and width != wanted + labelled:
            raise DataError(
                f"the file has {width} column{'s' * (width != 1)}, but the model reads {wanted}"
                f"{' and a label' if request.needs_labels else ', with or without a label'}",
                request.path,
                line,
            )
        if labelled and width < 2:
            raise DataError(
                "a token needs a label after it, separated by a tab or spaces; "
                "if this is another kind of file, name it with --format",
                request.path,
                line,
            )
        if labelled:
            if choice:
                place = column_index(choice, width, request.path) + 1
                self.schema = replace(self.schema, label_column=None if place == width else place)
            self._label = (self.schema.label_column or width) - 1
        self._feature_columns = [c for c in range(width) if c != self._label]
        if choice is None and width > 1:
            self._check_label_column([self._layout.cells(text) for _, text in sample], line)

    def _check_label_column(self, rows: list[list[str]], line: int) -> None:
        """Refuse to read as a feature a column that holds the model's labels."""
        rows = [row for row in rows if len(row) == self._layout.n_columns]
        known = set(self.request.model_labels)
        shares = [
            sum(cell in known for cell in column) / len(rows) for column in zip(*rows, strict=True)
        ]
        if not shares or (self._label is not None and shares[self._label] > 0.5):
            return
        if self._label is None and shares[-1] > 0.9:
            raise DataError(
                f"the last column holds labels, which leaves {len(shares) - 1} of the model's "
                f"{len(shares)} columns; if it is a feature, use --label-column none",
                self.request.path,
                line,
            )
        if self._label is not None and max(shares) > 0.9:
            column = shares.index(max(shares)) + 1
            raise DataError(
                f"the model's labels are in column {column}, not {self._label + 1}; "
                f"say which holds the label, as in --label-column {column}",
                self.request.path,
                line,
            )

    def diagnose_labels(self, n_labels: int) -> str | None:
        if self.request.options.label_column or self._layout is CONLLU_LAYOUT or self._label == 0:
            return None
        n_words = len(self._first_cells)
        if n_labels < 20 or n_labels <= 2 * n_words:
            return None
        found = f"{n_labels} different labels but only {n_words} different tokens: {_SWAPPED}"
        if n_labels >= 300:  # fewer may be sounds that letters stand for
            return found
        warn(found, self.request.path)
        return None

    def parse(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        path, layout = self.request.path, self._layout
        if self.schema.structure == "chain":
            blocks = whole_sequences(blocks, path)

        def split(block: Block) -> tuple[Block, Cells]:
            return block, split_block(block, layout, path)

        for block, cells in ordered_map(split, blocks, self.request.options.threads):
            text, spans, lines, opens, markers = cells
            if self.schema.structure == "multiclass":  # a token's window must not hang on blocks
                opens[:] = True
            bounds = np.append(np.flatnonzero(opens), len(opens))
            features = [spans[:, c] for c in self._feature_columns]
            rows = Rows(*self._featuriser.expand(text, features, bounds), None, opens, lines)
            rows.echo = Echo(block, self._separator(), self._field, markers)
            if self._label is not None:
                rows.labels = columns.number_cells(text, spans[:, self._label], rows.label_names)
                if len(self._first_cells) < 10_000:
                    columns.number_cells(text, features[0], self._first_cells)
            yield rows

    def _separator(self) -> str:
        return "\t" if self._layout.tabs else " "

    def canonical_label(self, spelling: str) -> str:
        """CoNLL-U's `_` means no label, except in FEATS and MISC, where it is a value."""
        if (
            spelling == "_"
            and self._layout is CONLLU_LAYOUT
            and self._field not in _OPTIONAL_FIELDS
        ):
            return ""
        return super().canonical_label(spelling)
