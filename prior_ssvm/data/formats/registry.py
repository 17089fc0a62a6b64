"""The formats by name, in the order in which they are tried on a file."""

from .conll import ConllParser
from .conllu import ConlluParser
from .crfsuite import CrfsuiteParser
from .documents import DocumentParser
from .fasta import FastaParser
from .parser import Parser
from .strings import StringParser
from .svmlight import SvmlightParser
from .text import TextParser

FORMATS: dict[str, type[Parser]] = {
    "fasta": FastaParser,
    "conllu": ConlluParser,
    "svmlight": SvmlightParser,
    "strings": StringParser,
    "documents": DocumentParser,
    "crfsuite": CrfsuiteParser,
    "conll": ConllParser,
    "text": TextParser,
}


def detect_format(
    head: list[str], expected_input: str | None = None, given: str | None = None
) -> str:
    if given:
        return given
    lines = [line for line in head if line.strip() and not line.lstrip().startswith("#")][:200]
    return next(name for name, kind in FORMATS.items() if kind.recognises(lines, expected_input))
