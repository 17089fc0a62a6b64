"""Works out a column file's separator, width and header from its first lines."""

import re
from collections import Counter
from dataclasses import dataclass

from ..errors import DataError, OptionError
from . import limits

CONLLU_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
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
    return [
        (n, line)
        for n, line in enumerate(head)
        if line.strip(" \t\f\v") and not line.lstrip().startswith(("-DOCSTART-", "#"))
    ]


def _is_header(cells: list[str]) -> bool:
    return any(re.fullmatch(_WORD_HEADINGS, cell) for cell in cells) and any(
        re.fullmatch(_LABEL_HEADINGS, cell) for cell in cells
    )


def find_layout(
    head: list[str], path: str, first_line: int, tabs: bool | None = None
) -> ColumnLayout:
    lines = token_lines(head) or [
        (n, line) for n, line in enumerate(head) if line[:1] == "#" and line[1:2] != " "
    ]
    if not lines:
        return ColumnLayout(False, 1)
    if tabs is None:
        tabs = 2 * sum("\t" in line.strip() or line[0] == "\t" for _, line in lines) >= len(lines)
    layout = ColumnLayout(tabs, 0)
    widths = Counter(len(layout.cells(line)) for _, line in lines)
    width = max(widths, key=lambda width: (widths[width], width))
    if width > limits.COLUMNS:
        raise DataError(
            f"{width} columns are over the limit of {limits.COLUMNS}; is --format wrong?",
            path,
            first_line + lines[0][0],
        )
    # One bare column cannot be told from tokens with spaces in them, except by its majority.
    tabs = tabs or (width == 1 and not any("\t" in line for _, line in lines))

    title_lines = 0
    for place, (n, line) in enumerate(lines[: min(5, len(lines) - 1)]):
        cells = layout.cells(line)
        if len(cells) == width:
            if (
                _is_header(cells)
                and not any(
                    layout.cells(other)[-1] == cells[-1]
                    for _, other in lines[place + 1 :]
                    if other != line
                )
            ) or (_is_header(cells) and cells[-1] == "POS"):
                return ColumnLayout(tabs, width, n + 1, line.rstrip(" \t\f\v"))
            break
        # A line of the wrong width is a title if it has more words than a token could have.
        if (
            width == 1
            or len(line.split()) <= (1 if len(cells) == 1 else width)
            or (not tabs and head[n + 1].strip() and not _is_header(layout.cells(head[n + 1])))
        ):
            break
        title_lines = n + 1
    return ColumnLayout(tabs, width, title_lines)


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
