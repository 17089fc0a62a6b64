"""SVM-light and SVM-hmm files."""

import re
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from ..._native import svmlight
from ...system.errors import DataError, warn
from ...system.resources import ordered_map
from ..blocks import Block, located
from ..dataset import Offsets
from ..examples import Examples, Labels, Sparse
from ..preview import Preview, share
from ..reading import Reading
from ..schema import Schema
from ..sequences import after_last_blank_line, whole_sequences
from ..sources import Lines
from ..structures import CHAIN, MULTICLASS
from ..titles import count_title_lines
from .parser import Parser

_INDEXED = r"\s*(?:[^\s:]+\s+)?(?:(?:qid|sid|cost|[0-9]+):\S+(?:\s+|$))+(?:#.*)?"
_NUMBER = r"\s*[-+]?[0-9.]+\s*(?:#.*)?"
_QID = re.compile(rb"[^#\n]*?(?<![^ \t\f\v\n])qid:0*([0-9]+)")


def class_number(spelling: str) -> str | None:
    """Return one spelling for 1, +1 and 1.0, or None for a word. Raise ValueError for 0.5."""
    spelling = spelling.replace("\N{MINUS SIGN}", "-")
    if whole := re.fullmatch(r"([-+]?[0-9]{1,30})(?:\.0*)?", spelling):
        return str(int(whole[1]))
    if not re.match(r"[-+]?[.,]?[0-9]|[-+]?(?i:nan|inf)$", spelling):
        return None

    has_exponent = re.fullmatch(r"[-+]?[0-9]*\.?[0-9]*[eE][-+]?[0-9]+", spelling)
    if has_exponent and float(spelling).is_integer():
        return str(int(float(spelling)))
    raise ValueError(
        f"the label {spelling[:40]!r} is not one whole number; "
        "regression is not supported, and multi-label data needs --structure multilabel"
    )


