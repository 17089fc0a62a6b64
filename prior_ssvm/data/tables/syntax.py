"""Cuts a column file's lines into cells, and tells tokens from comments and markers."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._native import columns
from ..._native.columns import AS_IT_IS, BREAK, COMMENT, number_cells
from ..._native.names import Names
from ..blocks import Block, located
from ..dataset import Flags, Offsets
from ..examples import Labels

COMMENT_MARKS = tuple("#;$%/@*<")
_BLANKS = " \t\f\v"
_MARKER = re.compile(r"(###|EOS$|BOS$|</?(?i:s|p|doc|text|document|sentence)(\s[^<>]*)?/?>$)")
_ELEMENT = re.compile(r"<[/?!]?[A-Za-z-][^<>]*>$")
_TAG = re.compile(rb"[BIESLUMW][-_]\S+")
Spans = list[tuple[int, int]]


class Cells(NamedTuple):
    """The cells of some tokens, in NFC."""

    text: bytes
    spans: NDArray[np.int32]  # [token, column, (start, end)]
    lines: Offsets  # in the file
    opens: Flags
    markers: Offsets  # the places, among the batch's lines or rows, that mark documents

    def column(self, place: int) -> list[str]:
        text = self.text
        return [text[start:end].decode() for start, end in self.spans[:, place].tolist()]

    def labels(self, place: int) -> Labels:
        names = Names()
        return Labels(names, number_cells(self.text, self.spans[:, place], names))


def trimmed(cells: list[str]) -> list[str]:
    """Return the cells less the empty ones at the end."""
    end = len(cells)
    while end and not cells[end - 1].strip(_BLANKS):
        end -= 1
    return cells[:end]


@dataclass(frozen=True, repr=False)
class Syntax:
    """How a file with a token on each line, or in each row, is written."""

    tabs: bool  # a cell may be empty or hold spaces; otherwise any run of blanks separates
    n_columns: int
    title_lines: int = 0  # with the header
    header: str = ""  # its line, which may return where files were joined
    headings: tuple[str, ...] = ()
    document_markers: bool = True  # -DOCSTART- is no token
    conlleval_markers: bool = False  # nor is -X-
    conllu: bool = False  # nor is any line that starts with #, or with a range of words
    characters: bool = False  # the tokens are characters, so one may be the space
    preamble: int = 0  # so many lines come before each sentence
    token_ends: frozenset[str] = frozenset()  # last cells that tell a token from those
    keyword: str | None = None  # the first cell of those, if it is always the same

    def cut(self, line: str) -> list[str]:
        """Return all the cells of a line. A blank one has none."""
        if not self.tabs:
            return re.findall(r"[^ \t\f\v]+", line)
        if not line.strip(_BLANKS):
            return []
        return [cell.strip(" ") for cell in line.rstrip(" \f\v").split("\t")]

    def cells(self, line: str) -> list[str]:
        return trimmed(self.cut(line))

    def fitted(self, cells: list[str]) -> list[str]:
        """Return the cells with only as many empty ones at the end as the width calls for."""
        filled = trimmed(cells)
        if len(filled) < self.n_columns <= len(cells):
            return cells[: self.n_columns]
        return filled

    def fits(self, cells: list[str]) -> bool:
        return len(self.fitted(cells)) == self.n_columns

    def judge_cells(self, cells: list[str], n_before: int, can_mend: bool = False) -> str:
        """Tell whether a row is a COMMENT, a BREAK, or to be taken AS_IT_IS.

        n_before counts the rows skipped since the last sentence, and is −1 within one. can_mend
        says that a row of the wrong width has it for a plain reason.
        """
        if self.n_columns == 1:
            return AS_IT_IS

        filled = trimmed(cells)
        is_full = len(filled) == self.n_columns
        # Markers and comments are not cut into cells, so they hold no tab.
        text = " ".join(filled) if len(filled) == 1 or not self.tabs else ""
        if _MARKER.match(text) and not (is_full and text.startswith("#")):
            return BREAK
        if n_before < 0:
            return COMMENT if re.match(r"# .+ = ", text) else AS_IT_IS
        if _ELEMENT.match(text):
            return BREAK
        if self._is_comment(filled, is_full):
            return COMMENT

        if n_before >= self.preamble:
            return AS_IT_IS
        if not is_full:
            return AS_IT_IS if can_mend or self.fits(cells) else COMMENT
        is_marked = cells[0].startswith(COMMENT_MARKS) or cells[0] == self.keyword or not self.tabs
        return COMMENT if is_marked and filled[-1] not in self.token_ends else AS_IT_IS

    def _is_comment(self, cells: list[str], is_full: bool) -> bool:
        """Judge a row before a sentence. A lone #word may be a hashtag that lacks its label."""
        if not cells or not cells[0].startswith("#"):
            return False
        if self.tabs and re.match(r"#+ ", cells[0]):
            return True
        is_hashtag = re.fullmatch(r"#\w+", cells[0]) and (self.tabs or len(cells) == 1)
        return not is_full and not is_hashtag

    def judge(self, line: bytes, n_before: int) -> str | Spans:
        """Judge a line that may be no plain token, for columns.split."""
        cells = self.cut(line.decode())
        is_full = len(trimmed(cells)) == self.n_columns
        mended = None if is_full or self.n_columns == 1 else self._mended(line)
        verdict = self.judge_cells(cells, n_before, can_mend=bool(mended))
        return mended if verdict is AS_IT_IS and mended else verdict

    def _mended(self, line: bytes) -> Spans | None:
        """Return the cells of a token that has the wrong width for a plain reason."""
        spans = self._mended_tabbed(line) if self.tabs else self._mended_spaced(line)
        return spans if len(spans) == self.n_columns else None

    def _mended_tabbed(self, line: bytes) -> Spans:
        spans = []
        offset = 0
        for cell in line.split(b"\t"):
            start = offset + len(cell) - len(cell.lstrip(b" "))
            spans.append((start, start + len(cell.strip(b" "))))
            offset += len(cell) + 1

        filled = [(start, end) for start, end in spans if start < end]
        width = self.n_columns
        if len(spans) >= width and filled and filled[-1] <= spans[width - 1]:
            return spans[:width]  # the last cells are empty
        return filled

    def _mended_spaced(self, line: bytes) -> Spans:
        spans = [cell.span() for cell in re.finditer(rb"[^ \t\f\v]+", line)]
        if self.characters and len(spans) == self.n_columns - 1 and line.startswith(b"  "):
            return [(0, 0), *spans]

        # A type may hold spaces, up to the end of the line or the next tag.
        joined = spans[:1]
        is_in_tag = False
        for start, end in spans[1:]:
            is_tag = bool(_TAG.fullmatch(line, start, end))
            is_word = re.fullmatch(r"[^\W\d]\S+|&", line[start:end].decode())
            if is_in_tag and is_word and not is_tag:
                joined[-1] = joined[-1][0], end
            else:
                joined.append((start, end))
                is_in_tag = is_tag
        return joined

    def _judge_leniently(self, line: bytes, n_before: int) -> str | Spans:
        verdict = self.judge(line, n_before)
        is_faulty = verdict is AS_IT_IS and len(self.cells(line.decode())) != self.n_columns
        return COMMENT if is_faulty else verdict

    def split(self, block: Block, path: str, lenient: bool = False) -> Cells:
        """Cut a block of lines. lenient passes over the faulty ones, for a sample."""
        text = block.composed()
        with located(path, block.first_line):
            spans, lines, opens, markers = columns.split(
                text,
                self.n_columns,
                self.tabs,
                self.conllu,
                self.header.encode(),
                self.document_markers,
                self.conlleval_markers,
                self.preamble,
                self._judge_leniently if lenient else self.judge,
            )
        return Cells(text, spans, lines + block.first_line, opens, markers)
