"""A frozen transformer's view of each token, as blocks of dense features.

words     the mean of the upper layers, over a word's pieces
context   the mean of the lower layers over the words around it, which tells the topic
head      a tagger's own scores
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from ..data.dataset import Dataset, gather, offsets_of
from ..data.sections import Sections, number_within, settings_section
from ..system.errors import DataError
from .checkpoint import find_checkpoint
from .extractors import beside_model
from .pieces import Network, encode
from .projection import OWN_ROW, WITH_NEIGHBOURS, Matrix, Projection, sparse_square_norm
from .words import Text, tokens_of

# Each block's squared norm, as a share of the sparse features'.
_SHARES = {"words": 1.0, "context": 0.5, "head": 0.1}
_REACH = 40  # words on each side, that make a context


def open_encoder(name: str, revision: str | None = None) -> Network:
    checkpoint = find_checkpoint(name, revision)
    from .transformer import load_transformer

    return load_transformer(checkpoint)


def _around(rows: Matrix, text: Text, reach: int) -> Matrix:
    """The mean of the rows within reach of each, in its own example."""
    from scipy.sparse import csr_array

    places, owners = np.arange(len(rows)), text.owners
    firsts = np.maximum(places - reach, text.bounds[owners])
    ends = np.minimum(places + reach + 1, text.bounds[owners + 1])
    _, near = gather(np.column_stack([firsts, ends]).ravel(), 2 * places)
    shares = np.repeat(1 / (ends - firsts).astype(np.float32), ends - firsts)
    return csr_array((shares, near, offsets_of(ends - firsts)), (len(rows), len(rows))) @ rows


@dataclass(frozen=True)
class Encoder:
    KIND: ClassVar[str] = "encoder"

    name: str = field(compare=False)
    revision: str | None = field(compare=False)
    digest: str
    layers: tuple[int, ...]  # 0 is the embedding layer
    window: int  # pieces
    context_layers: tuple[int, ...]  # none for no context
    reach: int
    blocks: tuple[tuple[str, Projection], ...] = ()

    @classmethod
    def fitted(cls, transformer: Network, data: Dataset) -> tuple["Encoder", Dataset]:
        """Standardised on that data, which gets its features and is encoded only this once."""
        n, is_chain = transformer.n_layers, data.schema.structure.is_sequence
        encoder = cls(
            transformer.checkpoint.name,
            transformer.checkpoint.revision,
            transformer.digest,
            tuple(range(n // 2 + 1, n + 1)),
            transformer.window,
            tuple(range(n // 2 + 1)) * is_chain,
            _REACH * is_chain,
        )
        matrices, blocks = encoder._matrices(transformer, data), []
        for kind, rows in matrices.items():
            views = WITH_NEIGHBOURS if is_chain and kind == "words" else OWN_ROW
            size = _SHARES[kind] * sparse_square_norm(data)
            blocks.append((kind, Projection.fitted(rows, size, views, encoder.digest + kind)))
        encoder = replace(encoder, blocks=tuple(blocks))
        return encoder, encoder._attached(replace(data, features=data.features.copy()), matrices)

    def transformer(self) -> Network:
        try:
            found = open_encoder(self.name, self.revision)
        except DataError as error:
            if error.path != self.name:
                raise
            raise DataError(f"the model needs this encoder: {error.cause}", self.name) from None
        if found.digest != self.digest:
            cause = "this is not the encoder that the model was trained with: its files differ"
            raise DataError(f"{cause}; restore them, or train again", self.name)
        if max(self.layers + self.context_layers) > found.n_layers or self.window > found.window:
            raise DataError("the model asks for layers or a window that it lacks", self.name)
        return found

    def _matrices(self, transformer: Network, data: Dataset) -> dict[str, Matrix]:
        text = tokens_of(data)
        groups = list(filter(None, (self.layers, self.context_layers)))
        means, scores = encode(transformer, text, groups, self.window, data.path)
        matrices = {"words": means[0]}
        if self.context_layers:
            matrices["context"] = _around(means[1], text, self.reach)
        if scores.shape[1] and data.schema.input == "columns":
            matrices["head"] = scores
        return matrices

    def _attached(self, data: Dataset, matrices: dict[str, Matrix], grow: bool = True) -> Dataset:
        for kind, projection in self.blocks:
            if kind not in matrices or matrices[kind].shape[1] != projection.width:
                raise DataError(f"its {kind} do not have the width that the model has", self.name)
            data = projection.attach(data, projection.standardise(matrices[kind]), grow)
        return data

    def added_to(self, data: Dataset, grow: bool) -> Dataset:
        return self._attached(data, self._matrices(self.transformer(), data), grow)

    def sections(self, name: str) -> Iterator[bytes]:
        yield settings_section(
            name,
            {
                "name": self.name,
                "revision": self.revision,
                "digest": self.digest,
                "layers": " ".join(map(str, self.layers)),
                "window": self.window,
                "context-layers": " ".join(map(str, self.context_layers)) or None,
                "reach": self.reach or None,
            },
        )
        for kind, projection in self.blocks:
            yield from projection.sections(f"{name}.{kind}")

    @property
    def projections(self) -> list[Projection]:
        return [projection for _, projection in self.blocks]

    def describe(self) -> str:
        revision = f" at {self.revision}" if self.revision else ""
        n_features = sum(each.width * len(each.views) for each in self.projections)
        return f"{self.name}{revision}, {n_features:,} features, {self.digest}"


def _layers(text: str) -> tuple[int, ...]:
    return tuple(map(number_within(int, 0, 1000), text.split(" ")))


def read(sections: Sections, name: str) -> Encoder:
    settings = sections.settings(name)
    source, revision = settings.required("name", str), settings.optional("revision", str)
    found = beside_model(source, sections.path)
    kinds = [kind for kind in _SHARES if kind == "words" or f"{name}.{kind}" in sections]
    encoder = Encoder(
        found,
        revision if found == source else None,
        settings.required("digest", str),
        settings.required("layers", _layers),
        settings.required("window", number_within(int, 1, 100_000)),
        settings.optional("context-layers", _layers) or (),
        settings.optional("reach", number_within(int, 1, 1000)) or 0,
        tuple((kind, Projection.read(sections, f"{name}.{kind}")) for kind in kinds),
    )
    settings.finish()
    return encoder
