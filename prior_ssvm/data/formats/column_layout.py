"""Works out a column file's separator, width and header from its first lines."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from ...system.errors import DataError, OptionError
from .. import limits

CONLLU_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_MOST_TITLE_LINES = 5
_WORD_HEADINGS = r"(?i)(words?|tokens?|forms?|text|terms?|morphemes?|chars?|characters?)"
_LABEL_HEADINGS = (
    r"(?i)([a-z]+[-_ ]?)?(tags?|labels?)|[ux]?pos|ner?|chunks?|class|entity|bio|iob2?|gold|"
    r"pred(icted|iction)?|target|category"
)


@dataclass(frozen=True)
class ColumnLayout:
    tabs: bool  # otherwise any run of spaces and tabs separates
    n_columns: int
    title_lines: int = 0
    header: str = ""  # which may return where files were joined
    document_markers: bool = True  # -DOCSTART- is no token
    conlleval_markers: bool = False  # nor is -X-

    def cells(self, line: str) -> list[str]:
        line = line.rstrip(" \t\f\v")
        if self.tabs:
            return [cell.strip(" ") for cell in line.split("\t")]
        return re.split(r"[ \t\f\v]+", line.lstrip(" \t\f\v"))


CONLLU_LAYOUT = ColumnLayout(tabs=True, n_columns=len(CONLLU_FIELDS))


def token_lines(head: list[str]) -> list[tuple[int, str]]:
    """The lines that are surely neither blank, comments nor markers, with their places."""
    skipped = r"[ \t\f\v]*$|\s*-DOCSTART-|#( [^\t]*$|begin document|end document)"
    lines = [(n, line) for n, line in enumerate(head) if not re.match(skipped, line)]
    return lines or [(n, line) for n, line in enumerate(head) if re.fullmatch(r"# \S+", line)]


def _is_header(layout: ColumnLayout, line: str, others: list[str]) -> bool:
    """It names a word and a label, and its last cell is no label elsewhere, POS aside."""
    cells = layout.cells(line)
    return (
        any(re.fullmatch(_WORD_HEADINGS, cell) for cell in cells)
        and any(re.fullmatch(_LABEL_HEADINGS, cell) for cell in cells)
        and (
            cells[-1] == "POS"
            or all(layout.cells(other)[-1] != cells[-1] for other in others if other != line)
        )
    )


def _with_title(
    layout: ColumnLayout, head: list[str], lines: list[tuple[int, str]]
) -> ColumnLayout:
    texts = [line for _, line in lines]
    for n, line in lines[: min(_MOST_TITLE_LINES, len(lines) - 1)]:
        width = len(layout.cells(line))
        if width == layout.n_columns:
            if _is_header(layout, line, texts):
                return replace(layout, title_lines=n + 1, header=line.rstrip(" \t\f\v"))
            break
        # A line of the wrong width may be a faulty token. A title has more words than that, and
        # where spaces separate, it must also stand apart from the data.
        wordy = len(line.split()) > (1 if width == 1 else layout.n_columns)
        apart = layout.tabs or not head[n + 1].strip() or _is_header(layout, head[n + 1], texts)
        if layout.n_columns == 1 or not (wordy and apart):
            break
        layout = replace(layout, title_lines=n + 1)
    return layout


def refuse_quoted(rows: list[list[str]], path: str, line: int) -> None:
    if len(rows) > 1 and all(
        len(cell) > 1 and cell[0] == cell[-1] == '"' for row in rows for cell in row
    ):
        raise DataError(
            "every cell is in quotes, which would become part of the tokens and labels; "
            "export the file without quoting",
            path,
            line,
        )


def find_layout(
    head: list[str], path: str, first_line: int, tabs: bool | None = None
) -> ColumnLayout:
    lines = token_lines(head)
    if not lines:
        raise DataError("the file holds no examples, or none in its first 1,000 lines", path)
    if tabs is None:
        tabs = 2 * sum("\t" in line.rstrip() for _, line in lines) >= len(lines)
    rows = [ColumnLayout(tabs, 0).cells(line) for _, line in lines]
    widths = Counter(map(len, rows))
    width, line = max(widths, key=lambda width: (widths[width], width)), first_line + lines[0][0]
    if width > limits.COLUMNS:
        raise DataError(
            f"{width} columns are over the limit of {limits.COLUMNS}; is --format wrong?",
            path,
            line,
        )
    refuse_quoted(rows, path, line)
    # In a file of bare tokens, the odd line with a space is a token that holds one.
    tabs = tabs or (width == 1 and not any("\t" in line for _, line in lines))
    return _with_title(ColumnLayout(tabs, width), head, lines)


def column_index(choice: str, n_columns: int, path: str) -> int:
    """The place, from 0, of a column named by --label-column."""
    if choice.lower() in CONLLU_FIELDS and n_columns == len(CONLLU_FIELDS):
        return CONLLU_FIELDS.index(choice.lower())
    if not re.fullmatch(r"-?[1-9][0-9]{0,8}", choice):
        raise OptionError(
            f"--label-column {choice}: give a number from 1, or from -1 for the last column, "
            "or for CoNLL-U a field such as xpos"
        )
    if abs(int(choice)) > n_columns:
        raise DataError(
            f"there is no column {choice} for the label: the file has {n_columns}", path
        )
    return int(choice) - 1 if int(choice) > 0 else n_columns + int(choice)
