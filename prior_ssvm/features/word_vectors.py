"""Gives each token its word's vector, and each document the mean of its words', as features."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ..data.dataset import Dataset
from ..data.sections import Sections, settings_section
from ..system.errors import DataError, warn
from .extractors import beside_model
from .projection import OWN_ROW, WITH_NEIGHBOURS, Matrix, Projection, sparse_square_norm
from .vector_file import VectorFile, open_vectors
from .words import words_of

_LEAST_COVERAGE = 0.2


def _rows(file: VectorFile, data: Dataset) -> tuple[Matrix, np.ndarray]:
    """Return each token's row, and whether it has one."""
    text = words_of(data)
    table = np.zeros((len(text.distinct), file.width), np.float32)
    known = np.zeros(len(table), bool)
    for i, word in enumerate(text.distinct):
        row = file.row(word)
        if row is not None:
            table[i] = row
            known[i] = True

    if data.schema.input != "documents":
        return table[text.ids], known[text.ids]
    from scipy.sparse import csr_array

    counts = np.bincount(text.owners, known[text.ids], len(data))
    shares = (1 / np.maximum(1, counts))[text.owners].astype(np.float32)
    return csr_array((shares, text.ids, text.bounds), (len(data), len(table))) @ table, counts > 0


@dataclass(frozen=True)
class Vectors:
    KIND: ClassVar[str] = "word_vectors"  # [vectors.N] are a kernel model's

    digest: str
    projection: Projection
    path: str = field(compare=False)

    @classmethod
    def fitted(cls, file: VectorFile, data: Dataset) -> "Vectors":
        rows, known = _rows(file, data)
        if known.mean() < _LEAST_COVERAGE:
            cause = f"it has vectors for only {known.mean():.0%} of the training data"
            warn(f"{cause}; is it for another language?", file.path)

        views = WITH_NEIGHBOURS if data.schema.structure.is_sequence else OWN_ROW
        projection = Projection.fitted(rows[known], sparse_square_norm(data), views, file.digest)
        return cls(file.digest, projection, os.path.abspath(file.path))

    def added_to(self, data: Dataset, grow: bool) -> Dataset:
        if not os.path.exists(self.path):
            cause = "the model needs these vectors; put them back, or beside the model"
            raise DataError(cause, self.path)
        file = open_vectors(self.path)
        if (file.digest, file.width) != (self.digest, self.projection.width):
            raise DataError("these are not the vectors that the model was trained with", self.path)

        rows, known = _rows(file, data)
        self.projection.standardise(rows)[~known] = 0
        return self.projection.attach(data, rows, grow)

    def sections(self, name: str) -> Iterator[bytes]:
        yield settings_section(name, {"path": self.path, "digest": self.digest})
        yield from self.projection.sections(f"{name}.features")

    @property
    def projections(self) -> list[Projection]:
        return [self.projection]

    def describe(self) -> str:
        return f"{self.path}, {self.projection.width} dimensions, {self.digest}"


def read(sections: Sections, name: str) -> Vectors:
    settings = sections.settings(name)
    path = settings.required("path", str)
    digest = settings.required("digest", str)
    settings.finish()
    projection = Projection.read(sections, f"{name}.features")
    return Vectors(digest, projection, beside_model(path, sections.path))
