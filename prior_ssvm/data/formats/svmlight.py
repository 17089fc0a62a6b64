"""SVM-light and SVM-hmm files."""

import re
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from ..._native import svmlight
from ...system.errors import DataError, warn
from ...system.resources import ordered_map
from ..blocks import Block, after_last_blank_line, located, whole_sequences
from ..dataset import Flags, Offsets
from ..examples import Examples, Labels, Sparse
from ..reading import Reading, share
from ..schema import Schema
from ..structures import CHAIN, MULTICLASS
from .parser import Parser

_INDEXED = r"\s*(?:[^\s:]+\s+)?(?:(?:qid|sid|cost|[0-9]+):\S+(?:\s+|$))+(?:#.*)?"
_NUMBER = r"\s*[-+]?[0-9.]+\s*(?:#.*)?"
_QID = re.compile(rb"[^#\n]*?(?<![^ \t\f\v\n])qid:0*([0-9]+)")


def _is_indexed(line: str) -> bool:
    # The start of a long line is enough; the parser judges the rest.
    return bool(re.fullmatch(_INDEXED, " ".join(line[:400].partition("#")[0].split()[:4])))


def _n_breaks(head: list[str]) -> int:
    """Of blank lines between two rows."""
    filled = [bool(line.strip()) for line in head if not line.startswith("#")]
    return max(0, sum(is_filled for is_filled, _ in groupby(filled)) - 1)


def class_number(spelling: str) -> str | None:
    """One spelling for 1, +1 and 1.0; None for a word. Raises ValueError for other numbers."""
    spelling = spelling.replace("\N{MINUS SIGN}", "-")
    if found := re.fullmatch(r"([-+]?[0-9]{1,30})(?:\.0*)?", spelling):
        return str(int(found[1]))
    if not re.match(r"[-+]?[.,]?[0-9]|[-+]?(?i:nan|inf)$", spelling):
        return None
    if (
        re.fullmatch(r"[-+]?[0-9]*\.?[0-9]*[eE][-+]?[0-9]+", spelling)
        and float(spelling).is_integer()
    ):
        return str(int(float(spelling)))
    raise ValueError(
        f"the label {spelling[:40]!r} is not one whole number; "
        "regression is not supported, and multi-label data needs --structure multilabel"
    )


def _start_of_last_qid(text: bytes) -> int:
    end, qid = len(text), None
    while end:
        start = text.rfind(b"\n", 0, end - 1) + 1
        if found := _QID.match(text, start, end):
            if qid not in (None, found[1]):
                return end
            qid = found[1]
        end = start
    return 0


class SvmlightParser(Parser):
    INPUT = "indices"

    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        if not lines:
            return expected_input == "indices"
        if expected_input == "attributes" and share(lines, lambda line: "\t" in line) > 0.5:
            return False
        numbers = share(lines, lambda line: re.fullmatch(_NUMBER, line))
        indexed = share(lines, _is_indexed)
        return indexed + numbers >= 0.5 and (
            indexed > 0 or expected_input == "indices" or (numbers == 1 and not expected_input)
        )

    @classmethod
    def recognises_head(cls, head: list[str], lines: list[str], expected_input: str | None) -> bool:
        """Tabs, words for labels and blank lines between the sequences are CRFsuite's."""
        if not cls.recognises(lines, expected_input):
            return False
        tagged = share(lines, lambda line: re.match(r"[^\W\d]\S*\t[^ ]*$", line))
        return bool(expected_input) or tagged < 0.9 or not _n_breaks(head) or "qid:" in lines[0]

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        lines = [
            (n, line) for n, line in enumerate(reading.head) if line.partition("#")[0].strip()
        ][:200]
        # Words before the first row are a title; anything with a digit and a colon may be data.
        for n, line in lines[: min(5, len(lines) - 1)]:
            if (
                _is_indexed(line)
                or re.fullmatch(_NUMBER, line)
                or re.match(r"\s*\S+\s*$|\s*[-+]?[0-9]", line)
                or re.search(r"[0-9]:", line)
            ):
                break
            self.title_lines = n + 1
        self._has_qids = any("qid:" in line.partition("#")[0] for _, line in lines)
        self.schema = Schema("indices", reading.structure(CHAIN if self._has_qids else MULTICLASS))
        is_open = not (self._has_qids or reading.options.structure or reading.model_schema)
        if is_open and _n_breaks(reading.head[self.title_lines :]):
            cause = "blank lines are ignored; if they end sequences, use --structure chain"
            warn(cause, reading.path)
        self._numbering = svmlight.IndexNumbering(reading.features, reading.grow)
        self._numeric_labels: bool | None = None
        self._rising_qids: list[NDArray[np.uint64]] = []
        self._seen_qids: set[int] = set()

    def may_be_title(self, line: str) -> bool:
        return not re.search(r"[0-9]:|qid:", line)

    def canonical_label(self, spelling: str) -> str:
        number = class_number(spelling)
        if self._numeric_labels not in (None, number is not None):
            raise ValueError(
                f"the label {spelling[:40]!r} mixes words with numbers; "
                "if the file starts with a title, use --skip-lines"
            )
        self._numeric_labels = number is not None
        return number or spelling

    def parse(self, blocks: Iterator[Block]) -> Iterator[Examples]:
        path, is_chain = self.reading.path, self.schema.structure.is_sequence
        if is_chain:
            boundary = _start_of_last_qid if self._has_qids else after_last_blank_line
            blocks = whole_sequences(blocks, path, boundary)

        def split(block: Block) -> tuple[int, svmlight.Block]:
            with located(path, block.first_line):
                return block.first_line, svmlight.Block(block.text)

        for first_line, parsed in ordered_map(split, blocks, self.reading.options.threads):
            starts, lines, labels, qids, has_qid, after_blank, costs = parsed.rows()
            if not len(lines):
                continue
            lines = lines + first_line
            if self.reading.options.structure != "multiclass":
                self.refuse_first(
                    has_qid != self._has_qids,
                    lines,
                    "some lines have a qid and some do not",
                    "--structure multiclass ignores qids",
                )
            opens = np.ones(len(lines), bool)
            if is_chain and self._has_qids:
                opens[1:] = qids[1:] != qids[:-1]
                self._check_new(qids[opens], lines[opens])
            elif is_chain:
                opens[1:] = after_blank[1:-1]
            ids, values = self._numbering.ids(parsed), None if parsed.all_ones else parsed.values()
            tags = Labels(parsed.label_names, labels)
            yield Examples(Sparse(starts, ids, values), opens, lines, tags=tags, costs=costs)

    def _check_new(self, qids: NDArray[np.uint64], lines: Offsets) -> None:
        """Qids may come in any order, but only once. Rising ones need no set."""
        rising: Flags = qids[1:] > qids[:-1]
        earlier = self._rising_qids
        if not self._seen_qids and rising.all() and (not earlier or earlier[-1][-1] < qids[0]):
            earlier.append(qids)
            return
        while earlier:
            self._seen_qids.update(earlier.pop().tolist())
        for qid, line in zip(qids.tolist(), lines.tolist(), strict=True):
            if qid in self._seen_qids:
                raise DataError(
                    f"qid:{qid} returns after its sequence ended; keep a sequence's lines "
                    "together, and renumber files that were joined",
                    self.reading.path,
                    line,
                )
            self._seen_qids.add(qid)
