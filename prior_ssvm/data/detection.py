"""Recognises a file's format from its first lines."""

import re
from collections.abc import Callable

_INDEXED = r"\s*(?:[^\s:]+\s+)?(?:(?:qid|sid|cost|[0-9]+):\S+(?:\s+|$))+(?:#.*)?"
_NUMBER = r"\s*[-+]?[0-9.]+\s*(?:#.*)?"
_RESIDUES = r"[A-Za-z*-]{10,}\s*"
_CONLLU = r"[0-9]+(?:[-.][0-9]+)?(?:\t[^\t]*){9}\s*"


def _share(lines: list[str], test: Callable[[str], object]) -> float:
    return sum(1 for line in lines if test(line)) / max(1, len(lines))


def _is_indexed(line: str) -> bool:
    # The start of a long line is enough; the parser judges the rest.
    return bool(re.fullmatch(_INDEXED, " ".join(line[:400].partition("#")[0].split()[:4])))


def _looks_like_attributes(lines: list[str]) -> bool:
    """CRFsuite's attributes mostly hold `=` or a value, and vary more than its labels."""
    rows = [line.rstrip().split("\t") for line in lines if not line.startswith("@weight:")]
    fields = [field for row in rows for field in row[1:]]
    if _share(fields, lambda field: re.match(r".+(=|:[-+.0-9eE]+$)", field)) <= 0.6:
        return False
    labels = {row[0] for row in rows}
    return len(labels) < len({tuple(row[1:]) for row in rows}) or len(fields) > 2 * len(rows)


def detect_format(head: list[str], expected_input: str | None = None) -> str:
    """expected_input, a model's input kind, settles only what the content leaves open."""
    lines = [line for line in head if line.strip() and not line.lstrip().startswith("#")][:200]
    if not lines:
        return "svmlight" if expected_input == "indices" else "conll"
    if (
        re.match(r">[^\t]+$", lines[0])
        and _share(lines, lambda line: re.fullmatch(_RESIDUES, line)) >= 0.4
    ):
        return "fasta"
    if _share(lines, lambda line: re.fullmatch(_CONLLU, line)) > 0.6:
        return "conllu"
    numbers = _share(lines, lambda line: re.fullmatch(_NUMBER, line))
    indexed = _share(lines, _is_indexed)
    if expected_input == "attributes" and _share(lines, lambda line: "\t" in line) > 0.5:
        return "crfsuite"
    if indexed + numbers >= 0.5 and (
        indexed > 0 or expected_input == "indices" or (numbers == 1 and not expected_input)
    ):
        return "svmlight"
    if expected_input == "strings":
        return "fasta" if lines[0].startswith((">", ";")) else "strings"
    return "crfsuite" if _looks_like_attributes(lines) else "conll"


def is_indexed_row(line: str) -> bool:
    return _is_indexed(line) or bool(re.fullmatch(_NUMBER, line))
