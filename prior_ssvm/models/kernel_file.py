"""The sections of a kernel model's file."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._native.names import Names
from ..data.dataset import Dataset, Ids, Reals
from ..data.sections import (
    Sections,
    Settings,
    list_section,
    matrix_section,
    number_within,
    one_of,
    settings_section,
)
from ..data.structures import MULTICLASS
from ..features.standardisation import StandardColumns
from ..system.errors import DataError
from . import linear_file
from .header import header_sections, read_header
from .kernel import KernelModel, Part, class_pairs, count_pairs, pair_number
from .kernel_function import PARAMETERS, Kernel
from .weights import Weights, row_starts

_PARAMETER_READERS: dict[str, Callable[[str], Any]] = {
    "degree": number_within(int, 1, 100),
    "gamma": number_within(float, 1e-300, 1e30),
}
_ANY_NUMBER = number_within(float, -1e30, 1e30)


def write(model: KernelModel, threads: int) -> Iterator[bytes]:
    yield from header_sections(model, "", {"parts": len(model.parts)})

    labels = Names(model.labels)
    k = len(labels)
    biases = Weights.from_entries((k, k), *class_pairs(k), model.biases)
    yield from matrix_section("biases", labels, labels, *biases.arrays)

    for n, part in enumerate(model.parts, 1):
        yield from _part_sections(model, n, part, threads)
    if model.source:
        yield from linear_file.write_source(model.source, threads)


def _part_sections(model: KernelModel, n: int, part: Part, threads: int) -> Iterator[bytes]:
    kernel, vectors, alphas = part
    rows = _vector_names(len(vectors))
    yield settings_section(f"kernel.{n}", {"type": kernel.kind, **kernel.parameters()})
    yield list_section(f"classes.{n}", (model.labels[i] for i in vectors.gold))
    yield from matrix_section(f"alphas.{n}", rows, Names(model.labels), *alphas.arrays)

    values = np.ones(len(vectors.ids)) if vectors.values is None else vectors.values
    owners = np.repeat(np.arange(len(vectors)), np.diff(vectors.starts))
    x = Weights.from_entries((len(vectors), len(model.features)), owners, vectors.ids, values)
    yield from matrix_section(f"vectors.{n}", rows, model.features, *x.arrays, threads)


def _vector_names(count: int) -> Names:
    return Names(map(str, range(1, count + 1)))


def read(sections: Sections, settings: Settings) -> KernelModel:
    header = read_header(sections, "", settings)
    n_parts = settings.required("parts", number_within(int, 0, 1e6))
    settings.finish()
    if header["schema"].structure is not MULTICLASS or len(header["labels"]) < 2:
        raise DataError("a kernel model must be multiclass, with two labels or more", sections.path)

    features = Names()
    for extractor in header["schema"].extractors:  # no support vector need have a column
        if isinstance(extractor, StandardColumns):
            features.ids_of(extractor.names, True)
    biases = _read_biases(sections, header["labels"])
    parts = tuple(_read_part(sections, n, header, features) for n in range(1, n_parts + 1))

    source = None
    if linear_file.has_source(sections):
        source = linear_file.read_source(sections, header["schema"])
        if source.labels != header["labels"]:
            raise DataError("the embedded source model has other labels", sections.path)
        features.ids_of(source.features, True)
        source = source.numbered_by(features)
    return KernelModel(**header, features=features, parts=parts, biases=biases, source=source)


def _read_biases(sections: Sections, labels: tuple[str, ...]) -> Reals:
    biases = np.zeros(count_pairs(labels, sections.path))
    names = Names(labels)
    first, second, values = sections.matrix("biases", names, False, names)
    if (first >= second).any():
        raise DataError("a line of [biases] must name its labels in their order", sections.path)
    biases[pair_number(first, second, len(labels))] = values
    return biases


def _read_part(sections: Sections, n: int, header: dict[str, Any], features: Names) -> Part:
    labels = Names(header["labels"])
    kernel = _read_kernel(sections.settings(f"kernel.{n}"))
    classes = _read_classes(sections, f"classes.{n}", labels)
    rows = _vector_names(len(classes))

    alphas = sections.matrix(f"alphas.{n}", rows, False, labels)
    if (classes[alphas.rows] == alphas.columns).any():
        raise DataError(f"[alphas.{n}] holds a vector against its own class", sections.path)

    owners, ids, values = sections.matrix(f"vectors.{n}", rows, False, features, True)
    starts = row_starts(owners, len(rows))
    bounds = np.arange(len(rows) + 1)
    vectors = Dataset(
        header["schema"], features, starts, ids, values, bounds, header["labels"], classes
    )
    return Part(kernel, vectors, Weights.from_entries((len(rows), len(labels)), *alphas))


def _read_kernel(settings: Settings) -> Kernel:
    kind = settings.required("type", one_of(*PARAMETERS))
    parameters = {
        name: settings.required(name, _PARAMETER_READERS.get(name, _ANY_NUMBER))
        for name in PARAMETERS[kind]
    }
    settings.finish()
    return Kernel(kind, **parameters)


def _read_classes(sections: Sections, name: str, labels: Names) -> Ids:
    listed = sections.items(name)
    for line, label in listed:
        if labels.get(label) < 0:
            raise DataError(f"{label[:60]!r} is not among the model's labels", sections.path, line)
    return np.array([labels.get(label) for _, label in listed], np.int32)
