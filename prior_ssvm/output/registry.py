"""The output formats by name. Each writer's file is imported only when it is used."""

from collections.abc import Callable
from importlib import import_module

from ..inference.structures import decoder_of
from .writer import Job, Writer

_WRITERS = {
    "jsonl": "json_lines.JsonLinesWriter",
    "columns": "columns.ColumnWriter",
    "csv": "csv_table.CsvWriter",
    "conllu": "conllu.ConlluWriter",
    "redacted": "redacted.RedactedWriter",
    "doccano": "suggestions.DoccanoWriter",
    "prodigy": "suggestions.ProdigyWriter",
    "label-studio": "suggestions.LabelStudioWriter",
}
OUTPUT_FORMATS = tuple(_WRITERS)


def writer_for(job: Job, send: Callable[[bytes], object]) -> Writer:
    """Return a writer of the format that the options name, or else of the one that suits them."""
    module, _, name = _WRITERS[job.options.output_format or _default_format(job)].partition(".")
    return getattr(import_module(f"{__package__}.{module}"), name)(job, send)


def _default_format(job: Job) -> str:
    options = job.options
    schema = job.model.schema
    if options.n_best or options.decision_values:
        return "columns"
    if options.explain or job.input_format == "text":
        return "jsonl"
    if options.least_sure and (schema.input != "columns" or job.input_format == "jsonl"):
        return "jsonl"
    return "columns" if decoder_of(schema.structure).fits_columns(options) else "jsonl"
