"""`label TAB sequence` and FASTA files, as counts of k-mers."""

import re
from collections.abc import Iterator

import numpy as np

from .._kernels.kmers import number_kmers
from .._kernels.names import Names
from ..errors import DataError, OptionError
from .column_layout import column_index, refuse_quoted
from .dataset import Ids, Offsets, Reals, Schema, offsets_of
from .parser import Parser, Request, Rows
from .source import Block, whole_sequences

DEFAULT_KMER = 4
Record = tuple[int, str, str]  # line, label or nothing, sequence


def count_kmers(
    sequences: list[str], k: int, features: Names, grow: bool
) -> tuple[Offsets, Ids, Reals]:
    found = Names()
    rows, ids = number_kmers("\n".join(sequences).encode(), k, found)
    keys, counts = np.unique(rows << 32 | ids, return_counts=True)
    starts = offsets_of(np.bincount(keys >> 32, minlength=len(sequences)))
    return starts, features.ids_of(found, grow)[keys & 0xFFFFFFFF], counts.astype(float)


class StringParser(Parser):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        model, kmer = request.model_schema, request.options.kmer
        if model and kmer not in (0, model.kmer):
            raise OptionError(f"--kmer {kmer} differs from the model's {model.kmer}")
        if request.options.structure == "chain":
            raise OptionError("strings are single examples, not chains")
        self.schema = Schema(
            "strings", "multiclass", kmer=model.kmer if model else kmer or DEFAULT_KMER
        )
        first = next((n for n, line in enumerate(request.head) if line.strip()), 0)
        if re.fullmatch(r"(?i)\s*\w+\s+seq(uence)?\s*", request.head[first]):
            self.title_lines = first + 1
        rows = [line.strip().split("\t") for line in request.head if line.strip()]
        refuse_quoted(rows, request.path, request.first_line + first)
        self._n_records = 0

    def _word(self, words: list[str], line: int) -> int:
        choice = self.request.options.label_column
        try:
            return (
                0
                if choice in (None, "none")
                else column_index(str(choice), len(words), self.request.path)
            )
        except DataError as error:
            raise DataError(error.cause, self.request.path, line) from None

    def _tabbed(self, lines: Iterator[tuple[int, str]]) -> Iterator[Record]:
        for number, line in lines:
            cells = [
                cell.strip() for cell in line.rstrip(" ").split("\t" if "\t" in line else None)
            ]
            if len(cells) > 2 and not any(cells[2:]):
                del cells[2:]
            if len(cells) > 2:
                raise DataError(
                    f"expected label TAB sequence, found {len(cells)} columns",
                    self.request.path,
                    number,
                )
            label = cells.pop(self._word(cells, number)) if len(cells) == 2 else ""
            yield number, label, cells[0]

    def _fasta(self, lines: Iterator[tuple[int, str]]) -> Iterator[Record]:
        records: list[tuple[int, str, list[str]]] = []
        for number, line in lines:
            if line.startswith(">"):
                words = line[1:].replace("|", " ").split() or [""]
                named = [word.removeprefix("label=") for word in words if word.startswith("label=")]
                records.append(
                    (number, named[0] if named else words[self._word(words, number)], [])
                )
            elif not line.startswith(";"):
                if not records:
                    raise DataError(
                        "expected a FASTA header, starting with >", self.request.path, number
                    )
                records[-1][2].extend(line.split())
        return ((number, label, "".join(parts)) for number, label, parts in records)

    def diagnose_labels(self, n_labels: int) -> str | None:
        if not self.request.needs_labels or n_labels < 20 or 2 * n_labels <= self._n_records:
            return None
        return (
            "nearly every sequence has a label of its own; "
            "--label-column says which word or column holds the class"
        )

    def parse(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        request, is_fasta = self.request, self.request.format == "fasta"
        if is_fasta:
            blocks = whole_sequences(blocks, request.path, lambda text: text.rfind(b"\n>") + 1)
        for block in blocks:
            numbered = enumerate(block.composed().decode().split("\n"), block.first_line)
            lines = ((n, line) for n, line in numbered if line.strip() and not line.startswith("#"))
            records = list(self._fasta(lines) if is_fasta else self._tabbed(lines))
            if not records:
                continue
            self._n_records += len(records)
            numbers, labels, sequences = zip(*records, strict=True)
            names = Names()
            ids = np.array([names.add(label) for label in labels], np.int32)
            counts = count_kmers(list(sequences), self.schema.kmer, request.features, request.grow)
            yield Rows(*counts, np.ones(len(ids), bool), np.array(numbers), names, ids)
