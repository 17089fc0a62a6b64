"""Layouts that are known but not read, each with a way to get one that is."""

import re

from ...system.errors import DataError
from ..sources import Lines

_TO_COLUMNS = "convert it to a token a line, or to JSON lines with text and spans"
_TEXT_PAIRS = ".[] | {text: .[0], label: .[1]}"
_TOKEN_PAIRS = "{tokens: map(.[0]), tags: map(.[-1])}"


def _jq(command: str) -> str:
    return f"write a record on each line, as jq -c '{command}' does"


# Each has what the first line that is not blank looks like, the layout's name, and the remedy.
_BY_FIRST_LINE = (
    (r"#FORMAT=WebAnno TSV", "WebAnno TSV", "export it from INCEpTION or WebAnno as CoNLL 2002"),
    (r"\s*# [\w.]+\.type\.\w+ \|", "WebAnno TSV", "export it from WebAnno as CoNLL 2002"),
    (
        r"T[0-9]+\t\S+ [0-9]+ [0-9; ]+\t",
        "brat standoff by itself",
        "name the folder that holds it",
    ),
    (r"[0-9]+\|t\|", "PubTator", _TO_COLUMNS),
    (r"\s*<\?xml\s|\s*<(xmi:XMI|TEI)\b", "XML", f"{_TO_COLUMNS}; INCEpTION exports CoNLL 2002"),
    (r'\s*\[\s*\[\s*"[^"]* [^"]*"', "a JSON list of texts and classes", _jq(_TEXT_PAIRS)),
    (r'\s*\[\s*\[\s*\[\s*"', "JSON lists of pairs", _jq(f".[] | {_TOKEN_PAIRS}")),
    (r'\s*\[\s*\[\s*"', "JSON lists of pairs", _jq(_TOKEN_PAIRS)),
    (r"(?i)\s*@relation\s", "ARFF", "save it from Weka as CSV"),
    (r"\s*\( ?(ROOT|TOP)? ?\((S\w*|NP|FRAG)[ -]", "a bracketed treebank", "convert it to CoNLL-U"),
)
# Each says where a line has its class, finds it, and puts a tab beside it.
_CLASS_PLACES = (
    ("after the @ at the end of each line", r"@([^@]+)$", r"'s/@([^@]*)$/\t\1/'"),
    ("after the # at the end of each line", r"#([^#]+)$", r"'s/#([^#]*)$/\t\1/'"),
    ("after the last colon", r":\s*(\w+)\s*$", r"'s/:([^:]*)$/\t\1/'"),
    ("the last word", r" ([\w-]+)\s*$", r"'s/ +([^ ]+) *$/\t\1/'"),
    ("the first word", r"^(\S+) ", r"'s/ /\t/'"),
)
_MARKED_UP = r"<(ENAMEX|START:)|<(\w+)[^<>]*>[^<>]+</\2>|\[[A-Z]\w+ [^\[\]]+\]|\]\([\w-]+\)"


def refuse_unsupported(lines: Lines) -> None:
    filled = [(n, line) for n, line in enumerate(lines.head[:50], lines.first_line) if line.strip()]
    if not filled:
        return

    number, first = filled[0]
    if first.strip() == "[":  # JSON over many lines
        first = "".join(line for _, line in filled[:4])
    if re.fullmatch(r"\w[^\t|]*\t[^\t]*", first):  # most files; it saves compiling the patterns
        return
    for pattern, layout, remedy in _BY_FIRST_LINE:
        if re.match(pattern, first):
            raise DataError(f"this is {layout}, which is not read; {remedy}", lines.path, number)


def refuse_marked_up_text(lines: list[str], path: str, first_line: int) -> None:
    """Refuse text with entities marked within it, in a file that is about to be read as columns."""
    n_marked = sum(1 for line in lines if "\t" not in line and re.search(_MARKED_UP, line))
    if n_marked > 0.3 * len(lines):
        cause = f"this is text with its entities marked up inline, which is not read; {_TO_COLUMNS}"
        raise DataError(cause, path, first_line)


def running_text(lines: list[str], path: str, first_line: int) -> DataError:
    """Return the error for lines of prose, with the command that sets their classes apart."""
    remedy = "To learn, put a tab between each text and its class, or its tags"
    for where, pattern, command in _CLASS_PLACES:
        found = [match[1] for line in lines if (match := re.search(pattern, line))]
        if len(found) > 0.9 * len(lines) and 1 < len(set(found)) <= len(found) / 3:
            remedy += f": the class seems to be {where}, and sed -E {command} does that"
            break

    cause = (
        "this looks like running text, not a token on each line; "
        f"ssvm-classify tags such text with --format text. {remedy}"
    )
    return DataError(cause, path, first_line)
