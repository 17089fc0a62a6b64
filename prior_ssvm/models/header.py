"""The sections that open the file of every kind of model.

Most settings of [model] are fields of its Schema, which schema_text.py spells. The rest are
`kind`, the tags' `scheme`, `rare-names` if training hid those, and the kind's own.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ..data.fingerprints import fingerprints_section, read_fingerprints
from ..data.rules import read_rules_section, rules_section
from ..data.schema import Schema
from ..data.sections import Sections, Settings, list_section, one_of, settings_section
from ..data.tags.schemes import SCHEMES
from ..system.errors import DataError
from .base import BaseModel
from .calibration import Calibration
from .recall import RecallCurve
from .schema_text import read_conventions, read_schema, schema_sections, schema_settings


def header_sections(
    model: BaseModel, prefix: str, settings: Mapping[str, object]
) -> Iterator[bytes]:
    """Write what all kinds share, with the kind's own settings in [model]."""
    schema = model.schema
    common = {
        "kind": model.KIND,
        **schema_settings(schema),
        "scheme": model.scheme,
        "rare-names": "digests" if model.hides_rare_names else None,
    }
    yield settings_section(f"{prefix}model", {**common, **settings})

    yield settings_section(f"{prefix}training", model.record)
    if schema.conventions:
        yield settings_section(f"{prefix}tokeniser", schema.conventions.as_settings())
    if model.calibration:
        yield model.calibration.section(prefix)
    if model.recall:
        yield model.recall.section(prefix)
    if model.rules:
        yield rules_section(f"{prefix}rules", model.rules)
    yield list_section(f"{prefix}labels", model.labels)
    yield from schema_sections(schema, prefix)
    if model.fingerprints is not None:
        yield fingerprints_section(f"{prefix}fingerprints", model.fingerprints)


def read_header(sections: Sections, prefix: str, settings: Settings) -> dict[str, Any]:
    """Return the fields of BaseModel, but for the features."""
    schema = read_schema(sections, prefix, settings)
    labels = _read_labels(sections, prefix, schema)

    record = {}
    conventions = None
    if f"{prefix}training" in sections:
        training = sections.settings(f"{prefix}training")
        conventions = read_conventions(training)  # where releases 1.1 and 1.2 kept them
        record = training.rest()
    if f"{prefix}tokeniser" in sections:
        tokeniser = sections.settings(f"{prefix}tokeniser")
        conventions = read_conventions(tokeniser)
        tokeniser.finish()

    return {
        "schema": replace(schema, conventions=conventions),
        "labels": labels,
        "scheme": settings.optional("scheme", one_of(*SCHEMES)),
        "hides_rare_names": settings.optional("rare-names", one_of("digests")) is not None,
        "record": record,
        "fingerprints": read_fingerprints(sections, f"{prefix}fingerprints"),
        "calibration": Calibration.read(sections, prefix),
        "recall": RecallCurve.read(sections, prefix),
        "rules": read_rules_section(sections, f"{prefix}rules"),
    }


def _read_labels(sections: Sections, prefix: str, schema: Schema) -> tuple[str, ...]:
    labels: dict[str, None] = {}
    for line, label in sections.items(f"{prefix}labels"):
        if label in labels or len(labels) == schema.structure.most_labels:
            cause = f"the label {label[:60]!r} is repeated, or one too many"
            raise DataError(cause, sections.path, line)
        labels[label] = None
    if not labels:
        raise DataError("the model lists no labels", sections.path)
    return tuple(labels)
