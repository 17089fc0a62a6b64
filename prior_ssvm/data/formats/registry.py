"""The formats by name, and the choice of one for a source."""

import re
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

from ...system.errors import DataError, OptionError
from .. import limits
from ..headings import TEXT_WORDS, WEAKER_TEXT_WORDS
from ..preview import Preview, share
from ..reading import Reading
from ..schema import INPUT_KINDS
from ..sources import Lines, Records, Source, Table
from ..sources.files import with_records
from .parser import Parser
from .unsupported import refuse_unsupported


class Format(NamedTuple):
    """A format's module is loaded for a text file only if it is likely to be the one."""

    module: str
    parser: str
    input: str | None = None  # it is likely for a model of this kind of input
    sign: str | None = None  # or if a third of the first lines match this


# They are tried in this order.
FORMATS = {
    "fasta": Format("fasta", "FastaParser", "strings", r"^>|^[A-Za-z*-]{10,}\s*$"),
    "conllu": Format("conllu", "ConlluParser", sign=r"^[0-9][^\t]*(\t[^\t]*){9}"),
    "svmlight": Format("svmlight", "SvmlightParser", "indices", r":|^\s*[-+]?[0-9.]+\s*(#|$)"),
    "strings": Format("strings", "StringParser", "strings"),
    "inline": Format("inline", "InlineParser", sign=r"\S[/|_\\]\S"),
    "paired": Format("paired", "PairedParser", sign=r"[\t,;|].* | .*[\t,;|]|\x02"),
    "table": Format("table", "TableParser", sign=r'[0-9]"?[\t,;| ]+"?[-+.]?[0-9]'),
    "documents": Format(
        "documents",
        "DocumentParser",
        "documents",
        r" .* |\S \S.*[\t,;|]|[\t,;|].*\S \S|[^\0-\x7f]{4}",
    ),
    "jsonl": Format("jsonl", "JsonLinesParser"),
    "crfsuite": Format("crfsuite", "CrfsuiteParser", "attributes", r"\t.*[=:]"),
    "csv": Format("conll", "CsvParser", sign=r'^[^\t,;|]*[,;|][^\t]*$|^"|[\t ]"'),
    "conll": Format("conll", "ConllParser"),
    "text": Format("text", "TextParser"),
}
# "csv" names a syntax, in which these kinds of data are written besides tokens.
_IN_TABLES = ("paired", "table", "documents")


def parser_of(name: str) -> type[Parser]:
    module = import_module(f".{FORMATS[name].module}", __package__)
    return getattr(module, FORMATS[name].parser)


