"""The formats by name, in the order in which they are tried on a file."""

import re
from importlib import import_module

from ..reading import share
from .parser import Parser

# (module, class, kind of input, sign). A format's module is loaded only for a model of that kind
# of input, or for a file in which a third of the lines show the sign.
FORMATS: dict[str, tuple[str, str, str | None, str | None]] = {
    "fasta": ("fasta", "FastaParser", "strings", r"^>|^[A-Za-z*-]{10,}\s*$"),
    "conllu": ("conllu", "ConlluParser", None, r"^[0-9][^\t]*(\t[^\t]*){9}"),
    "svmlight": ("svmlight", "SvmlightParser", "indices", r":|^\s*[-+]?[0-9.]+\s*(#|$)"),
    "strings": ("strings", "StringParser", "strings", None),
    "inline": ("inline", "InlineParser", None, r"\S[/|_\\]\S"),
    "paired": ("paired", "PairedParser", None, r"[\t,;|].* | .*[\t,;|]|\x02"),
    "table": ("table", "TableParser", None, r'[0-9]"?[\t,;| ]+"?[-+.]?[0-9]'),
    "documents": (
        "documents",
        "DocumentParser",
        "documents",
        r" .* |\S \S.*[\t,;|]|[\t,;|].*\S \S|[^\0-\x7f]{4}|^\s*\{",
    ),
    "jsonl": ("jsonl", "JsonLinesParser", None, None),
    "crfsuite": ("crfsuite", "CrfsuiteParser", "attributes", r"\t.*[=:]"),
    "csv": ("conll", "CsvParser", None, r'^[^\t,;|]*[,;|][^\t]*$|^"|[\t ]"'),
    "conll": ("conll", "ConllParser", None, None),
    "text": ("text", "TextParser", None, None),
}
_CONLLU_PLUS = r"#\s*global\.columns\s*=\s*ID\s.*\bFORM\b"
# These name a syntax, in which several kinds of data are written.
_KINDS_IN = {"csv": ("paired", "table", "documents"), "jsonl": ("documents",)}


def parser_of(name: str) -> type[Parser]:
    module, parser, _, _ = FORMATS[name]
    return getattr(import_module(f".{module}", __package__), parser)


def detect_format(
    head: list[str], expected_input: str | None = None, given: str | None = None
) -> str:
    lines = [line for line in head if line.strip() and not line.lstrip().startswith("#")][:200]
    if not given and any("global.columns" in x and re.match(_CONLLU_PLUS, x) for x in head[:20]):
        return "conllu"
    starts = [line[:2000] for line in lines[:: len(lines) // 50 + 1]]
    if (
        not given
        and share(starts, re.compile(r'\s*(\{\s*"\w[^"]*"\s*:|\["[^\t]*",\s*\{)').match) >= 0.5
    ):
        given = "jsonl"
    for name in _KINDS_IN.get(given, ()) if given else FORMATS:
        _, _, kind, sign = FORMATS[name]
        is_expected = kind is not None and kind == expected_input
        if not is_expected and not (sign and share(starts, re.compile(sign).search) > 0.3):
            continue
        if parser_of(name).recognises_head(head, lines, expected_input):
            return name
    return given or "conll"