class SvmlightParser(Parser):
    INPUT = "indices"
    source: Lines

    @staticmethod
    def recognises(preview: Preview, expected_input: str | None) -> bool:
        lines = preview.lines
        if not lines:
            return expected_input == "indices"
        if expected_input == "attributes" and share(lines, lambda line: "\t" in line) > 0.5:
            return False

        bare = share(lines, re.compile(_NUMBER).fullmatch)  # labels with no features
        indexed = share(lines, _is_indexed)
        if indexed + bare < 0.5:
            return False
        if not indexed:
            return expected_input == "indices" or (bare == 1 and not expected_input)
        return bool(expected_input) or not _is_crfsuite(preview)

    def __init__(self, reading: Reading, source: Lines) -> None:
        super().__init__(reading, source)
        head = [line.partition("#")[0] for line in source.head]
        source.skip_title(count_title_lines(head, _may_be_example))

        self._has_qids = any("qid:" in line for line in list(filter(str.strip, head))[:200])
        self.schema = Schema("indices", reading.structure(CHAIN if self._has_qids else MULTICLASS))
        is_settled = self._has_qids or reading.wanted_structure
        if not is_settled and _has_breaks(source.head[source.title_lines :]):
            cause = "blank lines are ignored; if they end sequences, use --structure chain"
            warn(cause, reading.path)

        self._numbering = svmlight.IndexNumbering(reading.features, reading.grow)
        self._are_numbers: bool | None = None  # the labels
        self._rising_qids: list[NDArray[np.uint64]] = []
        self._seen_qids: set[int] = set()

    def may_be_title(self, line: str) -> bool:
        return not re.search(r"[0-9]:|qid:", line)

    def canonical_label(self, spelling: str) -> str:
        number = class_number(spelling)
        is_number = number is not None
        if self._are_numbers not in (None, is_number):
            raise ValueError(
                f"the label {spelling[:40]!r} mixes words with numbers; "
                "if the file starts with a title, use --skip-lines"
            )
        self._are_numbers = is_number
        return number or spelling

    def parse(self, most_bytes: int | None) -> Iterator[Examples]:
        blocks = self.source.batches(most_bytes)
        if self.schema.structure.is_sequence:
            boundary = _start_of_last_qid if self._has_qids else after_last_blank_line
            blocks = whole_sequences(blocks, self.reading.path, boundary)

        for first_line, parsed in ordered_map(self._split, blocks, self.reading.options.threads):
            examples = self._examples(parsed, first_line)
            if examples is not None:
                yield examples

    def _split(self, block: Block) -> tuple[int, svmlight.Block]:
        with located(self.reading.path, block.first_line):
            return block.first_line, svmlight.Block(block.text)

    def _examples(self, parsed: svmlight.Block, first_line: int) -> Examples | None:
        starts, lines, labels, qids, has_qid, after_blank, costs = parsed.rows()
        if not len(lines):
            return None
        lines = lines + first_line
        if self.reading.options.structure != "multiclass":
            cause = "some lines have a qid and some do not"
            remedy = "--structure multiclass ignores qids"
            self.refuse_first(has_qid != self._has_qids, lines, cause, remedy)

        opens = np.ones(len(lines), bool)
        if self.schema.structure.is_sequence and self._has_qids:
            opens[1:] = qids[1:] != qids[:-1]
            self._refuse_returning(qids[opens], lines[opens])
        elif self.schema.structure.is_sequence:
            opens[1:] = after_blank[1:-1]

        ids = self._numbering.ids(parsed)
        sparse = Sparse(starts, ids, None if parsed.all_ones else parsed.values())
        return Examples(sparse, opens, lines, tags=Labels(parsed.label_names, labels), costs=costs)

    def _refuse_returning(self, qids: NDArray[np.uint64], lines: Offsets) -> None:
        """Let qids come in any order, but only once. For as long as they rise, no set is needed."""
        earlier = self._rising_qids
        do_rise = (qids[1:] > qids[:-1]).all() and (not earlier or earlier[-1][-1] < qids[0])
        if do_rise and not self._seen_qids:
            earlier.append(qids)
            return

        while earlier:
            self._seen_qids.update(earlier.pop().tolist())
        for qid, line in zip(qids.tolist(), lines.tolist(), strict=True):
            if qid in self._seen_qids:
                cause = (
                    f"qid:{qid} returns after its sequence ended; keep a sequence's lines "
                    "together, and renumber files that were joined"
                )
                raise DataError(cause, self.reading.path, line)
            self._seen_qids.add(qid)


def _is_indexed(line: str) -> bool:
    """Judge the start of a line, which is enough: the parser judges the rest."""
    start = line[:400].partition("#")[0].split()[:4]
    return bool(re.fullmatch(_INDEXED, " ".join(start)))


def _may_be_example(line: str) -> bool:
    """Allow a lone label, a number at the start, and a digit and a colon anywhere."""
    return _is_indexed(line) or bool(re.match(r"\s*\S+\s*$|\s*[-+]?[0-9]|.*[0-9]:", line))


def _is_crfsuite(preview: Preview) -> bool:
    """Tell CRFsuite's tabs, words for labels and blank lines between the sequences."""
    tagged = share(preview.lines, re.compile(r"[^\W\d]\S*\t[^ ]*$").match)
    return tagged >= 0.9 and _has_breaks(preview.head) and "qid:" not in preview.lines[0]


def _has_breaks(head: list[str]) -> bool:
    """Tell whether a blank line comes between two rows."""
    filled = [bool(line.strip()) for line in head if not line.startswith("#")]
    return sum(is_filled for is_filled, _ in groupby(filled)) > 1


def _start_of_last_qid(text: bytes) -> int:
    last_qid = None
    end = len(text)
    while end:
        start = text.rfind(b"\n", 0, end - 1) + 1
        if found := _QID.match(text, start, end):
            if last_qid not in (None, found[1]):
                return end
            last_qid = found[1]
        end = start
    return 0
