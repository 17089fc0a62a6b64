"""What a single cell of a table holds."""

import re

_NUMBER = r"[-+−]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?"
_UNSPACED = "[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]"


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(_NUMBER, cell))


def n_words(text: str) -> int:
    """Count the words, with two characters to a word in scripts that have no spaces."""
    count = len(text.split())
    if not text.isascii():
        count += len(re.findall(_UNSPACED, text)) // 2
    return count
