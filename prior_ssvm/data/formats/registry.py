"""The formats by name, in the order in which they are tried on a file."""

from .conll import ConllParser, CsvParser
from .conllu import ConlluParser
from .crfsuite import CrfsuiteParser
from .documents import DocumentParser
from .fasta import FastaParser
from .inline import InlineParser
from .jsonl import JsonLinesParser
from .paired import PairedParser
from .parser import Parser
from .strings import StringParser
from .svmlight import SvmlightParser
from .table import TableParser
from .text import TextParser

FORMATS: dict[str, type[Parser]] = {
    "fasta": FastaParser,
    "conllu": ConlluParser,
    "svmlight": SvmlightParser,
    "strings": StringParser,
    "inline": InlineParser,
    "paired": PairedParser,
    "table": TableParser,
    "documents": DocumentParser,
    "jsonl": JsonLinesParser,
    "crfsuite": CrfsuiteParser,
    "csv": CsvParser,
    "conll": ConllParser,
    "text": TextParser,
}
# These name a syntax, in which several kinds of data are written.
_KINDS_IN = {"csv": ("paired", "table", "documents"), "jsonl": ("documents",)}


def detect_format(
    head: list[str], expected_input: str | None = None, given: str | None = None
) -> str:
    lines = [line for line in head if line.strip() and not line.lstrip().startswith("#")][:200]
    names = _KINDS_IN.get(given, ()) if given else FORMATS
    found = (name for name in names if FORMATS[name].recognises_head(head, lines, expected_input))
    return next(found, given or "conll")
