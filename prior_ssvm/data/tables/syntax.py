"""Cuts a column file's lines into cells, and tells tokens from comments and markers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._native import columns
from ..._native.columns import AS_IT_IS, BREAK, COMMENT
from ..._native.text import survey
from ..blocks import Block, located
from ..dataset import Flags, Offsets
from .dialect import Dialect

COMMENT_MARKS = "#;$%/@*<"
_CONTINUED = "\0"  # stands for the later lines of a quoted cell; no file can hold it
_MARKER = re.compile(rb"(###|EOS$|BOS$|</?(?i:s|p|doc|text|document|sentence)(\s[^<>]*)?/?>$)")
_ELEMENT = re.compile(rb"<[/?!]?[A-Za-z-][^<>\t]*>$")
_TAG = re.compile(rb"[BIESLUMW][-_]\S+")
Verdict = str | list[tuple[int, int]]


class Cells(NamedTuple):
    text: bytes
    spans: NDArray[np.int32]  # [token, column, (start, end)]
    lines: Offsets  # in the file
    opens: Flags
    markers: Offsets  # lines of the block that mark documents

    def column(self, place: int) -> list[str]:
        text = self.text
        return [text[start:end].decode() for start, end in self.spans[:, place].tolist()]


@dataclass(frozen=True)
class Syntax:
    tabs: bool  # otherwise any run of spaces and tabs separates
    n_columns: int
    title_lines: int = 0
    header: str = ""  # which may return where files were joined
    headings: tuple[str, ...] = ()
    document_markers: bool = True  # -DOCSTART- is no token
    conlleval_markers: bool = False  # nor is -X-
    conllu: bool = False  # nor is any line that starts with #, or with a range of words
    characters: bool = False  # the tokens are characters, so one may be the space
    preamble: int = 0  # so many lines come before each sentence
    token_ends: frozenset[str] = frozenset()  # last cells that tell a token from those
    keyword: str | None = None  # the first cell of those, if it is always the same
    dialect: Dialect | None = None  # of a CSV file, whose rows are made tab-separated first

    def cells(self, line: str, width: int = 0) -> list[str]:
        """Empty cells at the end count only if the line then has that width."""
        trimmed = line.rstrip(" \t\f\v")
        if not self.tabs:
            return re.split(r"[ \t\f\v]+", trimmed.lstrip(" \t\f\v"))
        cells = [cell.strip(" ") for cell in trimmed.split("\t")]
        return cells + [""] * (width - len(cells) if line.count("\t") + 1 >= width else 0)

    def fits(self, line: str) -> bool:
        return len(self.cells(line, self.n_columns)) == self.n_columns

    def judge(self, line: bytes, n_before: int) -> Verdict:
        """Of a line that may be no plain token; see columns.split."""
        text = line.rstrip(b" \t\f\v")
        if text == _CONTINUED.encode():
            return COMMENT
        if self.n_columns == 1:
            return AS_IT_IS
        cells = self.cells(text.decode())
        fits = len(cells) == self.n_columns
        if _MARKER.match(text) and not (fits and text.startswith(b"#")) and b"\t" not in text:
            return BREAK
        if n_before < 0:
            is_comment = b"\t" not in text and bool(re.match(rb"# .+ = ", text))
            return COMMENT if is_comment else self._recut(line)
        if _ELEMENT.match(text):
            return BREAK
        if self._is_comment(text, cells, fits):
            return COMMENT
        verdict = AS_IT_IS if fits else self._recut(line)
        if n_before >= self.preamble or verdict is not AS_IT_IS:
            return verdict
        marked = cells[0][:1] in tuple(COMMENT_MARKS) or cells[0] == self.keyword or not self.tabs
        return COMMENT if not fits or (marked and cells[-1] not in self.token_ends) else AS_IT_IS

    def _is_comment(self, text: bytes, cells: list[str], fits: bool) -> bool:
        """Before a sentence. A lone #word may be a hashtag that lacks its label."""
        if not text.startswith(b"#"):
            return False
        if self.tabs and re.match(r"#+ ", cells[0]):
            return True
        return not fits and not re.fullmatch(r"#\w+(\t[^\t]*)*", text.decode())

    def _recut(self, line: bytes) -> Verdict:
        """The cells of a token that has the wrong width for a plain reason."""
        width = self.n_columns
        if self.tabs:
            spans, at = [], 0
            for cell in line.split(b"\t"):
                start = at + len(cell) - len(cell.lstrip(b" "))
                spans.append((start, start + len(cell.strip(b" "))))
                at += len(cell) + 1
            filled = [(start, end) for start, end in spans if start < end]
            if len(spans) >= width and filled and filled[-1] <= spans[width - 1]:
                return spans[:width]  # the last cells are empty
            return filled if len(filled) == width and not self.dialect else AS_IT_IS
        spans = [cell.span() for cell in re.finditer(rb"[^ \t\f\v]+", line)]
        if self.characters and len(spans) == width - 1 and line.startswith(b"  "):
            return [(0, 0), *spans]
        # A type may hold spaces, up to the end of the line or the next tag.
        joined, in_tag = spans[:1], False
        for start, end in spans[1:]:
            is_tag = bool(_TAG.fullmatch(line, start, end))
            if in_tag and not is_tag and re.fullmatch(r"[^\W\d]\S+|&", line[start:end].decode()):
                joined[-1] = joined[-1][0], end
            else:
                joined.append((start, end))
                in_tag = is_tag
        return joined if len(joined) == width else AS_IT_IS

    def split(self, block: Block, path: str, lenient: bool = False) -> Cells:
        """lenient passes over faulty lines, for a sample."""

        def judge_leniently(line: bytes, n_before: int) -> Verdict:
            verdict = self.judge(line, n_before)
            faulty = verdict is AS_IT_IS and len(self.cells(line.decode())) != self.n_columns
            return COMMENT if faulty else verdict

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
                judge_leniently if lenient else self.judge,
            )
        return Cells(text, spans, lines + block.first_line, opens, markers)

    @staticmethod
    def tabbed_lines(cells: list[str], n_continued: int) -> list[str]:
        """A CSV row, after the lines that the row before ran on for."""
        line = "\t".join(cells)
        if "\n" in line or line.count("\t") >= len(cells):
            line = "\t".join(re.sub("[\t\n]", " ", cell) for cell in cells)
        return [_CONTINUED] * n_continued + [line]

    def tabbed(self, blocks: Iterator[Block], path: str) -> Iterator[Block]:
        """The blocks of a CSV file with tabs for separators and no quoting, line for line."""
        if self.dialect is None:
            yield from blocks
            return
        for rows in self.dialect.rows(blocks, path):
            lines: list[str] = []
            for number, cells in rows:
                lines += self.tabbed_lines(cells, number - rows[0][0] - len(lines))
            text = "\n".join([*lines, ""]).encode()
            yield Block(text, rows[0][0], *survey(text))
