"""Writes tagged sentences as CoNLL-U. A file that came in it keeps its own lines."""

import re
import unicodedata
from collections.abc import Callable
from itertools import count, pairwise

import numpy as np

from .._native.names import Names
from ..data.conllu_fields import label_fields, with_label
from ..data.echo import LineEcho
from ..data.examples import Examples
from ..data.headings import CONLLU_FIELDS
from ..data.tokeniser import Passages
from ..inference.predictions import Predictions, Wanted
from ..inference.structures import decoder_of
from ..models.base import BaseModel
from ..system.errors import DataError, OptionError
from .echoes import Cells, into_lines
from .writer import Job, Writer

_UPOS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"


class ConlluWriter(Writer):
    def __init__(self, job: Job, send: Callable[[bytes], object]) -> None:
        super().__init__(job, send)
        options = job.options
        schema = job.model.schema
        if options.explain or options.margins or options.least_sure:
            raise OptionError("CoNLL-U has no place for --explain, --margins or --least-sure")
        if schema.input != "columns" or not decoder_of(schema.structure).fits_columns(options):
            raise OptionError("--output-format conllu needs a model that tags words")

        self._fields = _fields_of(job.model)
        self._sentence_numbers = count(1)

    @property
    def keeps_count(self) -> bool:
        return self._job.input_format != "conllu"

    @property
    def wanted(self) -> Wanted:
        return Wanted(decisions=False)

    def text(self, examples: Examples, predictions: Predictions) -> bytes:
        labels = predictions.written_labels
        if isinstance(examples.echo, LineEcho) and examples.echo.label_fields:
            cells = Cells(Names(predictions.names), labels[:, None], np.zeros((len(labels), 0)))
            return into_lines(examples.echo, examples.token_lines, cells)

        passages = examples.running_text()
        assert passages is not None
        names = [*predictions.names, "_"]
        tags = [names[k] for k in labels.tolist()]
        words = [" ".join(word.split()) or "_" for word in passages.words()]
        joins = _joins_next(passages)

        lines = []
        for first, end in pairwise(predictions.bounds.tolist()):
            tokens = range(first, end)
            text = "".join(words[t] if joins[t] else f"{words[t]} " for t in tokens).rstrip()
            lines.append(f"# sent_id = {next(self._sentence_numbers)}\n# text = {text}\n")
            lines += [self._line(t - first + 1, words[t], tags[t], joins[t]) for t in tokens]
            lines.append("\n")
        return unicodedata.normalize("NFC", "".join(lines)).encode()

    def fault(self, error: DataError) -> bytes:
        return super().fault(error) + b"\n"

    def _line(self, number: int, word: str, label: str, joins_next: bool) -> str:
        cells = dict.fromkeys(CONLLU_FIELDS, "_")
        cells["id"] = str(number)
        cells["form"] = word
        if joins_next:
            cells["misc"] = "SpaceAfter=No"

        values = label.split(" ", len(self._fields) - 1)
        for (name, key), value in zip(self._fields, values, strict=False):
            value = re.sub(r"[\s|]" if key else r"\s", "_", value)
            cells[name] = with_label(cells[name], name, key, value)
        return "\t".join(cells.values()) + "\n"


def _fields_of(model: BaseModel) -> list[tuple[str, str]]:
    """Return the fields and keys that it was trained on, or else where such labels belong."""
    schema = model.schema
    if schema.label_field or schema.conllu_label or set(model.labels) <= set(_UPOS.split()):
        return [
            (name, key) if name in CONLLU_FIELDS else ("misc", name.upper())
            for name, key in label_fields(schema)
        ]
    return [("misc", "NER")] if model.scheme else [("xpos", "")]


def _joins_next(passages: Passages) -> list[bool]:
    """Flag each token that the next one follows with no space."""
    owners = passages.owners
    touches = passages.spans[1:, 0] == passages.spans[:-1, 1]
    return [*(touches & (owners[1:] == owners[:-1])).tolist(), False]
