"""Writes a line for each token, in the layout that goes with the input's format.

Mirra   B-PER   B-PER        a column file, with the label appended
2 -0.310000 0.310000         a class, and then each class's score
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .._native.names import Names
from ..data.dataset import Offsets, Reals
from ..data.echo import RowEcho
from ..data.examples import Examples
from ..data.label_sets import joined_sets
from ..data.tokens import Tokens
from ..inference.predictions import Predictions, Wanted
from ..inference.structures import decoder_of
from ..system.errors import DataError, OptionError
from .echoes import Cells, into_lines, into_rows
from .writer import Job, Writer

_WITH_CLASS_SCORES = ("svmlight", "crfsuite", "table", "documents", "strings", "fasta")
_SPACED = ("svmlight", "strings", "fasta")


class ColumnWriter(Writer):
    def __init__(self, job: Job, send: Callable[[bytes], object]) -> None:
        super().__init__(job, send)
        options = job.options
        self._schema = job.model.schema
        self._names = Names(job.model.labels)
        self._wrote_header = False

        if options.explain:
            raise OptionError("--explain writes JSON lines, not columns")
        if options.least_sure and self._schema.input != "columns":
            raise OptionError("--least-sure writes these examples as JSON lines, not columns")
        if not decoder_of(self._schema.structure).fits_columns(options):
            raise OptionError("these answers do not fit in columns; use --output-format jsonl")

    @property
    def keeps_count(self) -> bool:
        return self._job.input_format == "csv"  # Only the first rows get the header.

    @property
    def wanted(self) -> Wanted:
        options = self._job.options
        is_plain = not (options.n_best or options.margins or options.pin or options.declines)
        shows_scores = is_plain and self._job.input_format in _WITH_CLASS_SCORES
        return Wanted(decisions=False, scores=shows_scores or options.decision_values)

    @property
    def answers_every_record(self) -> bool:
        return self._schema.input != "columns"  # Each word's line has its gold label, or none has.

    def answers(self, examples: Examples, predictions: Predictions) -> list[bytes]:
        """Return each sentence as training data: the columns that the model reads, and a label."""
        tokens = examples.content
        assert isinstance(tokens, Tokens)
        columns = [tokens.cells(column) for column in range(len(tokens.columns))]
        columns.append([predictions.names[k] for k in predictions.scored_labels.tolist()])
        lines = ["\t".join(row) + "\n" for row in zip(*columns, strict=True)]
        bounds = examples.bounds.tolist()
        return ["".join([*lines[first:end], "\n"]).encode() for first, end in pairwise(bounds)]

    def answer_offsets(self, examples: Examples) -> Offsets:
        return examples.bounds

    def text(self, examples: Examples, predictions: Predictions) -> bytes:
        if self._job.options.decision_values:
            return self._decision_values(predictions)
        if predictions.gives_sets:
            sets = joined_sets(predictions.written_labels, self._schema, predictions.names)
            return "".join(f"{each}\n" for each in sets).encode()

        cells = self._cells(predictions)
        echo = examples.echo
        if isinstance(echo, RowEcho):
            with_header = not self._wrote_header
            self._wrote_header = True
            return into_rows(echo, cells, with_header)
        if echo is not None:
            return into_lines(echo, examples.token_lines, cells)
        if self._schema.input == "columns":
            return self._beside_words(examples, cells)

        input_format = self._job.input_format
        closes = None
        if input_format == "crfsuite" and self._schema.structure.is_sequence:
            closes = np.roll(examples.opens, -1)
        return cells.text(" " if input_format in _SPACED else "\t", closes)

    def fault(self, error: DataError) -> bytes:
        line = super().fault(error)
        return line + b"\n" if self._schema.input == "columns" else line

    def _decision_values(self, predictions: Predictions) -> bytes:
        assert predictions.scores is not None
        values = self._job.model.decision_values(predictions.scores)
        rows = np.column_stack([values]).tolist()
        return "".join("\t".join(f"{x:.8g}" for x in row) + "\n" for row in rows).encode()

    def _cells(self, predictions: Predictions) -> Cells:
        labels = predictions.written_labels[:, None]
        columns: list[Reals] = [np.zeros((len(labels), 0))]
        if predictions.scores is not None:
            columns.append(predictions.scores)
        if predictions.paths is not None:
            labels = predictions.paths.labels
            columns.append(np.repeat(predictions.paths.scores, np.diff(predictions.bounds), axis=0))
        if self._job.options.margins and predictions.margins is not None:
            columns.append(predictions.margins[:, None])
        has_more = len(predictions.names) > len(self._names)  # which rules have brought
        names = Names(predictions.names) if has_more else self._names
        return Cells(names, labels, np.ascontiguousarray(np.hstack(columns)))

    def _beside_words(self, examples: Examples, cells: Cells) -> bytes:
        """Write the token, any gold tag and the prediction, as ssvm-eval reads them."""
        tokens = examples.content
        assert isinstance(tokens, Tokens)
        if self._job.input_format == "text" and examples.passages is not None:
            columns = [examples.passages.words()]
        else:
            columns = [tokens.cells(column) for column in range(len(tokens.columns))]
            gold = examples.tags
            if gold is None and examples.passages is None:  # A text's class is no token's.
                gold = examples.classes
            if gold and any(gold.names) and self._job.shows_gold:
                columns.append(gold.spellings())
            columns = [[" ".join(cell.split()) for cell in column] for column in columns]

        ends = np.where(np.roll(examples.opens, -1), "\n\n", "\n").tolist()
        rows = zip(*columns, cells.lines(), ends, strict=True)
        return "".join("\t".join(row) + end for *row, end in rows).encode()