def detect_format(
    source: Source,
    expected_input: str | None = None,
    given: str | None = None,
    label_field: str | None = None,
) -> str:
    """Return the name of a source's format, going by --format, the content and a model's input."""
    if isinstance(source, Records):
        return _format_of_records(source, expected_input, given, label_field)
    if given not in (None, "csv"):
        return "csv" if given == "conll" and isinstance(source, Table) else str(given)

    preview = Preview(source)
    if isinstance(source, Table):
        names: Iterable[str] = _IN_TABLES
    elif not given and _declares_conllu(source.head):
        return "conllu"
    else:
        starts = [line[:2000] for line in preview.lines[:: len(preview.lines) // 50 + 1]]
        possible = _IN_TABLES if given else FORMATS
        names = (name for name in possible if _is_likely(FORMATS[name], starts, expected_input))

    for name in names:
        if parser_of(name).recognises(preview, expected_input):
            return name
    return "csv" if given or isinstance(source, Table) else "conll"


def _format_of_records(
    records: Records, expected_input: str | None, given: str | None, label_field: str | None
) -> str:
    if given not in (None, "jsonl", "csv"):
        return str(given)
    if expected_input:
        return "documents" if expected_input == "documents" else "jsonl"

    from .document_records import are_documents

    return "documents" if are_documents(records, label_field) else "jsonl"


def _declares_conllu(head: list[str]) -> bool:
    declarations = (line for line in head[:20] if "global.columns" in line)
    return any(re.match(r"#\s*global\.columns\s*=\s*ID\s.*\bFORM\b", x) for x in declarations)


def _is_likely(format: Format, lines: list[str], expected_input: str | None) -> bool:
    if format.input is not None and format.input == expected_input:
        return True
    return format.sign is not None and share(lines, re.compile(format.sign).search) > 0.3


def open_parser(source: Source, reading: Reading) -> tuple[str, Parser]:
    """Return the name of the source's format, and a parser for it."""
    options = reading.options
    model = reading.model_schema
    if model:
        expected_input: str | None = model.input
    else:
        expected_input = "strings" if options.kmer else None

    source = with_records(source, options.format, reading.model_labels)
    if records := _table_of_tasks(source, reading):
        source = records
    elif records := _table_with_spans(source, reading):
        source = records
        options = replace(options, format="jsonl")
    name = detect_format(source, expected_input, options.format, options.label_column)
    if name in ("conll", "csv") and (records := _table_with_texts_to_tag(source, reading)):
        source = records
        name = "jsonl"

    if isinstance(source, Lines) and not options.format and name != "svmlight":
        refuse_unsupported(source)
    _check_fit(name, source, reading)
    return name, parser_of(name)(reading, source)


def _table_with_spans(source: Source, reading: Reading) -> Records | None:
    model = reading.model_schema
    if isinstance(source, Records) or reading.options.format not in (None, "csv"):
        return None
    if model and model.input != "columns":
        return None
    if isinstance(source, Lines):
        text = source.opening.text
        if len(source.head) < 2 or b"[" not in text or not re.search(rb"\[\s*[\[({]", text):
            return None

    from .text_tables import texts_with_spans

    return texts_with_spans(source, reading)


def _table_of_tasks(source: Source, reading: Reading) -> Records | None:
    if isinstance(source, Records) or reading.options.format not in (None, "csv", "documents"):
        return None
    if "annotator" not in str(source.head[: limits.TITLE_LINES + 1]).lower():
        return None

    from .text_tables import label_studio_tasks

    return label_studio_tasks(source, reading)


def _table_with_texts_to_tag(source: Source, reading: Reading) -> Records | None:
    model = reading.model_schema
    if isinstance(source, Records) or reading.options.format == "conll":
        return None
    if not model or model.input != "columns" or reading.needs_labels:
        return None
    if isinstance(source, Lines) and not reading.options.word_column:
        top = " ".join(source.head[: 2 * limits.TITLE_LINES])[:10_000].lower()
        if not any(heading in top for heading in (*TEXT_WORDS, *WEAKER_TEXT_WORDS)):
            return None

    from .text_tables import texts_to_tag

    return texts_to_tag(source, reading)


def _check_fit(name: str, source: Source, reading: Reading) -> None:
    """Refuse a format that does not go with the source, the model or the options."""
    parser = parser_of(name)
    model = reading.model_schema
    if not isinstance(source, parser.SOURCES):
        holds = "records" if isinstance(source, Records) else "a table"
        raise DataError(f"it holds {holds}, which --format {name} does not read", source.path)

    kind = parser.input_for(model)
    if model and kind != model.input:
        cause = (
            f"the file holds {INPUT_KINDS[kind]}, but the model reads {INPUT_KINDS[model.input]}"
        )
        remedy = "if the file was misjudged, use --format"
        raise DataError(cause, source.path, source.first_line, remedy=remedy)

    has_columns = name in ("conll", "csv", "table")
    has_fields = has_columns or name in ("conllu", "paired", "jsonl", "documents")
    fitting = {"label_column": name not in ("svmlight", "crfsuite")}
    if not model:  # with one, these may be meant for another of the command's files
        fitting["word_column"] = has_fields
        fitting["ignore_columns"] = has_fields or name == "text"
        fitting["sentence_column"] = has_columns
    for option, fits in fitting.items():
        if not fits and getattr(reading.options, option) not in (None, "none"):
            flag = f"--{option.replace('_', '-')}"
            raise OptionError(f"{flag} is for column files; {source.path} is {name}")
