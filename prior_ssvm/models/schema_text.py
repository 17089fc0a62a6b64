"""A Schema in a model file."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from .._native.names import Digest
from ..data import limits
from ..data.conventions import APOSTROPHES, MAY_BE_DIGESTS, Conventions, setting_name
from ..data.schema import INPUT_KINDS, ROLES, Schema
from ..data.sections import Sections, Settings, list_section, number_within, one_of
from ..data.structures import STRUCTURES
from ..features.extractors import extractor_sections, read_extractors
from ..features.templates import Template

_DIGEST = "[A-Za-z0-9_-]{11}"


def _normalisation(input_kind: str, folds: bool) -> str:
    if folds and input_kind in ("columns", "documents"):
        return "folded"
    return "none" if input_kind == "indices" else "nfc"


def schema_settings(schema: Schema) -> dict[str, object]:
    return {
        "structure": schema.structure.name,
        "input": schema.input,
        "normalisation": _normalisation(schema.input, schema.folds),
        "columns": schema.n_columns or None,
        "label-column": schema.label_column,
        "conllu-label": schema.conllu_label,
        "column-roles": " ".join(schema.roles) or None,
        "column-names": "\t".join(schema.headings) or None,
        "label-field": schema.label_field,
        "label-separator": f"({schema.label_separator})" if schema.label_separator else None,
        "more-columns": "yes" if schema.more_columns else None,
        "joiner": None if schema.joiner == "=" else schema.joiner,
        "kmer": schema.kmer or None,
        "bias": "yes" if schema.bias else None,
    }


def schema_sections(schema: Schema, prefix: str) -> Iterator[bytes]:
    if schema.template:
        yield list_section(f"{prefix}template", schema.template)
    yield from extractor_sections(schema.extractors, prefix)


def _roles(text: str, n_columns: int) -> tuple[str, ...]:
    roles = tuple(map(one_of(*ROLES), text.split()))
    n_read = roles.count("word"), roles.count("feature")
    if "label" not in roles or (n_columns and n_read != (1, n_columns - 1)):
        raise ValueError(text)
    return roles


def _headings(text: str, width: int) -> tuple[str, ...]:
    if text.count("\t") + 1 != width:
        raise ValueError(text)
    return tuple(text.split("\t"))


def _bracketed(text: str) -> str:
    """Return the text within the brackets that keep a space from being trimmed."""
    if len(text) < 3 or text[0] + text[-1] != "()":
        raise ValueError(text)
    return text[1:-1]


def read_schema(sections: Sections, prefix: str, settings: Settings) -> Schema:
    structure = STRUCTURES[settings.required("structure", one_of(*STRUCTURES))]
    kind = settings.required("input", one_of(*INPUT_KINDS))
    folds_by_name = {_normalisation(kind, folds): folds for folds in (False, True)}
    folds = folds_by_name[settings.required("normalisation", one_of(*folds_by_name))]
    template: tuple[str, ...] = ()
    n_columns = kmer = 0
    if kind == "columns":
        n_columns = settings.required("columns", number_within(int, 1, limits.COLUMNS))
        lines = sections.items(f"{prefix}template")
        template = Template.parse(lines, sections.path).for_columns(n_columns)
    if kind == "strings":
        kmer = settings.required("kmer", number_within(int, 1, 1000))
    roles = settings.optional("column-roles", partial(_roles, n_columns=n_columns)) or ()
    headings = settings.optional("column-names", partial(_headings, width=len(roles))) or ()
    return Schema(
        kind,
        structure,
        n_columns,
        template,
        settings.optional("label-column", number_within(int, 1, n_columns + 1)),
        settings.optional("conllu-label", number_within(int, 3, 10)),
        kmer,
        bool(settings.optional("bias", _flag)),
        read_extractors(sections, prefix),
        more_columns=bool(settings.optional("more-columns", _flag)),
        folds=folds,
        joiner=settings.optional("joiner", one_of("=", ":")) or "=",
        roles=roles,
        headings=headings,
        label_field=settings.optional("label-field", str),
        label_separator=settings.optional("label-separator", _bracketed),
    )


def _listed(text: str) -> frozenset[str]:
    return frozenset(() if text == "none" else text.split(" "))


def _listed_digests(text: str) -> frozenset[str]:
    if not re.fullmatch(rf"{_DIGEST}( {_DIGEST})*", text):
        raise ValueError(text)
    return frozenset(Digest(f"\\#{digits}") for digits in text.split(" "))


def _flag(text: str) -> bool:
    return one_of("yes", "no")(text) == "yes"


def read_conventions(settings: Settings) -> Conventions | None:
    readers: dict[str, Callable[[str], Any]] = {
        "joins": _listed,
        "prefixes": _listed,
        "clitics": _listed,
        "apostrophes": one_of(*APOSTROPHES),
        "words": _listed,
        "urls": _flag,
        "characters": _flag,
        "whole_tokens": number_within(int, 0, 1e6),
        "lines": _flag,
        "unspaced_stops": _flag,
    }
    found = {name: settings.optional(setting_name(name), read) for name, read in readers.items()}
    given = {name: value for name, value in found.items() if value is not None}
    for name in MAY_BE_DIGESTS:
        if digests := settings.optional(setting_name(f"{name}_digests"), _listed_digests):
            given[name] = given.get(name, frozenset()) | digests
    return Conventions(**given) if given else None
