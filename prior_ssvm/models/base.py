"""What every kind of model has: labels, a schema for its input, and a record of its training."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import ClassVar

from .._native.names import Names
from ..data.dataset import Dataset, Ids, Reals
from ..data.schema import Schema
from ..data.sections import (
    Sections,
    Settings,
    list_section,
    one_of,
    settings_section,
)
from ..data.tags.schemes import SCHEMES
from ..system.errors import DataError
from .calibration import Calibration
from .schema_text import read_conventions, read_schema, schema_sections, schema_settings


@dataclass(frozen=True, eq=False, kw_only=True)
class BaseModel:
    KIND: ClassVar[str]

    schema: Schema
    labels: tuple[str, ...]
    features: Names
    scheme: str | None = None
    calibration: Calibration | None = None
    record: dict[str, str] = field(default_factory=dict)  # for people; nothing depends on it
    origin: dict[str, str] = field(default_factory=dict)  # path and digest, if read from a file

    @property
    def path(self) -> str | None:
        return self.origin.get("path")

    def __getstate__(self) -> dict:
        """A kind may keep what it derives, such as its native form, which is rebuilt on use."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def predict(self, data: Dataset, threads: int = 1) -> Ids:
        """Each token's place in labels."""
        raise NotImplementedError

    def scores(self, data: Dataset, threads: int = 1) -> Reals:
        """Token × label scores, without transitions."""
        raise NotImplementedError

    def classify(self, data: Dataset, threads: int = 1) -> tuple[Ids, Reals]:
        """The predictions and scores of multiclass data. Ties go to the first label."""
        scores = self.scores(data, threads)
        return scores.argmax(axis=1).astype("int32"), scores

    def decision_values(self, scores: Reals) -> Reals:
        """For two classes: above zero for the later label, with a margin of 1."""
        raise NotImplementedError

    def sections(self, prefix: str = "", threads: int = 1) -> Iterator[bytes]:
        raise NotImplementedError

    def header_sections(self, prefix: str, settings: Mapping[str, object]) -> Iterator[bytes]:
        schema = self.schema
        common = {
            "kind": self.KIND,
            **schema_settings(schema),
            "scheme": self.scheme,
        }
        yield settings_section(f"{prefix}model", {**common, **settings})
        yield settings_section(f"{prefix}training", self.record)
        if schema.conventions:
            yield settings_section(f"{prefix}tokeniser", schema.conventions.as_settings())
        if self.calibration:
            yield self.calibration.section(prefix)
        yield list_section(f"{prefix}labels", self.labels)
        yield from schema_sections(schema, prefix)


def read_header(sections: Sections, prefix: str, settings: Settings) -> dict:
    """The arguments that every kind's constructor shares, but for the features."""
    schema = read_schema(sections, prefix, settings)
    labels: dict[str, None] = {}
    for number, label in sections.items(f"{prefix}labels"):
        if label in labels or len(labels) == schema.structure.most_labels:
            raise DataError(
                f"the label {label[:60]!r} is repeated, or one too many", sections.path, number
            )
        labels[label] = None
    if not labels:
        raise DataError("the model lists no labels", sections.path)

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
        "labels": tuple(labels),
        "scheme": settings.optional("scheme", one_of(*SCHEMES)),
        "record": record,
        "calibration": Calibration.read(sections, prefix),
    }
